"""Go."""

import re
from collections.abc import Callable
from typing import Any

from tree_sitter import Node

from ....domain.code import CALL, EVERYTHING, ITEM, LIST, OPAQUE, SELF, Facts, last_step
from ..blocks import BlockReader
from ..declarations import field, items
from ..reader import Syntax, packed
from ..routes import go as routes
from .go_values import LINKS, string, typed

_BUILTIN = frozenset({"len", "cap", "make", "new", "append", "panic", "string", "int", "int64", "byte", "float64"})
_KINDS = {"struct_type": "struct", "interface_type": "interface"}
_AROUND = ("var_spec_list", "var_declaration", "const_declaration", "statement_list", "for_clause")


def _package(reader: BlockReader, node: Node) -> None:
    reader.package = reader.text(next(iter(items(node)), None))
    if reader.comments and (last := reader.comments[-1]).line + last.text.count("\n") + 2 >= node.start_point[0]:
        reader.purpose = last.text if last.text.startswith(("Package ", "Command ")) else ""


def _import(reader: BlockReader, node: Node) -> None:
    module, alias = reader.text(field(node, "path"))[1:-1], reader.text(field(node, "name"))
    usual = re.sub(r"[/.]v\d+$", "", module).rpartition("/")[2].removeprefix("go-")
    reader.bring(node, module, EVERYTHING * (alias == "."), "" if alias in (".", "_") else alias or usual)


def _function(reader: BlockReader, node: Node) -> None:
    name, body = reader.text(field(node, "name")), field(node, "body")
    receiver = typed(reader, field(node, "receiver"))
    owner = receiver.removesuffix(f".{CALL}") if receiver != OPAQUE else ""
    _generics(reader, node)
    if not name or (node.type == "method_elem" and not reader.is_in_a_type):
        return
    reader.define(
        node,
        name,
        "function" if node.type == "function_declaration" else "method",
        body,
        owner=owner,
        gives=typed(reader, field(node, "result")),
        is_private=not name[0].isupper(),
        arity=(len(_parameters(reader, field(node, "parameters"))),) * 2,
    )
    _enter(reader, node)


def _literal(reader: BlockReader, node: Node) -> None:
    if later := reader.later.pop(node.id, None):
        later()
    _enter(reader, node)


def _enter(reader: BlockReader, node: Node) -> None:
    if body := field(node, "body"):
        for part in ("receiver", "parameters", "result"):
            for number, (name, value) in enumerate(_parameters(reader, field(node, part))):
                reader.declare(name, value, body.start_byte, body.end_byte, is_fixed=True)
                if part == "parameters" and node.type != "func_literal":
                    routes.parameter(reader, name, value, number, body)


def _parameters(reader: BlockReader, listed: Node | None) -> list[tuple[str, str]]:
    found: list[tuple[str, str]] = []
    for each in items(listed) if listed and listed.type == "parameter_list" else ():
        value = typed(reader, field(each, "type")) + f".{LIST}" * each.type.startswith("variadic")
        found += [(reader.text(name), value) for name in _names(each) or [None]]
    return found


def _names(node: Node) -> list[Node]:
    return [each for each in node.children_by_field_name("name") if each.is_named]


def _generics(reader: BlockReader, node: Node) -> None:
    """A type's parameter stands for its constraint."""
    for each in items(field(node, "type_parameters")):
        bound = typed(reader, field(each, "type")).removesuffix(f".{CALL}")
        for name in _names(each):
            reader.declare(reader.text(name), bound, node.start_byte, node.end_byte)


def _type(reader: BlockReader, node: Node) -> None:
    """What a type embeds is its base."""
    name, shape = reader.text(field(node, "name")), field(node, "type")
    if not name or not shape:
        return
    _generics(reader, node)
    kind, bases, fields = _KINDS.get(shape.type, "type"), list[str](), list[tuple[str, str]]()
    for each in items(next(iter(items(shape)), None)) if kind == "struct" else ():
        value, names = typed(reader, field(each, "type")), list(map(reader.text, _names(each)))
        bases += [value] * (not names)
        fields += [(own, value) for own in names or [last_step(value.removesuffix(f".{CALL}"))]]
    if kind == "interface":
        bases = [typed(reader, each) for each in items(shape) if each.type == "type_elem"]
    elif node.type == "type_alias":
        bases = [typed(reader, shape)]
    named = tuple(each.removesuffix(f".{CALL}") for each in bases if each.endswith(CALL))
    head = reader.source[node.start_byte : shape.start_byte].decode(errors="replace")
    signature = f"type {head}{reader.text(shape) if kind == 'type' else kind}"
    reader.define(node, name, kind, None, bases=named, signature=signature, is_private=not name[0].isupper())
    for own, value in fields:
        reader.bind(f"{SELF}.{own}", value)


def _spec(reader: BlockReader, node: Node) -> None:
    """`var` and `const`."""
    names, values, declared = _names(node), items(field(node, "value")), field(node, "type")
    if _block(node).type != "source_file":
        _declare(reader, node, names, values, typed(reader, declared) if declared else "")
        return
    word, kind = ("var", "variable") if node.type == "var_spec" else ("const", "constant")
    signature = f"{word} {reader.text(node)[:160].partition(chr(10))[0]}"
    for number, name in enumerate(map(reader.text, names)):
        value = values[number] if number < len(values) else None
        if (text := string(reader, value)) is not None:
            reader.strings[name] = text
        if name.strip("_"):
            gives = typed(reader, declared) if declared else reader.chain(value)
            reader.define(node, name, kind, None, gives=gives, signature=signature, is_private=not name[0].isupper())
            if number < len(names) - 1:
                reader.leave()


def _short(reader: BlockReader, node: Node) -> None:
    names, right = items(field(node, "left")), field(node, "right")
    values = items(right) if right and right.type == "expression_list" else [right] if right else []
    if any(each.type == ":=" for each in node.children):
        _declare(reader, node, names, values, "")
        return
    for number, name in enumerate(names):
        value = values[number] if number < len(values) else None
        if name.type == "identifier":
            reader.assign(name, reader.chain(value))
        routes.assignment(reader, name, value)


def _declare(reader: BlockReader, node: Node, names: list[Node], values: list[Node], declared: str) -> None:
    """Of a function's several results, only the first is followed. A variable's type never changes."""
    end = _block(node).end_byte
    for number, name in enumerate(map(reader.text, names)):
        value = values[number] if number < len(values) else None
        known = reader.local(name, node.start_byte)
        if not (known and known.end == end):
            local = reader.declare(name, declared or reader.chain(value), node.end_byte, end, is_fixed=True)
            routes.variable(reader, local, value)
        if (text := string(reader, value)) is not None:
            reader.strings[name] = text


def _block(node: Node) -> Node:
    while (parent := node.parent) and parent.type in _AROUND:
        node = parent
    return parent or node


def _range(reader: BlockReader, node: Node) -> None:
    values = (OPAQUE, f"{reader.chain(field(node, 'right'))}.{ITEM}")
    if node.parent and any(each.type == ":=" for each in node.children):
        for name, value in zip(items(field(node, "left")), values, strict=False):
            reader.declare(reader.text(name), value, node.end_byte, node.parent.end_byte, is_fixed=True)


def _case(reader: BlockReader, node: Node) -> None:
    """Of a switch on a value's type."""
    if (alias := field(node.parent, "alias")) and node.parent:
        kinds = [each for each in node.children_by_field_name("type") if each.is_named]
        value = typed(reader, kinds[0]) if len(kinds) == 1 else reader.chain(field(node.parent, "value"))
        reader.declare(reader.text(alias), value, node.start_byte, node.end_byte, is_fixed=True)


def _call(reader: BlockReader, node: Node) -> None:
    if callee := field(node, "function"):
        if (chain := reader.chain(callee)) not in _BUILTIN:
            reader.call(field(callee, "field") or node, chain)
        routes.call(reader, node, callee)


def _construct(reader: BlockReader, node: Node) -> None:
    """A literal, or what looks like a conversion: `Map[int](x)`."""
    if (kind := field(node, "type")) and kind.type in ("type_identifier", "qualified_type", "generic_type"):
        reader.call(node, reader.chain(kind))


_HANDLERS: dict[str, Callable[[Any, Node], None]] = {
    **dict.fromkeys(("function_declaration", "method_declaration", "method_elem"), _function),
    **dict.fromkeys(("type_spec", "type_alias"), _type),
    **dict.fromkeys(("var_spec", "const_spec"), _spec),
    **dict.fromkeys(("short_var_declaration", "assignment_statement", "receive_statement"), _short),
    **dict.fromkeys(("composite_literal", "type_conversion_expression"), _construct),
    **dict.fromkeys(("type_case", "default_case"), _case),
    "package_clause": _package,
    "import_spec": _import,
    "func_literal": _literal,
    "range_clause": _range,
    "call_expression": _call,
}
_SYNTAX = Syntax(packed("go"), _HANDLERS, LINKS, reader=BlockReader)


def read(source: bytes) -> Facts:
    return _SYNTAX.read(source)
