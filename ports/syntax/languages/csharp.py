"""C#."""

from typing import Any

from tree_sitter import Node

from ....domain.code import EVERYTHING, FILE, SELF, Facts
from .. import declarations as d
from .. import nominal as n
from ..declarations import child, children, field, items
from ..dotnet import placed_arguments, plain_docs
from ..reader import Reader, Syntax, packed
from ..routes import aspnet
from .csharp_values import LINKS, word

_TYPES = {
    "class_declaration": "class",
    "record_declaration": "class",
    "struct_declaration": "struct",
    "interface_declaration": "interface",
    "enum_declaration": "enum",
    "delegate_declaration": "type",
}
_METHODS = {
    "method_declaration": "method",
    "constructor_declaration": "constructor",
    "destructor_declaration": "method",
    "operator_declaration": "method",
    "conversion_operator_declaration": "method",
    "local_function_statement": "function",
}
_PROPERTIES = ("property_declaration", "event_declaration", "indexer_declaration")
_BOUND = ("declaration_expression", "declaration_pattern", "recursive_pattern", "catch_declaration", "from_clause")
_VISIBLE = frozenset({"public", "internal", "protected"})


def read(source: bytes) -> Facts:
    return _SYNTAX.read(source, plain_docs)


def _using(reader: Reader, node: Node) -> None:
    """One that holds in the whole project is spelled `global::A`."""
    whole, everywhere = n.type_name(reader, d.last(reader, node)[0]), "global::" * bool(child(node, "global"))
    module, _, name = whole.rpartition(".")
    if alias := reader.text(field(node, "name")):
        reader.bring(node, everywhere + module, name, alias)
    else:
        reader.bring(node, everywhere + whole, EVERYTHING, "")


def _namespace(reader: Reader, node: Node) -> None:
    name = n.type_name(reader, field(node, "name"))
    if node.type == "namespace_declaration":
        d.declare(reader, node, name, "namespace", field(node, "body"))
    else:
        reader.package = name


def _parameters(reader: Reader, listed: Node | None) -> dict[str, Any]:
    if listed is None:
        return {}
    own, is_open = children(listed, "parameter"), bool(child(listed, "params"))
    arity = d.arity(len(own) + is_open, sum(bool(child(each, "=")) for each in own), is_open)
    return {"arity": arity, "takes": tuple(n.declared(reader, field(each, "type")) for each in own)}


def _attributes(node: Node) -> list[Node]:
    return [each for listed in children(node, "attribute_list") for each in children(listed, "attribute")]


def _is_private(reader: Reader, node: Node) -> bool:
    """A member is, unless it says otherwise."""
    words = d.modifiers(reader, node)
    if reader.scope == FILE or reader.definitions[reader.scope].kind not in ("class", "struct"):
        return not words.isdisjoint(("private", "file"))
    return words.isdisjoint(_VISIBLE) and not child(node, "explicit_interface_specifier")


def _type(reader: Reader, node: Node) -> None:
    listed = items(child(node, "base_list"))
    bases = n.type_names(reader, (each.named_child(0) if child(each, "argument_list") else each for each in listed))
    kind = "struct" if child(node, "struct") else _TYPES[node.type]
    more = {
        "bases": bases,
        "is_private": _is_private(reader, node),
        **_parameters(reader, child(node, "parameter_list")),
    }
    d.declare(reader, node, reader.text(field(node, "name")), kind, field(node, "body"), **more)
    if listed and (given := child(listed[0], "argument_list") or child(listed[0].parent, "argument_list")):
        n.delegate(reader, given, True, placed_arguments(given))
    aspnet.controller(reader, node, _attributes(node))


def _method(reader: Reader, node: Node) -> None:
    returns, listed = field(node, "returns") or field(node, "type"), field(node, "parameters")
    name = (
        reader.text(field(node, "name")) or f"operator {reader.text(field(node, 'operator')) or word(reader, returns)}"
    )
    first = child(listed, "parameter")
    extends = first and "this" in d.modifiers(reader, first) and n.declared(reader, field(first, "type"))
    d.declare(
        reader,
        node,
        "~" * (node.type == "destructor_declaration") + name,
        _METHODS[node.type],
        field(node, "body"),
        gives=n.declared(reader, returns),
        receiver=extends or "",
        is_private=_is_private(reader, node),
        **_parameters(reader, listed),
    )
    aspnet.action(reader, node, _attributes(node))


def _property(reader: Reader, node: Node) -> None:
    name, body = reader.text(field(node, "name")) or "this[]", field(node, "accessors") or field(node, "value")
    gives = n.declared(reader, field(node, "type"))
    d.declare(reader, node, name, "property", body, gives=gives, is_private=_is_private(reader, node))


def _enumerator(reader: Reader, node: Node) -> None:
    d.declare(reader, node, reader.text(field(node, "name")), "constant", None, gives=SELF)


def _parameter(reader: Reader, node: Node) -> None:
    name, value = reader.text(field(node, "name")), n.declared(reader, field(node, "type"))
    if node.parent and node.parent.parent and node.parent.parent.type == "record_declaration":
        d.declare(reader, node, name, "property", None, gives=value)
    elif field(node, "type"):
        n.bind(reader, name, value)


def _open_list(reader: Reader, node: Node) -> None:
    if child(node, "params"):
        n.bind(reader, reader.text(field(node, "name")), n.declared(reader, field(node, "type")))


def _bound(reader: Reader, node: Node) -> None:
    for name in node.children_by_field_name("name"):
        n.bind(reader, reader.text(name), n.declared(reader, field(node, "type")))


def _loop(reader: Reader, node: Node) -> None:
    if (name := field(node, "left")) and name.type == "identifier":
        n.bind_each(reader, reader.text(name), field(node, "type"), field(node, "right"))


def _lambda(reader: Reader, node: Node) -> None:
    listed, call = field(node, "parameters"), node.parent and node.parent.parent and node.parent.parent.parent
    untyped = [field(each, "name") for each in children(listed, "parameter") if not field(each, "type")]
    names = [listed] if listed and listed.type == "implicit_parameter" else untyped
    n.enter_with(reader, node, [reader.text(each) for each in names], reader.chain(field(call, "function")))


def _variable(reader: Reader, node: Node) -> None:
    name, whole = reader.text(field(node, "name")), node.parent and node.parent.parent
    value = n.held(reader, field(node.parent, "type"), d.after(node, "="))
    if whole and whole.type in ("field_declaration", "event_field_declaration"):
        kind = "constant" if "const" in d.modifiers(reader, whole) else "property"
        d.declare_among(reader, whole, node, name, kind, gives=value, is_private=_is_private(reader, whole))
    else:
        n.bind(reader, name, value)
        aspnet.group(reader, node, name, d.after(node, "="))


def _call(reader: Reader, node: Node) -> None:
    function, given = field(node, "function"), items(field(node, "arguments"))
    if (callee := reader.chain(function)) != "nameof" and not _is_aliased(reader, function):
        n.call(reader, field(function, "name") or node, callee, placed_arguments(field(node, "arguments")))
        aspnet.endpoint(reader, node, callee, given)


def _is_aliased(reader: Reader, node: Node | None) -> bool:
    return bool(node and node.type == "identifier" and reader.text(node) in reader.aliases)


def _new(reader: Reader, node: Node) -> None:
    """`new()` takes its type from the declaration that it is in."""
    declared, holder = field(node, "type"), node.parent
    if declared is None and holder:
        declared = field(holder.parent if holder.type == "variable_declarator" else holder, "type")
    n.construct(reader, node, n.type_name(reader, declared), placed_arguments(child(node, "argument_list")))


def _other_constructor(reader: Reader, node: Node) -> None:
    n.delegate(reader, node, bool(child(node, "base")), placed_arguments(child(node, "argument_list")))


_SYNTAX = Syntax(
    packed("csharp"),
    {
        **dict.fromkeys(_TYPES, _type),
        **dict.fromkeys(_METHODS, _method),
        **dict.fromkeys(_PROPERTIES, _property),
        **dict.fromkeys(_BOUND, _bound),
        **dict.fromkeys(("namespace_declaration", "file_scoped_namespace_declaration"), _namespace),
        **dict.fromkeys(("object_creation_expression", "implicit_object_creation_expression"), _new),
        "using_directive": _using,
        "enum_member_declaration": _enumerator,
        "parameter": _parameter,
        "parameter_list": _open_list,
        "parenthesized_variable_designation": _bound,
        "lambda_expression": _lambda,
        "type_parameter": lambda reader, node: n.bind_type(reader, field(node, "name")),
        "foreach_statement": _loop,
        "variable_declarator": _variable,
        "invocation_expression": _call,
        "constructor_initializer": _other_constructor,
    },
    LINKS,
    ("comment", "documentation_comment"),
)
