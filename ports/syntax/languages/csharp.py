"""C#."""

from tree_sitter import Node

from ....domain.code import CALL, EVERYTHING, FILE, OPAQUE, ROOT, SELF, SUPER, TYPE, Facts
from .. import declarations as d
from ..declarations import child, children, field, items
from ..dotnet import plain_docs
from ..reader import Reader, Syntax, fixed, named, packed, wrapped
from ..routes import aspnet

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
_BOUND = ("declaration_expression", "declaration_pattern", "catch_declaration")
_VISIBLE = frozenset({"public", "internal", "protected"})


def read(source: bytes) -> Facts:
    return _SYNTAX.read(source, plain_docs)


def _using(reader: Reader, node: Node) -> None:
    """One that holds in the whole project is spelled `global::A`."""
    whole, everywhere = d.type_name(reader, items(node)[-1]), "global::" * bool(child(node, "global"))
    module, _, name = whole.rpartition(".")
    if alias := reader.text(field(node, "name")):
        reader.bring(node, everywhere + module, name, alias)
    else:
        reader.bring(node, everywhere + whole, EVERYTHING, "")


def _namespace(reader: Reader, node: Node) -> None:
    name = d.type_name(reader, field(node, "name"))
    if node.type == "namespace_declaration":
        d.declare(reader, node, name, "namespace", field(node, "body"))
    else:
        reader.package = name


def _arity(listed: Node | None) -> tuple[int, ...]:
    if listed is None:
        return ()
    own, is_open = children(listed, "parameter"), bool(child(listed, "params"))
    return d.arity(len(own) + is_open, sum(bool(child(each, "=")) for each in own), is_open)


def _is_private(reader: Reader, node: Node) -> bool:
    """A member is, unless it says otherwise."""
    words = d.modifiers(reader, node)
    if reader.scope == FILE or reader.definitions[reader.scope].kind not in ("class", "struct"):
        return not words.isdisjoint(("private", "file"))
    return words.isdisjoint(_VISIBLE) and not child(node, "explicit_interface_specifier")


def _type(reader: Reader, node: Node) -> None:
    listed = items(child(node, "base_list"))
    bases = d.type_names(reader, (each.named_child(0) if child(each, "argument_list") else each for each in listed))
    kind = "struct" if child(node, "struct") else _TYPES[node.type]
    more = {"bases": bases, "arity": _arity(child(node, "parameter_list")), "is_private": _is_private(reader, node)}
    d.declare(reader, node, reader.text(field(node, "name")), kind, field(node, "body"), **more)
    if listed and (given := child(listed[0], "argument_list") or child(listed[0].parent, "argument_list")):
        d.delegate(reader, given, True, len(items(given)))
    aspnet.controller(reader, node)


def _method(reader: Reader, node: Node) -> None:
    returns, listed = field(node, "returns") or field(node, "type"), field(node, "parameters")
    name = (
        reader.text(field(node, "name")) or f"operator {reader.text(field(node, 'operator')) or _word(reader, returns)}"
    )
    first = child(listed, "parameter")
    extends = first and "this" in d.modifiers(reader, first) and (d.type_name(reader, field(first, "type")) or "Array")
    d.declare(
        reader,
        node,
        "~" * (node.type == "destructor_declaration") + name,
        _METHODS[node.type],
        field(node, "body"),
        gives=d.instance(reader, returns),
        arity=_arity(listed),
        receiver=extends or "",
        is_private=_is_private(reader, node),
    )
    aspnet.action(reader, node)


def _property(reader: Reader, node: Node) -> None:
    name, body = reader.text(field(node, "name")) or "this[]", field(node, "accessors") or field(node, "value")
    gives = d.instance(reader, field(node, "type"))
    d.declare(reader, node, name, "property", body, gives=gives, is_private=_is_private(reader, node))


def _enumerator(reader: Reader, node: Node) -> None:
    d.declare(reader, node, reader.text(field(node, "name")), "constant", None, gives=SELF)


def _parameter(reader: Reader, node: Node) -> None:
    name, value = reader.text(field(node, "name")), d.instance(reader, field(node, "type"))
    if node.parent and node.parent.parent and node.parent.parent.type == "record_declaration":
        d.declare(reader, node, name, "property", None, gives=value)
    else:
        reader.bind(name, value)


def _variable(reader: Reader, node: Node) -> None:
    name, whole = reader.text(field(node, "name")), node.parent and node.parent.parent
    value = d.held(reader, field(node.parent, "type"), d.after(node, "="))
    if whole and whole.type in ("field_declaration", "event_field_declaration"):
        kind = "constant" if "const" in d.modifiers(reader, whole) else "property"
        d.declare_among(reader, whole, node, name, kind, gives=value, is_private=_is_private(reader, whole))
    else:
        reader.bind(name, value)


def _call(reader: Reader, node: Node) -> None:
    function, given = field(node, "function"), items(field(node, "arguments"))
    if (callee := reader.chain(function)) != "nameof":
        reader.call(field(function, "name") or node, callee, len(given))
        aspnet.endpoint(reader, node, callee, given)


def _new(reader: Reader, node: Node) -> None:
    """`new()` takes its type from the declaration that it is in."""
    declared, holder = field(node, "type"), node.parent
    if declared is None and holder:
        declared = field(holder.parent if holder.type == "variable_declarator" else holder, "type")
    d.construct(reader, node, d.type_name(reader, declared), len(items(child(node, "argument_list"))))


def _other_constructor(reader: Reader, node: Node) -> None:
    d.delegate(reader, node, bool(child(node, "base")), len(items(child(node, "argument_list"))))


def _word(reader: Reader, node: Node | None) -> str:
    return reader.text(node).partition("<")[0].lstrip("@").replace(".", " ").strip() or OPAQUE


def _member(reader: Reader, node: Node) -> tuple[Node | None, str]:
    return field(node, "expression") or field(node, "qualifier"), _word(reader, field(node, "name"))


def _if_not_null(reader: Reader, node: Node) -> tuple[Node | None, str]:
    """The `.b` of `a?.b` goes on from `a`."""
    whole = node.parent
    while whole and not (whole.type == "conditional_access_expression" and whole.start_byte < node.start_byte):
        whole = whole.parent
    return field(whole, "condition"), _word(reader, field(node, "name"))


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    function = field(node, "function")
    name = field(function, "name")
    if reader.text(name) == "ConfigureAwait":
        return field(function, "expression"), ""
    if name and _word(reader, name) in ("GetRequiredService", "GetService") and child(name, "type_argument_list"):
        return None, d.instance(reader, name.named_children[-1].named_child(0))
    return function, CALL


_SYNTAX = Syntax(
    packed("csharp"),
    {
        **dict.fromkeys(_TYPES, _type),
        **dict.fromkeys(_METHODS, _method),
        **dict.fromkeys(_PROPERTIES, _property),
        **dict.fromkeys(_BOUND, d.bind_typed("name", "type")),
        **dict.fromkeys(("namespace_declaration", "file_scoped_namespace_declaration"), _namespace),
        **dict.fromkeys(("object_creation_expression", "implicit_object_creation_expression"), _new),
        "using_directive": _using,
        "enum_member_declaration": _enumerator,
        "parameter": _parameter,
        "implicit_parameter": lambda reader, node: reader.bind(reader.text(node)),
        "foreach_statement": d.bind_typed("left", "type"),
        "variable_declarator": _variable,
        "invocation_expression": _call,
        "constructor_initializer": _other_constructor,
    },
    {
        **dict.fromkeys(("identifier", "generic_name"), lambda reader, node: (None, _word(reader, node))),
        **dict.fromkeys(("member_access_expression", "qualified_name"), _member),
        **dict.fromkeys(("object_creation_expression", "cast_expression"), d.typed("type")),
        **dict.fromkeys(("parenthesized_expression", "await_expression", "postfix_unary_expression"), wrapped),
        **dict.fromkeys(("string_literal", "interpolated_string_expression"), fixed(f"{TYPE}.string.{CALL}")),
        "predefined_type": named,
        "this": fixed(SELF),
        "base": fixed(SUPER),
        "argument": d.last,
        "as_expression": d.typed("right"),
        "conditional_access_expression": d.last,
        "member_binding_expression": _if_not_null,
        "invocation_expression": _result,
        "alias_qualified_name": lambda reader, node: (None, f"{ROOT}.{_word(reader, field(node, 'name'))}"),
    },
)
