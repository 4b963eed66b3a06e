"""Functions, classes, types and their members."""

from typing import Any

from tree_sitter import Node

from ....domain.code import FILE, FOREIGN, ITEM, OPAQUE, RETURNED, SELF
from ..blocks import title
from ..declarations import items
from .values import FUNCTIONS, ScriptReader, bare, names_in, typed

_AROUND = ("export_statement", "ambient_declaration")
_KINDS = {"interface_declaration": "interface", "type_alias_declaration": "type", "enum_declaration": "enum"}
_VISITS = frozenset({"map", "forEach", "filter", "find", "findLast", "findIndex", "some", "every", "flatMap", "sort"})


def outer_of(node: Node) -> Node:
    while (parent := node.parent) and parent.type in _AROUND:
        node = parent
    return node


def decorators(node: Node) -> list[Node]:
    """They stand inside what they decorate, before it, or inside its `export`."""
    found = node.children_by_field_name("decorator")
    before = node.prev_named_sibling
    while before and before.type in ("decorator", "comment"):
        found[:0] = [before] if before.type == "decorator" else []
        before = before.prev_named_sibling
    return found


def define_function(
    reader: ScriptReader, node: Node, name: str, kind: str, function: Node, outer: Node | None, **more: Any
) -> None:
    """`node` has the name, and `function` the parameters. They may be the same."""
    _generics(reader, function)
    body, owner = function.child_by_field_name("body"), more.get("owner")
    gives = _gives(reader, function, f"{owner}.{name}" if owner else f"{SELF}.{name}" if reader.is_in_a_type else name)
    if outer and outer.start_byte < node.start_byte and outer.type != "decorator":
        head = reader.source[
            outer.start_byte : min(body.start_byte if body else node.end_byte, outer.start_byte + 1600)
        ]
        more.setdefault("signature", head.decode(errors="replace").rstrip().removesuffix("=>"))
    reader.define(node, name, kind, body, outer, gives=gives, is_prototype=body is None, **more)
    reader.claimed.add(function.id)
    reader.inferred.update([function.start_byte] * (not gives))


def _gives(reader: ScriptReader, function: Node, own: str) -> str:
    """An object that a function builds has the function's inner definitions as its members."""
    if declared := function.child_by_field_name("return_type"):
        return typed(reader, declared)
    body = function.child_by_field_name("body")
    if body and body.type == "statement_block":
        last = next((each for each in reversed(body.named_children) if each.type == "return_statement"), None)
        body = next(iter(items(last)), None)
    body = bare(body)
    if body is None or body.type == "object":
        reader.holders.update({body.id: own} if body else {})
        return own
    return ""


def returned(reader: ScriptReader, node: Node) -> None:
    """Of a `return`, or of an arrow function's expression. A closure's say nothing of the function around it."""
    is_arrow = node.type == "arrow_function"
    value, function = (
        node.child_by_field_name("body") if is_arrow else next(iter(items(node)), None),
        reader.function(node),
    )
    is_open = value and function[0] in reader.inferred and value.type != "statement_block"
    if is_open and (chain := reader.chain(value)) != FOREIGN:
        reader.bind(RETURNED, chain)


def declaration(reader: ScriptReader, node: Node) -> None:
    name = reader.text(node.child_by_field_name("name"))
    _unhide(reader, node, name)
    define_function(reader, node, name, "function", node, outer_of(node))
    _enter(reader, node, name if name[:1].isupper() else OPAQUE)


def expression(reader: ScriptReader, node: Node) -> None:
    name = reader.text(node.child_by_field_name("name"))
    if later := reader.later.pop(node.id, None):
        later()
    elif name and node.id not in reader.claimed:
        define_function(reader, node, name, "function", node, None, is_private=True)
    if name:  # it holds only inside, where it means the function by whatever name that was defined
        own = reader.definitions[reader.scope] if node.id in reader.claimed and reader.scope != FILE else None
        is_named = own and own.kind == "function" and own.name.isidentifier()
        reader.declare(name, own.name if own and is_named else OPAQUE, node.start_byte, node.end_byte)
    _enter(reader, node, "" if node.type == "arrow_function" else reader.holders.get(node.id, OPAQUE))
    if node.type == "arrow_function":
        returned(reader, node)


def method(reader: ScriptReader, node: Node) -> None:
    name, holder = member_name(reader, node.child_by_field_name("name")), node.parent
    if not holder or (holder.type == "object_type" and not reader.is_in_a_type):
        return
    words = {reader.text(each) for each in node.children if each.end_byte - each.start_byte < 10}
    kind = "constructor" if name == "constructor" else "property" if words & {"get", "set"} - {name} else "method"
    kind = "function" if reader.holders.get(holder.id) == "~" else kind
    is_private = "private" in words or name.startswith("#")
    for each in items(node.child_by_field_name("parameters")) if kind == "constructor" else ():
        if any(child.type in ("accessibility_modifier", "readonly") for child in each.children):
            reader.bind(
                f"{SELF}.{reader.text(each.child_by_field_name('pattern'))}",
                typed(reader, each.child_by_field_name("type")),
            )
    first = next(iter(decorators(node)), None)
    define_function(
        reader, node, name, kind, node, first, is_private=is_private, owner=reader.owners.get(holder.id, "")
    )
    if later := reader.later.pop(node.id, None):
        later()
    _enter(reader, node, reader.holders.get(holder.id, OPAQUE) if holder.type == "object" else "")


def field(reader: ScriptReader, node: Node) -> None:
    holder = node.parent
    if not holder or not reader.is_in_a_type or not _is_body(holder):
        return
    name = member_name(reader, node.child_by_field_name("name") or node.child_by_field_name("property"))
    value, declared = node.child_by_field_name("value"), node.child_by_field_name("type")
    is_private = name.startswith("#") or any(reader.text(each) == "private" for each in node.children[:3])
    if (function := bare(value)) and function.type in FUNCTIONS:
        define_function(reader, node, name, "method", function, None, is_private=is_private)
    else:
        gives = typed(reader, declared) if declared else reader.chain(value) if value else ""
        reader.define(
            node, name, "property", None, gives=gives, is_private=is_private, signature=first_line(reader, node)
        )


def _is_body(holder: Node) -> bool:
    """Not the members of a type that is written inside another's."""
    while holder.type in ("object_type", "intersection_type") and holder.parent:
        holder = holder.parent
    return holder.type in ("class_body", "interface_body", "type_alias_declaration")


def class_(reader: ScriptReader, node: Node) -> None:
    if node.id not in reader.claimed and (name := reader.text(node.child_by_field_name("name"))):
        _unhide(reader, node, name)
        define_class(reader, node, name, node, outer_of(node))
    reader.declare("this", SELF if reader.is_in_a_type else OPAQUE, node.start_byte, node.end_byte)


def define_class(reader: ScriptReader, node: Node, name: str, kind: Node, outer: Node | None) -> None:
    _generics(reader, kind)
    heritage = items(next((each for each in kind.children if each.type == "class_heritage"), None))
    listed = (base for each in heritage for base in (items(each) if each.type.endswith("_clause") else [each]))
    bases = tuple(reader.chain(base) for base in listed if base.type != "type_arguments")
    reader.define(node, name, "class", kind.child_by_field_name("body"), outer, bases=bases)
    reader.claimed.add(kind.id)


def type_(reader: ScriptReader, node: Node) -> None:
    _generics(reader, node)
    name, value = reader.text(node.child_by_field_name("name")), node.child_by_field_name("value")
    listed = items(next((each for each in node.children if each.type == "extends_type_clause"), None))
    if value:
        listed = items(value) if value.type == "intersection_type" else [value]
    bases = tuple(chain.removesuffix(".()") for each in listed if (chain := typed(reader, each)).endswith(".()"))
    body = node.child_by_field_name("body") or (value if value and value.type == "object_type" else None)
    head = reader.source[node.start_byte : body.start_byte].decode(errors="replace").rstrip("= \n") if body else ""
    reader.define(node, name, _KINDS[node.type], body, outer_of(node), bases=bases, signature=head)


def namespace(reader: ScriptReader, node: Node) -> None:
    name = reader.text(node.child_by_field_name("name")).strip("'\"")
    reader.define(node, title(name), "namespace", node.child_by_field_name("body"), outer_of(node))


def member_name(reader: ScriptReader, key: Node | None) -> str:
    return title(reader.text(key).strip("'\""))


def first_line(reader: ScriptReader, node: Node) -> str:
    text = reader.source[node.start_byte : min(node.end_byte, node.start_byte + 160)].decode(errors="ignore")
    return next((line for line in text.split("\n") if not line.lstrip().startswith("@")), text).rstrip(" ,=([")


def _unhide(reader: ScriptReader, node: Node, name: str) -> None:
    if reader.local(name, node.start_byte) and (block := node.parent):
        reader.declare(name, name, block.start_byte, block.end_byte)


def _generics(reader: ScriptReader, node: Node) -> None:
    """A type's parameter stands for what it extends."""
    for each in items(node.child_by_field_name("type_parameters")):
        bound = typed(reader, next(iter(items(each.child_by_field_name("constraint"))), None))
        value = bound.removesuffix(".()") if bound.endswith(".()") else OPAQUE
        reader.declare(reader.text(each.child_by_field_name("name")), value, node.start_byte, node.end_byte)


def _enter(reader: ScriptReader, function: Node, this: str) -> None:
    _generics(reader, function)
    start, end = function.start_byte, function.end_byte
    reader.declare(RETURNED, OPAQUE, start, end)
    if this:
        reader.declare("this", this, start, end)
    lone = function.child_by_field_name("parameter")
    for number, each in enumerate([lone] if lone else items(function.child_by_field_name("parameters"))):
        declared = each.child_by_field_name("type")
        value = typed(reader, declared) if declared else OPAQUE if number else _visited(reader, function)
        for name, part in names_in(reader, each.child_by_field_name("pattern") or each, value):
            reader.declare(name, part, start, end, is_fixed=declared is not None)


def _visited(reader: ScriptReader, function: Node) -> str:
    """What `things.map(thing => …)` hands to its callback."""
    call = (listed := function.parent) and listed.type == "arguments" and listed.parent
    callee = call.child_by_field_name("function") if call else None
    if callee and callee.type == "member_expression" and reader.text(callee.child_by_field_name("property")) in _VISITS:
        return f"{reader.chain(callee.child_by_field_name('object'))}.{ITEM}"
    return OPAQUE
