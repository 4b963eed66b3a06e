"""Symbols, calls and changes as the entries of a briefing. Their text is safe to print."""

import re
from collections.abc import Iterable
from itertools import chain, zip_longest

from ...domain.briefings import Entry
from ...domain.code import CALLABLES, FILE, TYPES, Symbol
from ...domain.code_changes import SymbolChange
from ...domain.text import one_line, printable
from .. import covering
from ..graph import Graph
from ..retrieval.roles import is_test, role_of

_SOURCE_LINES = 60
_NEWS = ("removed", "signature", "added", "body")


def of_change(change: SymbolChange, whose: str = "") -> Entry:
    symbol, was = change.symbol, change.before.definition.signature if change.before else ""
    line = 0 if whose or change.how == "removed" else symbol.definition.line  # later work moves another's lines
    return of_symbol(symbol, line, of=whose, how=change.how, detail=_tidy(was) * (change.how == "signature"))


def telling(changes: Iterable[SymbolChange]) -> list[SymbolChange]:
    """What others can use comes first, and tests last."""

    def order(change: SymbolChange) -> tuple[object, ...]:
        return covering.is_a_test(change.symbol), change.symbol.definition.is_private, _NEWS.index(change.how)

    return sorted(changes, key=order)


def in_turns(lists: Iterable[list[Entry]]) -> list[Entry]:
    """So that a budget cuts the end of each, and not the whole of the last."""
    return [each for each in chain.from_iterable(zip_longest(*lists)) if each]


def of_symbol(
    symbol: Symbol, line: int | None = None, of: str = "", how: str = "", detail: str = "", is_guess: bool = False
) -> Entry:
    own = symbol.definition
    name, path, signature = one_line(symbol.qualified), one_line(symbol.path), _tidy(own.signature or own.name)
    return Entry(name, path, own.line if line is None else line, signature, of, how, detail, is_guess)


def key_of(symbol: Symbol) -> str:
    """By which a caller, a callee or a source names its symbol."""
    return f"{one_line(symbol.path)}:{symbol.definition.line}"


def described(symbol: Symbol) -> Entry:
    return of_symbol(symbol, detail=one_line(symbol.definition.doc.strip().partition("\n")[0], 120))


def _caller(
    symbol: Symbol | None, path: str, line: int, is_guess: bool, of: str, how: str = "", detail: str = ""
) -> Entry:
    return Entry(one_line(symbol.qualified) if symbol else "", one_line(path), line, "", of, how, detail, is_guess)


def callers(graph: Graph, symbol: Symbol) -> list[Entry]:
    """Each once. Tests have a layer of their own."""
    edges = (each for each in covering.reaching(graph, symbol) if not is_test(each.path))
    found: dict[tuple[str, Symbol | None], Entry] = {}
    for edge in sorted(edges, key=lambda each: (each.is_guess, bool(each.via), role_of(each.path))):
        entry = _caller(edge.caller, edge.path, edge.line, edge.is_guess, key_of(symbol), detail=_via(edge.via))
        found.setdefault((edge.path, edge.caller), entry)
    return list(found.values())


def _via(base: Symbol | None) -> str:
    return f"; through {one_line(base.qualified)}" if base else ""


def of_risk(risk: covering.Risk) -> Entry:
    of, detail = one_line(risk.change.symbol.qualified), _via(risk.via) + "; it was edited too" * risk.is_changed_too
    return _caller(risk.caller, risk.path, risk.line, risk.is_guess, of, risk.change.how, detail)


def source(graph: Graph, symbol: Symbol) -> Entry:
    """A long type is given by its members' signatures, and a long function by its beginning."""
    own = symbol.definition
    lines = graph.source(symbol.path).split("\n")[own.line - 1 : own.end]
    if len(lines) > _SOURCE_LINES and own.kind in TYPES:
        members = (each.definition for each in graph.symbols(symbol.path) if each.definition.scope == symbol.number)
        lines = [own.signature, *(f"    {each.signature or each.name}  # line {each.line}" for each in members)]
    indent = len(lines[0]) - len(lines[0].lstrip()) if lines else 0
    shown = [printable(line.removeprefix(lines[0][:indent])[:200]) for line in lines[:_SOURCE_LINES]]
    rest = [f"… and {len(lines) - _SOURCE_LINES} more lines"] * (len(lines) > _SOURCE_LINES)
    return of_symbol(symbol, of=key_of(symbol), detail="\n".join([*shown, *rest]))


def outline(graph: Graph, path: str) -> list[Symbol]:
    symbols = graph.symbols(path)
    return [
        each for each in symbols if each.definition.scope == FILE or not is_callable(symbols[each.definition.scope])
    ]


def is_callable(symbol: Symbol) -> bool:
    return symbol.definition.kind in CALLABLES


def is_main(symbol: Symbol) -> bool:
    return is_callable(symbol) or symbol.definition.kind in TYPES


def _tidy(signature: str) -> str:
    """Less what is left of its line breaks."""
    return one_line(re.sub(r"(?<=\() |,? (?=\))", "", signature))
