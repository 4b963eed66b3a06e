"""C, and all that C++ shares with it."""

import re

from tree_sitter import Node

from ....domain.code import CALLABLES, EACH, FILE, ITEM, OPAQUE, Facts
from .. import declarations as d
from .. import preprocessor
from ..blocks import title
from ..c_types import instance, split, taken, type_name, unwrap
from ..declarations import child, children, field, items
from ..reader import Handler, Link, Reader, Syntax, called, packed, wrapped

TYPE_KINDS = {"struct_specifier": "struct", "union_specifier": "struct", "enum_specifier": "enum"}
ACCESS, UNNAMED, _LOOSE = "@access", "@unnamed", "@loose"  # among a reader's aliases
_PARAMETERS = ("parameter_declaration", "optional_parameter_declaration", "variadic_parameter_declaration")
_MACRO_HEAD = re.compile(rb"(?m)^[A-Z][A-Z0-9_]+ ?\([^;{}]*\)\s*\Z")
_OF_SMART_POINTERS = ("get", "reset", "release", "swap")


def read(source: bytes) -> Facts:
    return _SYNTAX.read(preprocessor.prepared(source))


def outermost(node: Node) -> Node:
    """With its `template <...>` or its `typedef`, above which its comment stands."""
    while (above := node.parent) and above.type in ("template_declaration", "type_definition"):
        node = above
    return node


def _is_private(reader: Reader, node: Node) -> bool:
    """In a class, by its section. Outside, if it is `static` or its namespace has no name."""
    if reader.is_in_a_type:
        return reader.aliases.get(ACCESS) == "private"
    return UNNAMED in reader.aliases or "static" in d.modifiers(reader, node)


def is_local(reader: Reader) -> bool:
    if _LOOSE in reader.aliases and not reader.is_in_a_type:
        return True
    return reader.scope != FILE and reader.definitions[reader.scope].kind in CALLABLES | {"variable", "constant"}


def _declared(reader: Reader, node: Node, declarator: Node | None, value: Node | None = None) -> str:
    """By its type, or for `auto` by its first value."""
    written = field(node, "type")
    if written and written.type == "placeholder_type_specifier":
        return reader.chain(value)
    return instance(reader, written, declarator)


def define_type(reader: Reader, node: Node) -> None:
    """One with no name takes that of its typedef."""
    if (body := field(node, "body")) is None:
        return
    outer = outermost(node)
    whole = outer if outer.type == "type_definition" else None
    owner, name = split(reader, field(node, "name") or unwrap(field(whole, "declarator"))[0])
    listed = (each for each in items(child(node, "base_class_clause")) if each.type != "access_specifier")
    more = {"owner": owner, "bases": tuple(type_name(reader, each) or OPAQUE for each in listed), "is_private": False}
    signature = " ".join(reader.source[node.start_byte : body.start_byte].decode(errors="replace").split())
    signature += "" if field(node, "name") else f" {name}"
    kind = TYPE_KINDS.get(node.type, "class")
    d.declare(reader, node, name, kind, body, outer=outer, signature=signature, **more)
    reader.alias(node, {ACCESS: "private" if kind == "class" else "public"})


def _typedef(reader: Reader, node: Node, whole: Node) -> None:
    written, name = field(whole, "type"), reader.text(unwrap(node)[0])
    has_body = bool(written and field(written, "body"))
    base = (
        type_name(reader, written)
        if not (written and written.type in ("primitive_type", "sized_type_specifier"))
        else ""
    )
    if has_body and not base and node != (first := field(whole, "declarator")):
        base = reader.text(unwrap(first)[0])
    if name and name != base and (base or not has_body):
        signature = f"typedef {base} {reader.text(node)}" if has_body else reader.text(whole)
        d.declare(reader, node, name, "type", None, outer=whole, signature=signature, bases=(base,) if base else ())
        reader.leave()


def _function(reader: Reader, node: Node, declarator: Node | None = None) -> None:
    declarator = declarator or field(node, "declarator")
    written, listed = unwrap(declarator)
    (owner, name), own = split(reader, written), children(listed, *_PARAMETERS)
    if listed is None or name in ("", "if", "for", "while", "switch"):
        return
    holder = owner.rpartition(".")[2] or (reader.definitions[reader.scope].name if reader.is_in_a_type else "")
    is_friend = bool((above := outermost(node).parent) and above.type == "friend_declaration")
    kind = "constructor" if name == holder else "method" if holder and not is_friend else "function"
    body = field(node, "body")
    if not field(node, "type") and kind != "constructor" and name.isupper():  # such as TEST(Suite, Case)
        if body is None:
            return
        owner = reader.text(own[0]) if own and name.endswith(("_F", "_P")) else ""
        name = title(name + reader.text(listed))
    if (is_friend and body is None) or child(node, "delete_method_clause"):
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
        gives=instance(reader, trailing.named_child(0) if trailing else field(node, "type"), declarator),
        takes=tuple(taken(reader, each) for each in own if count),
        arity=d.arity(count, len(children(listed, _PARAMETERS[1])), is_open),
        is_private=_is_private(reader, node),
        is_prototype=body is None and not child(node, "default_method_clause"),
    )


def _block(reader: Reader, node: Node) -> None:
    """One outside any function is the body of a macro such as `TEST_CASE("...")`, or of what could not be read."""
    if is_local(reader):
        return
    before = reader.source[max(0, node.start_byte - 400) : node.start_byte]
    if head := _MACRO_HEAD.search(before):
        name = title(head[0].decode(errors="replace"))
        reader.define(node, name, "function", None, signature=name, is_private=True)
        reader.definitions[-1] = (own := reader.definitions[-1])._replace(line=own.line - head[0].count(b"\n"))
    elif before.rstrip().endswith((b")", b"const")):
        reader.alias(node, {_LOOSE: ""})


def declaration(reader: Reader, node: Node) -> None:
    declarators = node.children_by_field_name("declarator")
    is_alone = len(declarators) == 1 and not field(field(node, "type"), "body")
    for each in declarators:
        (written, listed), scope = unwrap(each), reader.scope
        if node.type == "type_definition":
            _typedef(reader, each, node)
        elif is_local(reader):  # `T a(b);` makes a T, though it looks like a prototype
            if not listed or (field(node, "type") or node).type != "primitive_type":
                value = field(each, "value") or field(node, "value")
                reader.bind(reader.text(written), _declared(reader, node, each, value))
        elif listed:
            _function(reader, node, each)
        else:
            _variable(reader, each, node)
        if reader.scope != scope and not is_alone:  # what comes next in the text is not inside it
            reader.leave()


def _variable(reader: Reader, node: Node, whole: Node) -> None:
    (owner, name), words = split(reader, unwrap(node)[0]), d.modifiers(reader, whole)
    if not name.isidentifier():
        return
    is_constant = not words.isdisjoint(("const", "constexpr")) and (not reader.is_in_a_type or "static" in words)
    kind = "constant" if is_constant else "property" if reader.is_in_a_type else "variable"
    head = reader.source[whole.start_byte : min(node.end_byte, whole.start_byte + 200)].decode(errors="replace")
    more = {"owner": owner, "is_private": _is_private(reader, whole), "is_prototype": "extern" in words}
    gives = _declared(reader, whole, node, field(node, "value"))
    reader.define(node, name, kind, None, whole, signature=head.partition("\n")[0], gives=gives, **more)


def bind(reader: Reader, node: Node) -> None:
    """A parameter, or the variable of a loop over a range."""
    declarator, over = field(node, "declarator"), field(node, "right")
    is_announced = reader.scope == FILE or reader.definitions[reader.scope].is_prototype
    if is_local(reader) and not is_announced and (name := unwrap(declarator)[0]):
        value = _declared(reader, node, declarator)
        reader.bind(reader.text(name), f"{reader.chain(over)}.{EACH}" if over and value == OPAQUE else value)


def _enumerator(reader: Reader, node: Node) -> None:
    d.declare(reader, node, reader.text(field(node, "name")), "constant", None)


def _call(reader: Reader, node: Node) -> None:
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
    "compound_statement": _block,
    "enumerator": _enumerator,
    "call_expression": _call,
}
LINKS: dict[str, Link] = {
    **dict.fromkeys(("parenthesized_expression", "pointer_expression"), wrapped),
    "identifier": lambda reader, node: (None, reader.aliases.get(name := reader.text(node), name)),
    "subscript_expression": lambda _, node: (field(node, "argument"), ITEM),
    "field_expression": _field,
    "call_expression": called("function"),
    "cast_expression": lambda reader, node: (None, instance(reader, field(node, "type"))),
}
_SYNTAX = Syntax(packed("c"), HANDLERS, LINKS)
