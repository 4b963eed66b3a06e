"""C, and all that C++ shares with it."""

from tree_sitter import Node

from ....domain.code import CALLABLES, FILE, OPAQUE, Facts
from .. import declarations as d
from .. import preprocessor
from ..declarations import child, children, field, items
from ..reader import Handler, Link, Reader, Syntax, called, named, packed, wrapped

TYPE_KINDS = {"struct_specifier": "struct", "union_specifier": "struct", "enum_specifier": "enum"}
_AROUND_A_NAME = frozenset(
    f"{each}_declarator"
    for each in ("pointer", "reference", "array", "init", "function", "parenthesized", "attributed", "variadic")
)
_PARAMETERS = ("parameter_declaration", "optional_parameter_declaration", "variadic_parameter_declaration")
_OF_SMART_POINTERS = ("get", "reset", "release", "swap")


def read(source: bytes) -> Facts:
    return _SYNTAX.read(preprocessor.undecorated(source))


def unwrap(declarator: Node | None) -> tuple[Node | None, Node | None]:
    """The name, and its parameters if it is a function's. A pointer to a function is a variable."""
    listed = None
    while declarator and declarator.type in _AROUND_A_NAME:
        if declarator.type == "function_declarator":
            listed = field(declarator, "parameters")
        elif declarator.type in ("pointer_declarator", "reference_declarator", "array_declarator"):
            listed = None
        declarator = field(declarator, "declarator") or (items(declarator) or [None])[-1]
    if declarator and declarator.type == "operator_cast":
        listed = field(field(declarator, "declarator"), "parameters")
    return declarator, listed


def split(reader: Reader, name: Node | None) -> tuple[str, str]:
    """`a::B<T>::f` is `f`, of `a.B`."""
    scopes: list[str] = []
    while name and name.type == "qualified_identifier":
        scopes.append(d.type_name(reader, field(name, "scope")))
        name = field(name, "name")
    if name and name.type.startswith("template_"):
        name = field(name, "name")
    text = reader.text(name)
    text = text.partition("(")[0] if name and name.type == "operator_cast" else text
    return ".".join(filter(None, scopes)), " ".join(text.split())


def outermost(node: Node) -> Node:
    """With its `template <...>` or its `typedef`, above which its comment stands."""
    while node.parent and node.parent.type in ("template_declaration", "type_definition"):
        node = node.parent
    return node


def _is_private(reader: Reader, node: Node) -> bool:
    if not reader.is_in_a_type:
        holder = node.parent and outermost(node).parent
        is_unnamed = holder and holder.parent and holder.parent.type == "namespace_definition"
        return "static" in d.modifiers(reader, node) or bool(is_unnamed and not field(holder and holder.parent, "name"))
    start, holder = node.start_byte, outermost(node).parent
    opening = holder.start_byte if holder else start
    word = max((b"private:", b"public:", b"protected:"), key=lambda each: reader.source.rfind(each, opening, start))
    is_said = reader.source.rfind(word, opening, start) >= 0
    return word == b"private:" if is_said else reader.definitions[reader.scope].kind == "class"


def is_local(reader: Reader) -> bool:
    return reader.scope != FILE and reader.definitions[reader.scope].kind in CALLABLES | {"variable"}


def _declared(reader: Reader, node: Node, value: Node | None = None) -> str:
    written = field(node, "type")
    return d.held(reader, field(written, "name") if written and field(written, "body") else written, value)


def define_type(reader: Reader, node: Node) -> None:
    """One with no name takes that of its typedef."""
    if (body := field(node, "body")) is None:
        return
    whole = node.parent if node.parent and node.parent.type == "type_definition" else None
    owner, name = split(reader, field(node, "name") or unwrap(field(whole, "declarator"))[0])
    listed = (each for each in items(child(node, "base_class_clause")) if each.type != "access_specifier")
    more = {"owner": owner, "bases": d.type_names(reader, listed), "is_private": False}
    signature = " ".join(reader.source[node.start_byte : body.start_byte].decode(errors="replace").split())
    signature += "" if field(node, "name") else f" {name}"
    kind = TYPE_KINDS.get(node.type, "class")
    d.declare(reader, node, name, kind, body, outer=outermost(node), signature=signature, **more)


def _typedef(reader: Reader, node: Node, whole: Node) -> None:
    written, name = field(whole, "type"), reader.text(unwrap(node)[0])
    has_body = bool(written and field(written, "body"))
    base = d.type_name(reader, field(written, "name") if has_body else written)
    if name != base and (base or not has_body or node != field(whole, "declarator")):
        signature = f"typedef {base} {reader.text(node)}" if has_body else reader.text(whole)
        d.declare(reader, node, name, "type", None, outer=whole, signature=signature, bases=(base,) if base else ())


def _function(reader: Reader, node: Node, declarator: Node | None = None) -> None:
    declarator = declarator or field(node, "declarator")
    written, listed = unwrap(declarator)
    (owner, name), own = split(reader, written), children(listed, *_PARAMETERS)
    if listed is None or name in ("if", "for", "while", "switch"):
        return
    holder = owner.rpartition(".")[2] or (reader.definitions[reader.scope].name if reader.is_in_a_type else "")
    is_friend = bool((above := outermost(node).parent) and above.type == "friend_declaration")
    kind = "constructor" if name == holder else "method" if holder and not is_friend else "function"
    body = field(node, "body")
    if not field(node, "type") and kind != "constructor" and name.isupper():  # such as TEST(Suite, Case)
        if body is None:
            return
        owner = reader.text(own[0]) if own and name.endswith(("_F", "_P")) else ""
        name += " ".join(reader.text(listed).replace(".", " ").split())
    if is_friend and body is None:
        return
    is_open = bool(child(listed, "...", "variadic_parameter", "variadic_parameter_declaration"))
    count = (len(own) if reader.text(listed) != "(void)" else 0) + (is_open and not child(listed, _PARAMETERS[2]))
    trailing = child(declarator, "trailing_return_type")
    d.declare(
        reader,
        node,
        name,
        kind,
        child(node, "field_initializer_list") or body,
        outer=outermost(node),
        owner=owner,
        gives=d.instance(reader, trailing.named_child(0)) if trailing else _declared(reader, node),
        arity=d.arity(count, len(children(listed, _PARAMETERS[1])), is_open),
        is_private=_is_private(reader, node),
        is_prototype=body is None and not child(node, "default_method_clause", "delete_method_clause"),
    )


def declaration(reader: Reader, node: Node) -> None:
    for each in node.children_by_field_name("declarator"):
        written, listed = unwrap(each)
        if node.type == "type_definition":
            reader.later(each, _after_its_type)
        elif is_local(reader):  # `T a(b);` makes a T, though it looks like a prototype
            if not listed or (field(node, "type") or node).type != "primitive_type":
                reader.bind(reader.text(written), _declared(reader, node, field(each, "value") or field(node, "value")))
        elif listed:
            _function(reader, node, each)
        else:
            reader.later(each, _after_its_type)


def _after_its_type(reader: Reader, node: Node) -> None:
    whole = node.parent or node
    if whole.type == "type_definition":
        _typedef(reader, node, whole)
        return
    (owner, name), words = split(reader, unwrap(node)[0]), d.modifiers(reader, whole)
    is_constant = not words.isdisjoint(("const", "constexpr")) and (not reader.is_in_a_type or "static" in words)
    kind = "constant" if is_constant else "property" if reader.is_in_a_type else "variable"
    more = {"owner": owner, "is_private": _is_private(reader, whole), "is_prototype": "extern" in words}
    d.declare_among(reader, whole, node, name, kind, gives=_declared(reader, whole, field(node, "value")), **more)


def bind(reader: Reader, node: Node) -> None:
    if is_local(reader) and not reader.definitions[reader.scope].is_prototype:
        if name := unwrap(field(node, "declarator"))[0]:
            reader.bind(reader.text(name), _declared(reader, node))


def _enumerator(reader: Reader, node: Node) -> None:
    d.declare(reader, node, reader.text(field(node, "name")), "constant", None)


def call(reader: Reader, node: Node) -> None:
    function = field(node, "function")
    reader.call(field(function, "field") or node, reader.chain(function), len(items(field(node, "arguments"))))


def _field(reader: Reader, node: Node) -> tuple[Node | None, str]:
    """A smart pointer stands for what it points to, so its own methods are not that type's."""
    name = split(reader, field(node, "field"))[1]
    if name in _OF_SMART_POINTERS and child(node, "."):
        return None, f"{OPAQUE}.{name}"
    return field(node, "argument"), name or OPAQUE


HANDLERS: dict[str, Handler] = {
    **preprocessor.HANDLERS,
    **dict.fromkeys(TYPE_KINDS, define_type),
    **dict.fromkeys(("declaration", "field_declaration", "type_definition"), declaration),
    "function_definition": _function,
    "parameter_declaration": bind,
    "enumerator": _enumerator,
    "call_expression": call,
}
LINKS: dict[str, Link] = {
    **dict.fromkeys(("parenthesized_expression", "pointer_expression"), wrapped),
    "identifier": named,
    "field_expression": _field,
    "call_expression": called("function"),
    "cast_expression": d.typed("type"),
}
_SYNTAX = Syntax(packed("c"), HANDLERS, LINKS)
