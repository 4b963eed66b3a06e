"""Which definitions differ between two versions of a file."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from .code import FILE, Symbol


class Version(NamedTuple):
    symbols: Sequence[Symbol] = ()
    text: str = ""


class SymbolChange(NamedTuple):
    how: Literal["added", "removed", "signature", "body"]
    symbol: Symbol  # as it is now; as it was, if it is removed
    before: Symbol | None


def changed_symbols(old: Version, new: Version) -> list[SymbolChange]:
    """Layout is no change, and a type's body does not change with that of a member."""
    before, after = _by_name(old), _by_name(new)
    found: list[SymbolChange] = []
    for name in after | before:
        gone, come = list(before.get(name, ())), list[tuple[Symbol, str]]()
        for symbol, body in after.get(name, ()):
            # Overloads share a name: each is first paired with one of the same signature.
            twins = [each for each in gone if _shape(each[0]) == _shape(symbol)]
            if twin := next((each for each in twins if each[1] == body), twins[0] if twins else None):
                gone.remove(twin)
                found += [SymbolChange("body", symbol, twin[0])] * (twin[1] != body)
            else:
                come.append((symbol, body))
        found += [SymbolChange("signature", now[0], was[0]) for now, was in zip(come, gone, strict=False)]
        found += [SymbolChange("added", symbol, None) for symbol, _ in come[len(gone) :]]
        found += [SymbolChange("removed", symbol, symbol) for symbol, _ in gone[len(come) :]]
    return found


def _shape(symbol: Symbol) -> str:
    return "".join(symbol.definition.signature.split()).replace(",)", ")")


def _by_name(version: Version) -> dict[str, list[tuple[Symbol, str]]]:
    """Each with its own text, less its members' and all spacing."""
    lines = version.text.split("\n")
    inner: dict[int, set[int]] = {}
    for each in (symbol.definition for symbol in version.symbols if symbol.definition.scope != FILE):
        if each.line > version.symbols[each.scope].definition.line:
            inner.setdefault(each.scope, set()).update(range(each.line, each.end + 1))
    found: dict[str, list[tuple[Symbol, str]]] = {}
    for symbol in version.symbols:
        held, first = inner.get(symbol.number, set()), symbol.definition.line
        own = (
            line for number, line in enumerate(lines[first - 1 : symbol.definition.end], first) if number not in held
        )
        found.setdefault(symbol.qualified, []).append((symbol, "".join("".join(own).split())))
    return found
