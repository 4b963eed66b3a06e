"""What the readers of languages with declared types and overloads share."""

import re
from collections.abc import Callable, Iterable, Sequence

from tree_sitter import Node

from ...domain.code import CALL, EACH, FILE, FOREIGN, ITEM, OPAQUE, TYPE, TYPES, Call, last_step, type_variable
from .declarations import field
from .reader import Link, Reader, fixed
from .written_types import instance_of, name_of, value_of

TEXT, LETTER, TRUTH = (fixed(instance_of(each)) for each in ("String", "char", "boolean"))
BLOCK = fixed(FOREIGN)
_MOST_VALUES, _LONGEST_ALIAS = 8, 200
# The methods of collections that hand each item to a block, in lower case.
_WALKING = """all allmatch allsatisfy any anyasync anymatch associateby compactmap count filter filternot find first
firstordefault firstordefaultasync firstornull flatmap foreach groupby ifpresent map mapnotnull maptoint none nonematch
oneach orderby orderbydescending peek removeif select selectmany single singleordefault singleordefaultasync sortedby
sum sumof where"""
_WALKS = frozenset(_WALKING.split())


def declared(reader: Reader, written: Node | None) -> str:
    """The chain of a value with this type."""
    return value_of(reader.text(written))


def held(reader: Reader, written: Node | None, value: Node | None) -> str:
    """What a variable holds: by its declared type, or else by its first value."""
    return reader.chain(value) if (found := declared(reader, written)) == OPAQUE else found


def type_name(reader: Reader, written: Node | None) -> str:
    return name_of(reader.text(written))


def type_names(reader: Reader, nodes: Iterable[Node | None]) -> tuple[str, ...]:
    return tuple(filter(None, (type_name(reader, each) for each in nodes)))


def bind(reader: Reader, name: str, value: str = OPAQUE) -> None:
    """A variable that only copies an outer one of its name leaves that in sight."""
    if name and name != value:
        reader.bind(name, value)


def bind_each(reader: Reader, name: str, written: Node | None, collection: Node | None) -> None:
    """A loop's variable."""
    found = declared(reader, written)
    bind(reader, name, f"{reader.chain(collection)}.{EACH}" if found == OPAQUE else found)


def bind_type(reader: Reader, name: Node | None, bound: Node | None = None) -> None:
    """A type parameter hides any type of its name, and has the members of its bound."""
    reader.bind(type_variable(reader.text(name)), declared(reader, bound))


def handed(callee: str) -> str:
    """What a block's only parameter is, when the block is given to this method."""
    receiver, _, method = callee.rpartition(".")
    return f"{receiver}.{EACH}" if receiver and method.lower() in _WALKS else OPAQUE


def enter(reader: Reader, block: Node, chains: dict[str, str]) -> None:
    reader.alias(block, {name: OPAQUE if len(each) > _LONGEST_ALIAS else each for name, each in chains.items()})


def enter_with(reader: Reader, block: Node, names: Sequence[str], callee: str) -> None:
    """A lambda, whose parameters have no types written."""
    enter(reader, block, dict.fromkeys(names, handed(callee) if len(names) == 1 else OPAQUE))


def trailing(reader: Reader, node: Node, callee: Node | None, blocks: int) -> list[None]:
    """`f(a) { }` may be read as two calls. The outer is met first, and passes its blocks on to the inner."""
    if callee and callee.type == node.type:
        reader.alias(callee, {CALL: f"{callee.id} {blocks}"})
    inner, _, passed = reader.aliases.get(CALL, "").partition(" ")
    return [None] * (blocks + (int(passed) if inner == str(node.id) else 0))


def call(
    reader: Reader, node: Node, callee: str, given: Sequence[Node | None] | None, labels: Sequence[str] = ()
) -> None:
    """`given` is None for a reference. An argument is None if it is a block, or may be out of its place."""
    if last_step(callee)[:1] in ("", "@", OPAQUE, FOREIGN, CALL[0]):
        return
    values = tuple(map(reader.chain, given[:_MOST_VALUES])) if given else ()
    values = values if set(values) != {OPAQUE} else ()
    count = -1 if given is None else len(given)
    reader.calls.append(Call(callee, reader.scope, node.start_point[0] + 1, count, tuple(labels), values))


def construct(
    reader: Reader, node: Node, name: str, given: Sequence[Node | None] | None, labels: Sequence[str] = ()
) -> None:
    call(reader, node, f"{TYPE}.{name}", given, labels)


def delegate(
    reader: Reader, node: Node, is_to_base: bool, given: Sequence[Node | None], labels: Sequence[str] = ()
) -> None:
    """A constructor calls another of its own type, or one of its base."""
    scope = reader.scope
    while scope != FILE and reader.definitions[scope].kind not in TYPES:
        scope = reader.definitions[scope].scope
    if scope != FILE:
        own = reader.definitions[scope]
        construct(reader, node, next(iter(own.bases), "") if is_to_base else own.name, given, labels)


def blanked(pattern: re.Pattern[bytes], source: bytes) -> bytes:
    """Without the last group of each match, which the grammar cannot read. Every position stays as it was."""

    def blank(found: re.Match[bytes]) -> bytes:
        start, end = (at - found.start() for at in found.span(found.lastindex or 0))
        return found[0][:start] + re.sub(rb"[^\n]", b" ", found[0][start:end]) + found[0][end:]

    return pattern.sub(blank, source)


def typed(name: str) -> Link:
    """For a cast or a construction, whose type is in this field."""
    return lambda reader, node: (None, declared(reader, field(node, name)))


def typed_last(reader: Reader, node: Node) -> tuple[None, str]:
    return None, declared(reader, node.named_children[-1] if node.named_child_count else None)


def indexed(holder: Callable[[Node], Node | None]) -> Link:
    return lambda _, node: (holder(node), ITEM)


def number(reader: Reader, node: Node) -> tuple[None, str]:
    text = reader.text(node).lower()
    name = "long" if text.endswith("l") else "double" if re.fullmatch(r"\d*\.\d+d?", text) else "number"
    return None, instance_of("int" if text.isdigit() else name)


def summed(_: Reader, node: Node) -> tuple[None, str]:
    """A sum with a text is a text."""
    operands = (node.children[0], node.children[-1]) if node.child_count == 3 else ()
    is_text = any(each.type == "string_literal" for each in operands) and node.children[1].type == "+"
    return None, instance_of("String") if is_text else OPAQUE
