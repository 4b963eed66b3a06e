"""What calls some symbols, and what they call, to any depth."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...domain.code import TYPES, Edge, Symbol
from ..graph import Graph
from .roles import role_of


class Link(NamedTuple):
    """All the calls from one symbol to another."""

    symbol: Symbol | None  # the far end. None: the top level of the file at `path`
    via: Symbol  # the near end
    depth: int
    path: str  # where the calls are
    lines: tuple[int, ...]
    is_guess: bool  # this step, or one before it, rests on a name alone


def callers_of(graph: Graph, symbols: Sequence[Symbol], depth: int = 1) -> list[Link]:
    return _walk(symbols, depth, graph.edges.callers, lambda edge: edge.caller)


def callees_of(graph: Graph, symbols: Sequence[Symbol], depth: int = 1) -> list[Link]:
    """A type that is asked about calls what its members call outside it."""
    types = {each[:2] for each in symbols if each.definition.kind in TYPES}

    def edges(symbol: Symbol) -> list[Edge]:
        if symbol[:2] not in types:
            return graph.edges.callees(symbol)
        inside = {symbol.number: symbol}
        for each in graph.symbols(symbol.path):
            if each.definition.scope in inside or each.definition.owner == symbol.definition.name:
                inside[each.number] = each
        found = (edge for each in inside.values() for edge in graph.edges.callees(each))
        return [edge for edge in found if edge.callee.path != symbol.path or edge.callee.number not in inside]

    return _walk(symbols, depth, edges, lambda edge: edge.callee)


def _walk(
    start: Sequence[Symbol], deepest: int, edges: Callable[[Symbol], list[Edge]], far: Callable[[Edge], Symbol | None]
) -> list[Link]:
    """The nearest first. Past the first step each symbol comes once."""
    found: list[Link] = []
    seen = {each[:2] for each in start}
    frontier = [(each, False) for each in start]
    for depth in range(1, deepest + 1):
        level = [link for near, doubt in frontier for link in _links(near, depth, doubt, edges(near), far)]
        level.sort(key=lambda link: (link.is_guess, role_of((link.symbol or link).path), link.path, link.lines))
        frontier = []
        for link in level:
            key = link.symbol[:2] if link.symbol else (link.path, -1)
            found += [link] if depth == 1 or key not in seen else []
            frontier += [(link.symbol, link.is_guess)] if link.symbol and key not in seen else []
            seen.add(key)
        if not frontier:
            break
    return found


def _links(
    near: Symbol, depth: int, doubt: bool, edges: list[Edge], far: Callable[[Edge], Symbol | None]
) -> list[Link]:
    groups: dict[tuple[str, int], list[Edge]] = {}
    for edge in edges:
        groups.setdefault(end[:2] if (end := far(edge)) else (edge.path, -1), []).append(edge)
    links: list[Link] = []
    for group in groups.values():
        lines, is_guess = sorted({each.line for each in group}), doubt or all(each.is_guess for each in group)
        links.append(Link(far(group[0]), near, depth, group[0].path, tuple(lines), is_guess))
    return links
