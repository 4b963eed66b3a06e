"""Rust. An `impl` block is no scope: its members name their owner, and one for a trait is a part of its type."""

from collections.abc import Callable
from typing import Any

from tree_sitter import Node

from ....domain.code import CALL, EVERYTHING, EXPORTED, FILE, KEY, MACRO, MODULE, OPAQUE, SELF, Facts
from ..blocks import BlockReader, instance
from ..declarations import child, field, items
from ..reader import Syntax, packed
from ..remarks import plain
from ..routes import rust as routes
from . import rust_calls as calls
from .rust_values import LINKS, chain_of, from_the_file, path_of, typed

_KINDS = {
    "struct_item": "struct",
    "union_item": "struct",
    "enum_item": "enum",
    "trait_item": "trait",
    "type_item": "type",
    "const_item": "constant",
    "static_item": "variable",
}


def _attributes(node: Node) -> list[Node]:
    """The first is last."""
    found: list[Node] = []
    before = node.prev_named_sibling
    while before and (before.type == "attribute_item" or before.is_extra):
        found += [] if before.is_extra else [before]
        before = before.prev_named_sibling
    return found


def _define(reader: BlockReader, node: Node, name: str, kind: str, body: Node | None, **more: Any) -> bool:
    if not name:  # the parser made it up, to get past an error
        return False
    block, attributes = node.parent and node.parent.parent, _attributes(node)
    block = block if block and block.type in ("impl_item", "trait_item") else None
    is_public = bool(child(node, "visibility_modifier") or field(block, "trait") or field(block, "name"))
    if block and block.type == "impl_item":
        more["owner"] = _owner(reader, block)
    if is_public and reader.scope == FILE and not block:
        reader.bind(EXPORTED, f"{name}.{OPAQUE}")
    reader.define(node, name, kind, body, attributes[-1] if attributes else None, is_private=not is_public, **more)
    routes.attributed(reader, attributes)
    return True


def _owner(reader: BlockReader, block: Node) -> str:
    kind = field(block, "type")
    while inner := kind and kind.type in ("reference_type", "dynamic_type") and items(kind):
        kind = inner[-1]
    return "".join(path_of(reader, kind)[-1:]) or OPAQUE


def _generics(reader: BlockReader, node: Node) -> None:
    """A type's parameter stands for its first bound."""
    bounds = {
        reader.text(field(each, "left")): field(each, "bounds") for each in items(child(node, "where_clause"))[::-1]
    }
    for each in items(field(node, "type_parameters")):
        name = reader.text(field(each, "name"))
        bound = typed(reader, field(each, "bounds") or bounds.get(name))
        value = bound.removesuffix(f".{CALL}") if bound.endswith(CALL) else OPAQUE
        reader.declare(name, value, node.start_byte, node.end_byte)


def _declare_self(reader: BlockReader, node: Node, kind: str) -> None:
    reader.declare("Self", kind, node.start_byte, node.end_byte)
    reader.declare("self", instance(kind), node.start_byte, node.end_byte)


def _function(reader: BlockReader, node: Node) -> None:
    _generics(reader, node)
    block, body = node.parent and node.parent.parent, field(node, "body")
    kind = "method" if block and block.type in ("impl_item", "trait_item") else "function"
    gives = typed(reader, field(node, "return_type"))
    _define(reader, node, reader.text(field(node, "name")), kind, body, gives=gives)
    calls.parameters(reader, node)


def _item(reader: BlockReader, node: Node) -> None:
    name, kind, body = reader.text(field(node, "name")), _KINDS[node.type], field(node, "body")
    _generics(reader, node)
    if kind in ("constant", "variable"):
        signature = reader.text(node)[:160].partition("\n")[0]
        _define(reader, node, name, kind, None, gives=typed(reader, field(node, "type")), signature=signature)
        return
    listed = (typed(reader, each) for each in (*items(field(node, "bounds")), field(node, "type")))
    bases = tuple(each.removesuffix(f".{CALL}") for each in listed if each.endswith(CALL))
    is_tuple = body and body.type == "ordered_field_declaration_list"
    if not _define(reader, node, name, kind, None if is_tuple else body, bases=bases) or kind == "type":
        return
    _declare_self(reader, node, name)
    fields = [(reader.text(field(each, "name")), field(each, "type")) for each in items(body) if kind == "struct"]
    for own, declared in enumerate(body.children_by_field_name("type")) if body and is_tuple else fields:
        if declared:
            reader.bind(f"{SELF}.{KEY}{own}", typed(reader, declared))


def _impl(reader: BlockReader, node: Node) -> None:
    _generics(reader, node)
    own = typed(reader, field(node, "type"))
    _declare_self(reader, node, own.removesuffix(f".{CALL}") if own.endswith(CALL) else OPAQUE)
    if names := path_of(reader, field(node, "trait")):
        bases = (chain_of(reader, names, node.start_byte),)
        trait = reader.text(field(node, "trait"))
        signature = f"impl {trait[trait.find(names[-1]) :]} for {reader.text(field(node, 'type'))}"
        reader.define(
            node, f"impl {names[-1]}", "type", None, owner=_owner(reader, node), bases=bases, signature=signature
        )
        reader.leave()


def _module(reader: BlockReader, node: Node) -> None:
    name = reader.text(field(node, "name"))
    if body := field(node, "body"):
        _define(reader, node, name, "namespace", body)
    else:
        reader.bring(node, "::".join(from_the_file(reader, ["self", name])), "", "")


def _macro(reader: BlockReader, node: Node) -> None:
    name = reader.text(field(node, "name"))
    _define(reader, node, name and name + MACRO, "macro", None, signature=f"macro_rules! {name}")


def _use(reader: BlockReader, node: Node) -> None:
    """Each name is bound to its path, which may lead through more than files. The import says which file it needs."""
    left: list[tuple[list[str], Node | None]] = [([], field(node, "argument"))]
    while left:
        above, tree = left.pop()
        if tree is None or len(above) > 12:
            continue
        if tree.type in ("use_list", "scoped_use_list"):
            above = [*above, *path_of(reader, field(tree, "path"))]
            left += [(above, each) for each in reversed(items(field(tree, "list") or tree))]
        elif tree.type == "use_wildcard":
            names = [*above, *path_of(reader, next(iter(items(tree)), None))]
            reader.bring(node, "::".join(from_the_file(reader, names)), EVERYTHING, "")
        else:
            is_renamed = tree.type == "use_as_clause"
            names = [*above, *path_of(reader, field(tree, "path") if is_renamed else tree)]
            _bring(reader, node, names, reader.text(field(tree, "alias")))


def _bring(reader: BlockReader, node: Node, names: list[str], alias: str) -> None:
    is_module = len(names) == 1 or names[-1:] in (["self"], ["super"])
    if not (names := names[:-1] if names[1:] and names[-1] == "self" else names):
        return
    *above, name = whole = from_the_file(reader, names)
    reader.bring(node, "::".join(above or whole), name * bool(above), "")
    if (alias := alias or names[-1]) != "_" and (above or alias != name):
        reader.bind(alias, chain_of(reader, names, -1) + MODULE * (is_module and name.islower()))
    if child(node, "visibility_modifier") and reader.scope == FILE:
        reader.bind(EXPORTED, f"{alias}.{OPAQUE}")


def _comment(reader: BlockReader, node: Node) -> None:
    if not field(node, "inner"):
        reader.comment(node)
    elif reader.scope == FILE:
        reader.purpose += f"{plain(reader.text(node))}\n"


_HANDLERS: dict[str, Callable[[Any, Node], None]] = {
    **dict.fromkeys(_KINDS, _item),
    **dict.fromkeys(("function_item", "function_signature_item"), _function),
    **dict.fromkeys(("line_comment", "block_comment"), _comment),
    **dict.fromkeys(("let_declaration", "let_condition"), calls.let),
    "impl_item": _impl,
    "mod_item": _module,
    "macro_definition": _macro,
    "use_declaration": _use,
    "call_expression": calls.call,
    "struct_expression": calls.construct,
    "macro_invocation": calls.macro,
    "closure_expression": calls.closure,
    "for_expression": calls.loop,
    "match_arm": calls.arm,
}
_SYNTAX = Syntax(packed("rust"), _HANDLERS, LINKS, comments=(), reader=BlockReader)


def read(source: bytes) -> Facts:
    return _SYNTAX.read(source)
