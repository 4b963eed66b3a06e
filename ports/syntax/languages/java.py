"""Java."""

from tree_sitter import Node

from ....domain.code import CALL, EVERYTHING, OPAQUE, SELF, SUPER, Facts
from .. import declarations as d
from ..declarations import child, field, items
from ..reader import Reader, Syntax, fixed, member, named, packed, wrapped
from ..routes import spring

_TYPES = {
    "class_declaration": "class",
    "record_declaration": "class",
    "enum_declaration": "enum",
    "interface_declaration": "interface",
    "annotation_type_declaration": "interface",
}
_METHODS = {
    "method_declaration": "method",
    "annotation_type_element_declaration": "method",
    "constructor_declaration": "constructor",
    "compact_constructor_declaration": "constructor",
}
_BOUND = ("formal_parameter", "enhanced_for_statement")


def read(source: bytes) -> Facts:
    return _SYNTAX.read(source)


def _package(reader: Reader, node: Node) -> None:
    reader.package = reader.text(child(node, "scoped_identifier", "identifier"))


def _import(reader: Reader, node: Node) -> None:
    whole = reader.text(child(node, "scoped_identifier", "identifier"))
    module, _, name = whole.rpartition(".")
    reader.bring(node, *((whole, EVERYTHING, "") if child(node, "asterisk") else (module, name, name)))


def _arity(node: Node) -> tuple[int, ...]:
    if (listed := field(node, "parameters")) is None:
        return ()
    count = len(d.children(listed, "formal_parameter", "spread_parameter"))
    return d.arity(count, is_open=bool(child(listed, "spread_parameter")))


def _type(reader: Reader, node: Node) -> None:
    listed = child(child(node, "super_interfaces", "extends_interfaces"), "type_list")
    bases = d.type_names(reader, (*items(field(node, "superclass")), *items(listed)))
    name = reader.text(field(node, "name"))
    d.declare(reader, node, name, _TYPES[node.type], field(node, "body"), bases=bases, arity=_arity(node))


def _method(reader: Reader, node: Node) -> None:
    name, gives = reader.text(field(node, "name")), d.instance(reader, field(node, "type"))
    d.declare(reader, node, name, _METHODS[node.type], field(node, "body"), gives=gives, arity=_arity(node))
    spring.mappings(reader, node)


def _parameter(reader: Reader, node: Node) -> None:
    name, value = reader.text(field(node, "name")), d.held(reader, field(node, "type"), None)
    if reader.is_in_a_type and node.type == "formal_parameter":  # a record's component, which is also read by a call
        d.declare(reader, node, name, "property", None, gives=value)
    else:
        reader.bind(name, value)


def _variable(reader: Reader, node: Node) -> None:
    whole, name = node.parent or node, reader.text(field(node, "name"))
    value = d.held(reader, field(whole, "type"), field(node, "value"))
    if whole.type in ("field_declaration", "constant_declaration"):
        is_constant = whole.type == "constant_declaration" or {"static", "final"} <= d.modifiers(reader, whole)
        d.declare_among(reader, whole, node, name, "constant" if is_constant else "property", gives=value)
    else:
        reader.bind(name, value)


def _enumerator(reader: Reader, node: Node) -> None:
    d.declare(reader, node, reader.text(field(node, "name")), "constant", field(node, "body"), gives=SELF)
    if listed := field(node, "arguments"):
        d.delegate(reader, node, False, len(items(listed)))


def _resource(reader: Reader, node: Node) -> None:
    declared = field(node, "type") or field(node, "right")
    if name := field(node, "name"):
        reader.bind(reader.text(name), d.held(reader, declared, field(node, "value")))


def _pattern(reader: Reader, node: Node) -> None:
    """A type, and then a name."""
    if len(parts := items(node)) > 1 and parts[-1].type == "identifier":
        reader.bind(reader.text(parts[-1]), d.instance(reader, parts[-2]))


def _lambda(reader: Reader, node: Node) -> None:
    listed = field(node, "parameters")
    for each in [listed] if listed and listed.type == "identifier" else d.children(listed, "identifier"):
        reader.bind(reader.text(each))


def _method_of(reader: Reader, node: Node) -> tuple[Node | None, str]:
    return field(node, "object"), reader.text(field(node, "name"))


def _call(reader: Reader, node: Node) -> None:
    holder, name = _method_of(reader, node)
    callee = f"{reader.chain(holder)}.{name}" if holder else name
    reader.call(field(node, "name") or node, callee, len(items(field(node, "arguments"))))


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    holder, name = _method_of(reader, node)
    return holder, f"{name}.{CALL}"


def _new(reader: Reader, node: Node) -> None:
    d.construct(reader, node, d.type_name(reader, field(node, "type")), len(items(field(node, "arguments"))))


def _reference(reader: Reader, node: Node) -> None:
    holder, name = node.children[0], reader.text(node.children[-1])
    if name == "new":
        d.construct(reader, node, d.type_name(reader, holder), -1)
    else:
        reader.call(node, f"{reader.chain(holder)}.{name}")


def _other_constructor(reader: Reader, node: Node) -> None:
    d.delegate(reader, node, bool(child(node, "super")), len(items(field(node, "arguments"))))


def _field(reader: Reader, node: Node) -> tuple[Node | None, str]:
    holder, name = member("object", "field")(reader, node)
    return (None, d.instance(reader, holder)) if name == "this" else (holder, name or OPAQUE)


_SYNTAX = Syntax(
    packed("java"),
    {
        **dict.fromkeys(_TYPES, _type),
        **dict.fromkeys(_METHODS, _method),
        **dict.fromkeys(_BOUND, _parameter),
        **dict.fromkeys(("resource", "instanceof_expression"), _resource),
        **dict.fromkeys(("catch_formal_parameter", "type_pattern", "record_pattern_component"), _pattern),
        "package_declaration": _package,
        "import_declaration": _import,
        "variable_declarator": _variable,
        "enum_constant": _enumerator,
        "lambda_expression": _lambda,
        "method_invocation": _call,
        "object_creation_expression": _new,
        "method_reference": _reference,
        "explicit_constructor_invocation": _other_constructor,
    },
    {
        **dict.fromkeys(("identifier", "type_identifier"), named),
        **dict.fromkeys(("object_creation_expression", "cast_expression"), d.typed("type")),
        **dict.fromkeys(("string_literal", "class_literal"), fixed(d.STRING)),
        "this": fixed(SELF),
        "super": fixed(SUPER),
        "field_access": _field,
        "method_invocation": _result,
        "parenthesized_expression": wrapped,
    },
    ("line_comment", "block_comment"),
)
