"""Java."""

from typing import Any

from tree_sitter import Node

from ....domain.code import CALL, EVERYTHING, OPAQUE, SELF, SUPER, Facts, last_step
from .. import declarations as d
from .. import nominal as n
from ..declarations import child, field, items
from ..reader import Reader, Syntax, fixed, member, packed, wrapped
from ..routes import spring
from ..written_types import instance_of, list_of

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


def read(source: bytes) -> Facts:
    return _SYNTAX.read(source)


def _package(reader: Reader, node: Node) -> None:
    reader.package = reader.text(child(node, "scoped_identifier", "identifier"))


def _import(reader: Reader, node: Node) -> None:
    whole = reader.text(child(node, "scoped_identifier", "identifier"))
    module, _, name = whole.rpartition(".")
    reader.bring(node, *((whole, EVERYTHING, "") if child(node, "asterisk") else (module, name, name)))


def _parameters(reader: Reader, node: Node) -> dict[str, Any]:
    if (listed := field(node, "parameters")) is None:
        return {}
    own = d.children(listed, "formal_parameter", "spread_parameter")
    takes = tuple(_declared(reader, each) for each in own if each.type == "formal_parameter")
    return {"arity": d.arity(len(own), is_open=len(takes) < len(own)), "takes": takes}


def _declared(reader: Reader, variable: Node, whole: Node | None = None) -> str:
    """An array's brackets may follow the name."""
    found = n.held(reader, field(whole or variable, "type"), field(variable, "value") if whole else None)
    return list_of(found) if field(variable, "dimensions") else found


def _type(reader: Reader, node: Node) -> None:
    listed = child(child(node, "super_interfaces", "extends_interfaces"), "type_list")
    bases = n.type_names(reader, (*items(field(node, "superclass")), *items(listed)))
    name, body = reader.text(field(node, "name")), field(node, "body")
    d.declare(reader, node, name, _TYPES[node.type], body, bases=bases, **_parameters(reader, node))
    spring.controller(reader, node)


def _anonymous(reader: Reader, node: Node) -> None:
    made = node.parent
    if made and made.type == "object_creation_expression" and (base := n.type_name(reader, field(made, "type"))):
        name = f"new {last_step(base)}"
        d.declare(reader, node, name, "class", None, bases=(base,), signature=name, is_private=True)


def _method(reader: Reader, node: Node) -> None:
    name, gives = reader.text(field(node, "name")), n.declared(reader, field(node, "type"))
    d.declare(reader, node, name, _METHODS[node.type], field(node, "body"), gives=gives, **_parameters(reader, node))
    spring.mappings(reader, node)


def _parameter(reader: Reader, node: Node) -> None:
    name, value, listed = reader.text(field(node, "name")), _declared(reader, node), node.parent
    if reader.is_in_a_type and listed and listed.parent and listed.parent.type == "record_declaration":
        d.declare(reader, node, name, "property", None, gives=value, arity=(0, 0))  # it is read by a call
    else:
        n.bind(reader, name, value)


def _loop(reader: Reader, node: Node) -> None:
    n.bind_each(reader, reader.text(field(node, "name")), field(node, "type"), field(node, "value"))


def _type_parameter(reader: Reader, node: Node) -> None:
    n.bind_type(reader, child(node, "type_identifier"), next(iter(items(child(node, "type_bound"))), None))


def _variable(reader: Reader, node: Node) -> None:
    whole, name = node.parent or node, reader.text(field(node, "name"))
    value = _declared(reader, node, whole)
    if whole.type in ("field_declaration", "constant_declaration"):
        is_constant = whole.type == "constant_declaration" or {"static", "final"} <= d.modifiers(reader, whole)
        d.declare_among(reader, whole, node, name, "constant" if is_constant else "property", gives=value)
    elif whole.type == "spread_parameter":
        n.bind(reader, name, list_of(n.declared(reader, node.prev_named_sibling)))
    else:
        n.bind(reader, name, value)


def _enumerator(reader: Reader, node: Node) -> None:
    d.declare(reader, node, reader.text(field(node, "name")), "constant", field(node, "body"), gives=SELF)
    if listed := field(node, "arguments"):
        n.delegate(reader, node, False, items(listed))


def _resource(reader: Reader, node: Node) -> None:
    declared = field(node, "type") or field(node, "right")
    if name := field(node, "name"):
        n.bind(reader, reader.text(name), n.held(reader, declared, field(node, "value")))


def _pattern(reader: Reader, node: Node) -> None:
    """A type, and then a name."""
    if len(parts := items(node)) > 1 and parts[-1].type == "identifier":
        n.bind(reader, reader.text(parts[-1]), n.declared(reader, parts[-2]))


def _lambda(reader: Reader, node: Node) -> None:
    listed, outer = field(node, "parameters"), node.parent and node.parent.parent
    names = [listed] if listed and listed.type == "identifier" else d.children(listed, "identifier")
    callee = _callee(reader, outer) if outer and outer.type == "method_invocation" else ""
    n.enter_with(reader, node, [reader.text(each) for each in names], callee)


def _method_of(reader: Reader, node: Node) -> tuple[Node | None, str]:
    """In `Base.super.f()`, the method is that of `Base`."""
    return field(node, "object"), reader.text(field(node, "name"))


def _callee(reader: Reader, node: Node) -> str:
    holder, name = _method_of(reader, node)
    return f"{reader.chain(holder)}.{name}" if holder else name


def _call(reader: Reader, node: Node) -> None:
    n.call(reader, field(node, "name") or node, _callee(reader, node), items(field(node, "arguments")))


def _name(reader: Reader, node: Node) -> tuple[None, str]:
    return None, reader.aliases.get(name := reader.text(node), name)


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    holder, name = _method_of(reader, node)
    return holder, f"{name}.{CALL}"


def _new(reader: Reader, node: Node) -> None:
    n.construct(reader, node, n.type_name(reader, field(node, "type")), items(field(node, "arguments")))


def _reference(reader: Reader, node: Node) -> None:
    holder, name = node.children[0], reader.text(node.children[-1])
    if name == "new":
        n.construct(reader, node, n.type_name(reader, holder), None)
    else:
        n.call(reader, node, f"{reader.chain(holder)}.{name}", None)


def _other_constructor(reader: Reader, node: Node) -> None:
    n.delegate(reader, node, bool(child(node, "super")), items(field(node, "arguments")))


def _field(reader: Reader, node: Node) -> tuple[Node | None, str]:
    holder, name = member("object", "field")(reader, node)
    return (None, n.declared(reader, holder)) if name == "this" else (holder, name or OPAQUE)


_SYNTAX = Syntax(
    packed("java"),
    {
        **dict.fromkeys(_TYPES, _type),
        **dict.fromkeys(_METHODS, _method),
        **dict.fromkeys(("resource", "instanceof_expression"), _resource),
        **dict.fromkeys(("catch_formal_parameter", "type_pattern", "record_pattern_component"), _pattern),
        "package_declaration": _package,
        "import_declaration": _import,
        "variable_declarator": _variable,
        "formal_parameter": _parameter,
        "enhanced_for_statement": _loop,
        "type_parameter": _type_parameter,
        "class_body": _anonymous,
        "enum_constant": _enumerator,
        "lambda_expression": _lambda,
        "method_invocation": _call,
        "object_creation_expression": _new,
        "method_reference": _reference,
        "explicit_constructor_invocation": _other_constructor,
    },
    {
        **dict.fromkeys(("identifier", "type_identifier"), _name),
        **dict.fromkeys(("object_creation_expression", "cast_expression"), n.typed("type")),
        **dict.fromkeys(("true", "false"), n.TRUTH),
        **dict.fromkeys(("decimal_integer_literal", "decimal_floating_point_literal"), n.number),
        "string_literal": n.TEXT,
        "character_literal": n.LETTER,
        "binary_expression": n.summed,
        "class_literal": fixed(instance_of("Class")),
        "array_access": n.indexed(lambda node: field(node, "array")),
        "this": fixed(SELF),
        "super": fixed(SUPER),
        "field_access": _field,
        "method_invocation": _result,
        "parenthesized_expression": wrapped,
    },
    ("line_comment", "block_comment"),
)
