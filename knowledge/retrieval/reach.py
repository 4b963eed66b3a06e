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
    through: str | None = None  # the overridden method that this step, or one before it, names


def callers_of(graph: Graph, symbols: Sequence[Symbol], depth: int = 1) -> list[Link]:
    return _walk(symbols, depth, graph.edges.callers, lambda edge: edge.caller)


def callers_through_bases(graph: Graph, symbols: Sequence[Symbol], depth: int, direct: list[Link]) -> list[Link]:
    """Those that reach them only by way of a method that is overridden. `direct` is what `callers_of` gave."""
    edges = graph.edges
    near = (*symbols, *(each.symbol for each in direct if each.symbol and each.depth < depth))
    if not any(map(edges.callers_through_bases, near)):
        return []
    found = _walk(symbols, depth, lambda one: edges.callers(one) + edges.callers_through_bases(one), lambda e: e.caller)
    known = {(each.path, each.symbol) for each in direct}
    return [each for each in found if each.through and (each.path, each.symbol) not in known]


def callees_of(graph: Graph, symbols: Sequence[Symbol], depth: int = 1, with_members: bool = True) -> list[Link]:
    """A type that is asked about calls what its members call outside it."""
    types = {each[:2] for each in symbols if with_members and each.definition.kind in TYPES}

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
    frontier: list[tuple[Symbol, Link | None]] = [(each, None) for each in start]
    for depth in range(1, deepest + 1):
        level = [link for near, before in frontier for link in links_of(near, edges(near), far, before)]
        level.sort(key=lambda link: (link.is_guess, role_of((link.symbol or link).path), link.path, link.lines))
        frontier = []
        for link in level:
            key = link.symbol[:2] if link.symbol else (link.path, -1)
            found += [link] if depth == 1 or key not in seen else []
            frontier += [(link.symbol, link)] if link.symbol and key not in seen else []
            seen.add(key)
        if not frontier:
            break
    return found


def links_of(
    near: Symbol, edges: list[Edge], far: Callable[[Edge], Symbol | None], before: Link | None = None
) -> list[Link]:
    """`before` is the link that led to `near`."""
    groups: dict[tuple[str, int], list[Edge]] = {}
    for edge in edges:
        groups.setdefault(end[:2] if (end := far(edge)) else (edge.path, -1), []).append(edge)
    depth, doubt, through = (before.depth + 1, before.is_guess, before.through) if before else (1, False, None)
    links: list[Link] = []
    for group in groups.values():
        first, lines = group[0], tuple(sorted({each.line for each in group}))
        is_guess, base = doubt or all(each.is_guess for each in group), first.via.qualified if first.via else through
        links.append(Link(far(first), near, depth, first.path, lines, is_guess, base))
    return links
