"""The chains of C#'s expressions."""

from tree_sitter import Node

from ....domain.code import CALL, OPAQUE, ROOT, SELF, SUPER
from .. import declarations as d
from .. import nominal as n
from ..declarations import child, field
from ..dotnet import SERVICE_GETTERS
from ..reader import Link, Reader, fixed, named, wrapped


def word(reader: Reader, node: Node | None) -> str:
    return reader.text(node).partition("<")[0].lstrip("@").replace(".", " ").strip() or OPAQUE


def _name(reader: Reader, node: Node) -> tuple[None, str]:
    return None, reader.aliases.get(name := word(reader, node), name)


def _member(reader: Reader, node: Node) -> tuple[Node | None, str]:
    return field(node, "expression") or field(node, "qualifier"), word(reader, field(node, "name"))


def _if_not_null(reader: Reader, node: Node) -> tuple[Node | None, str]:
    """The `.b` of `a?.b` goes on from `a`."""
    whole = node.parent
    while whole and not (whole.type == "conditional_access_expression" and whole.start_byte < node.start_byte):
        whole = whole.parent
    return field(whole, "condition"), word(reader, field(node, "name"))


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    function = field(node, "function")
    name = field(function, "name")
    if reader.text(name) == "ConfigureAwait":
        return field(function, "expression"), ""
    if name and word(reader, name) in SERVICE_GETTERS and child(name, "type_argument_list"):
        return None, n.declared(reader, d.last(reader, name.named_children[-1])[0])
    return function, CALL


LINKS: dict[str, Link] = {
    **dict.fromkeys(("identifier", "generic_name"), _name),
    **dict.fromkeys(("member_access_expression", "qualified_name"), _member),
    **dict.fromkeys(("object_creation_expression", "cast_expression"), n.typed("type")),
    **dict.fromkeys(("parenthesized_expression", "await_expression", "postfix_unary_expression"), wrapped),
    **dict.fromkeys(("string_literal", "interpolated_string_expression"), n.TEXT),
    **dict.fromkeys(("integer_literal", "real_literal"), n.number),
    "boolean_literal": n.TRUTH,
    "character_literal": n.LETTER,
    "binary_expression": n.summed,
    "lambda_expression": n.BLOCK,
    "element_access_expression": n.indexed(lambda node: field(node, "expression")),
    "predefined_type": named,
    "this": fixed(SELF),
    "base": fixed(SUPER),
    "argument": d.last,
    "as_expression": n.typed("right"),
    "conditional_access_expression": d.last,
    "member_binding_expression": _if_not_null,
    "invocation_expression": _result,
    "alias_qualified_name": lambda reader, node: (None, f"{ROOT}.{word(reader, field(node, 'name'))}"),
}
