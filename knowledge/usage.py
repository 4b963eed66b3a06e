"""What calls what in a whole view, in counts. Only sure calls from source count: neither guesses nor tests."""

from collections.abc import Iterable

from ..domain.code import TYPES, Symbol
from ..ports.syntax.catalog import language_of
from .graph import Graph
from .retrieval.roles import SOURCE, role_of

Key = tuple[str, int]  # a symbol's path and number
# For each symbol that has either: how many symbols it calls, and how many other files call it.
Usage = dict[Key, tuple[int, int]]


def source_files(graph: Graph) -> list[str]:
    return sorted(path for path in graph.files if language_of(path) and role_of(path) == SOURCE)


def usage_of(graph: Graph, paths: Iterable[str]) -> Usage:
    """By the calls in these files. It links every one, which takes seconds in a large project."""
    callees, files = dict[Key, set[Key]](), dict[Key, set[str]]()
    for path in paths:
        for edge in (each for each in graph.edges.of_file(path) if not each.is_guess):
            if edge.caller:
                callees.setdefault(edge.caller[:2], set()).add(edge.callee[:2])
            if edge.callee.path != path:
                files.setdefault(edge.callee[:2], set()).add(path)
    return {key: (len(callees.get(key, ())), len(files.get(key, ()))) for key in (*callees, *files)}


def extent_of(graph: Graph, symbol: Symbol) -> int:
    """In lines. A type's are less those of its members, which count for themselves."""
    own = symbol.definition
    inner = graph.definitions(symbol.path) if own.kind in TYPES else ()
    return max(1, own.end - own.line + 1 - sum(x.end - x.line + 1 for x in inner if x.scope == symbol.number))
