"""Go's expressions and types, as chains."""

from typing import Any

from tree_sitter import Node

from ....domain.code import CALL, FOREIGN, ITEM, LIST, MAP, OPAQUE
from ..blocks import DEEPEST_TYPE, LONGEST_STRING, BlockReader, instance, local_name, through
from ..declarations import field, items
from ..reader import fixed, member, wrapped

_LISTS = ("slice_type", "array_type", "implicit_length_array_type")
_LITERALS = ("interpreted_string_literal", "raw_string_literal", "int_literal", "float_literal", "true", "false", "nil")


def typed(reader: BlockReader, node: Node | None, depth: int = 0) -> str:
    """The chain of a value of this type. A pointer is what it points to."""
    if node is None or depth > DEEPEST_TYPE:
        return OPAQUE
    if node.type in ("type_identifier", "qualified_type", "generic_type"):
        return OPAQUE if reader.text(node) == "any" else instance(reader.chain(node))
    if node.type in _LISTS:
        return f"{typed(reader, field(node, 'element'), depth + 1)}.{LIST}"
    if node.type in ("map_type", "channel_type"):
        return f"{typed(reader, field(node, 'value'), depth + 1)}.{MAP if node.type == 'map_type' else LIST}"
    inner = items(node)
    if node.type in ("pointer_type", "parenthesized_type", "type_constraint", "type_elem") and len(inner) == 1:
        return typed(reader, inner[0], depth + 1)
    return typed(reader, field(inner[0], "type"), depth + 1) if node.type == "parameter_list" and inner else OPAQUE


def string(reader: BlockReader, node: Node | None, depth: int = 0) -> str | None:
    if node is None or depth > DEEPEST_TYPE:
        return None
    if node.type == "binary_expression":
        left, right = (string(reader, field(node, side), depth + 1) for side in ("left", "right"))
        return None if left is None or right is None else (left + right)[:LONGEST_STRING]
    return reader.text(node)[1:-1] if node.type.endswith("string_literal") else reader.strings.get(reader.text(node))


def _result(reader: BlockReader, node: Node) -> tuple[Node | None, str]:
    callee = field(node, "function")
    if callee and callee.type == "identifier" and (given := items(field(node, "arguments"))):
        if (name := reader.text(callee)) in ("new", "make"):
            return None, typed(reader, given[0])
        if name == "append":
            return given[0], ""
    return callee, CALL


def _typed(reader: BlockReader, node: Node) -> tuple[None, str]:
    return None, typed(reader, field(node, "type"))


def _unary(_: BlockReader, node: Node) -> tuple[Node | None, str]:
    return field(node, "operand"), ITEM if node.children[0].type == "<-" else ""


LINKS: dict[str, Any] = {
    **dict.fromkeys(("identifier", "type_identifier", "package_identifier"), local_name),
    **dict.fromkeys(("composite_literal", "type_assertion_expression", "type_conversion_expression"), _typed),
    **dict.fromkeys(_LITERALS, fixed(FOREIGN)),
    "selector_expression": member("operand", "field"),
    "qualified_type": member("package", "name"),
    "call_expression": _result,
    "parenthesized_expression": wrapped,
    "generic_type": through("type"),
    "slice_expression": through("operand"),
    "index_expression": through("operand", ITEM),
    "unary_expression": _unary,
}
