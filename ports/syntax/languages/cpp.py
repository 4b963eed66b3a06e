"""C++."""

from tree_sitter import Node

from ....domain.code import CALL, EVERYTHING, OPAQUE, ROOT, SELF, Facts
from .. import declarations as d
from .. import preprocessor
from ..declarations import child, field, items
from ..reader import Reader, Syntax, fixed, packed
from . import c

_CASTS = ("static_cast", "dynamic_cast", "reinterpret_cast", "const_cast")
_MAKERS = ("make_unique", "make_shared")
_CLASS_NAMES = ("type_identifier", "qualified_identifier", "template_type")


def read(source: bytes) -> Facts:
    return _SYNTAX.read(preprocessor.undecorated(source))


def _namespace(reader: Reader, node: Node) -> None:
    """What an unnamed or an inline one holds is named as if it stood outside."""
    if not child(node, "inline"):
        d.declare(reader, node, d.type_name(reader, field(node, "name")), "namespace", field(node, "body"))


def _using(reader: Reader, node: Node) -> None:
    module, _, name = (whole := d.type_name(reader, node.named_children[-1])).rpartition(".")
    if node.type == "using_declaration" and child(node, "namespace"):
        reader.bring(node, f"::{whole}", EVERYTHING, "")
    elif not reader.is_in_a_type:
        reader.bring(node, f"::{module}", name, reader.text(field(node, "name")) or name)


def _alias(reader: Reader, node: Node) -> None:
    bases = d.type_names(reader, [field(node, "type")])
    d.declare(reader, node, reader.text(field(node, "name")), "type", None, outer=c.outermost(node), bases=bases)


def _declaration(reader: Reader, node: Node) -> None:
    """`T a;`, `T a(b);` and `T a{b};` each construct a T."""
    written = field(node, "type")
    if c.is_local(reader) and written and written.type in _CLASS_NAMES:
        for each in node.children_by_field_name("declarator"):
            given = field(each, "value") or field(each, "parameters") or field(node, "value")
            is_plain = (field(each, "declarator") or each).type == "identifier"
            if is_plain and (not given or given.type.endswith("_list")) and "_ptr<" not in reader.text(written):
                d.construct(reader, each, d.type_name(reader, written), len(items(given)))
    c.declaration(reader, node)


def _new(reader: Reader, node: Node) -> None:
    given = field(node, "arguments") or field(node, "value")
    d.construct(reader, node, d.type_name(reader, field(node, "type")), len(items(given)))


def _initializer(reader: Reader, node: Node) -> None:
    """Of a base or a field. A field is no type, so it leads nowhere."""
    d.construct(reader, node, d.type_name(reader, node.named_child(0)), len(items(node.named_children[-1])))


def _type_argument(reader: Reader, node: Node, of: tuple[str, ...]) -> Node | None:
    function = field(node, "function")
    function = field(function, "name") if function and function.type == "qualified_identifier" else function
    given = items(field(function, "arguments")) if function and function.type == "template_function" else []
    return given[0] if given and reader.text(field(function, "name")) in of else None


def _call(reader: Reader, node: Node) -> None:
    if made := _type_argument(reader, node, _MAKERS):
        d.construct(reader, node, d.type_name(reader, made), len(items(field(node, "arguments"))))
    elif not _is_defaulted(reader, node):
        c.call(reader, node)


def _is_defaulted(reader: Reader, node: Node) -> bool:
    """The grammar takes `A::A() = default;` for an assignment."""
    return bool(node.next_sibling and node.next_sibling.type == "=") and not c.is_local(reader)


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    written = _type_argument(reader, node, _CASTS + _MAKERS)
    return (None, d.instance(reader, written)) if written else (field(node, "function"), CALL)


def _qualified(reader: Reader, node: Node) -> tuple[None, str]:
    root = ROOT if reader.text(node).startswith("::") else ""
    return None, ".".join(filter(None, (root, *c.split(reader, node)))) or OPAQUE


_SYNTAX = Syntax(
    packed("cpp"),
    {
        **c.HANDLERS,
        **dict.fromkeys(("using_declaration", "namespace_alias_definition"), _using),
        **dict.fromkeys(("optional_parameter_declaration", "for_range_loop"), c.bind),
        **dict.fromkeys(("new_expression", "compound_literal_expression"), _new),
        "class_specifier": c.define_type,
        "namespace_definition": _namespace,
        "alias_declaration": _alias,
        "declaration": _declaration,
        "field_initializer": _initializer,
        "call_expression": _call,
    },
    {
        **c.LINKS,
        **dict.fromkeys(("qualified_identifier", "template_function"), _qualified),
        **dict.fromkeys(("new_expression", "compound_literal_expression"), d.typed("type")),
        "this": fixed(SELF),
        "call_expression": _result,
    },
)
