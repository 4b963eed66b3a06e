"""Which tests reach some code, and which callers a change puts at risk."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..domain.code import CALLABLES, FILE, TYPES, Edge, Symbol
from ..domain.code_changes import SymbolChange
from ..ports.syntax.catalog import language_of
from .graph import Graph
from .linking.rules import family_of
from .retrieval.roles import is_test

_MOST_FOLLOWED = 300  # symbols whose callers are looked up
_TEST_AFFIX = r"^tests?[_.-]|[._-](?:(?:unit)?tests?|spec|SUITE|t)$|(?<=[a-z0-9])(?:Tests?|Spec|IT)$"
_NAMED_BY_FOLDER = frozenset({"__init__", "index", "mod", "lib", "main"})
_GRAVITY = ("removed", "signature", "body")


class Cover(NamedTuple):
    path: str
    test: Symbol | None  # None: the file as a whole, or a test that has no name of its own
    line: int
    reaches: str  # a symbol's qualified name, or a path
    depth: int  # in calls; 0 if it only imports the file, or is named after it
    is_guess: bool


class Risk(NamedTuple):
    change: SymbolChange
    caller: Symbol | None  # None: the top level
    path: str
    line: int
    is_guess: bool
    via: Symbol | None  # the method that the call names, if it reaches the changed one as an override
    is_changed_too: bool


def is_a_test(symbol: Symbol) -> bool:
    """Also one beside the code that it tests, as in Rust's `mod tests`."""
    if symbol.path.endswith(".erl") and symbol.qualified.endswith(("_test", "_test_")):  # EUnit's
        return True
    return is_test(symbol.path) or symbol.qualified.startswith(("tests.", "test."))


def reaching(graph: Graph, symbol: Symbol) -> list[Edge]:
    """The calls that name it, and those of a method that it overrides."""
    return [*graph.edges.callers(symbol), *graph.edges.callers_through_bases(symbol)]


def tests_of(
    graph: Graph,
    symbols: Sequence[Symbol],
    deepest: int = 3,
    is_late: Callable[[], bool] = lambda: False,
    most: int = _MOST_FOLLOWED,
    calls_of: Callable[[Graph, Symbol], list[Edge]] = reaching,
) -> list[Cover]:
    """The tests that call them, or call what does; the nearest first. A type is reached by its members too."""
    found: dict[tuple[str, int], Cover] = {}
    frontier = [(each, symbol.qualified, False) for symbol in symbols for each in _with_members(graph, symbol)]
    seen = {each[:2] for each, _, _ in frontier}
    left = max(most, len(frontier))
    for depth in range(1, deepest + 1):
        level, frontier = frontier[:left], list[tuple[Symbol, str, bool]]()
        left -= len(level)
        for symbol, origin, doubt in level:
            for edge in () if is_late() else calls_of(graph, symbol):
                caller, is_guess = edge.caller and _outermost(graph, edge.caller), doubt or edge.is_guess
                if is_a_test(caller) if caller else is_test(edge.path):
                    key = (edge.path, caller.number if caller else FILE)
                    if key not in found or (found[key].is_guess and not is_guess):
                        line = caller.definition.line if caller else edge.line
                        found[key] = Cover(edge.path, caller, line, origin, depth, is_guess)
                if caller and caller[:2] not in seen and not caller.definition.name.lower().startswith("test"):
                    seen.add(caller[:2])  # a test's helper leads on to its tests
                    frontier.append((caller, origin, is_guess))
    return sorted(found.values(), key=lambda each: (each.is_guess, each.depth, each.path, each.line))


def tests_of_files(graph: Graph, paths: Iterable[str]) -> list[Cover]:
    """The test files that import them; and, as a guess, those that are only named after them."""
    by_subject: dict[str, list[str]] = {}
    for path in graph.files:
        if language_of(path) and is_test(path):
            by_subject.setdefault(re.sub(_TEST_AFFIX, "", _stem(path)).lower(), []).append(path)
    found: dict[str, tuple[bool, Cover]] = {}
    for path in paths:
        if path not in graph.files or not language_of(path) or is_test(path):
            continue
        folder, stem = path.rpartition("/")[0].rpartition("/")[2], _stem(path)
        named = by_subject.get((folder if stem in _NAMED_BY_FOLDER else stem).lower(), [])
        named = [each for each in named if family_of(each) == family_of(path)]
        words = (stem, folder) if stem in _NAMED_BY_FOLDER else (stem,)
        likely = {each for word in words for each in graph.mentioning("imports", word) if is_test(each)}
        for test in sorted({*named, *likely}):
            imports = path in graph.edges.imported_by(test)
            if (imports or test in named) and (test not in found or (imports and found[test][1].is_guess)):
                found[test] = test not in named, Cover(test, None, 0, path, 0, not imports)
    return [cover for _, cover in sorted(found.values(), key=lambda each: (each[0], each[1].is_guess, each[1].path))]


def at_risk(graph: Graph, changes: Sequence[SymbolChange], is_late: Callable[[], bool] = lambda: False) -> list[Risk]:
    """`graph` has the changes. First come the calls of what is gone, then those that a new signature may break."""
    changed = {(each.symbol.path, each.symbol.qualified) for each in changes}
    found: dict[tuple[str, str, str, int], Risk] = {}
    for change in sorted((each for each in changes if each.how in _GRAVITY), key=lambda each: _GRAVITY.index(each.how)):
        if is_late():
            break
        for caller, path, line, is_guess, via in (_orphans if change.how == "removed" else _calls)(
            graph, change.symbol
        ):
            own = caller.qualified if caller else ""
            if (path, own) != (change.symbol.path, change.symbol.qualified):
                key = (change.symbol.path, change.symbol.qualified, path, caller.number if caller else FILE)
                found.setdefault(key, Risk(change, caller, path, line, is_guess, via, (path, own) in changed))

    def order(risk: Risk) -> tuple[object, ...]:
        how = _GRAVITY.index(risk.change.how)
        return how == 2, risk.is_changed_too, how, risk.is_guess, is_test(risk.path), risk.path, risk.line

    return sorted(found.values(), key=order)


def in_graph(graph: Graph, symbol: Symbol) -> Symbol | None:
    """The graph's own, for one that was read from the file directly."""
    known = graph.symbols(symbol.path) if symbol.path in graph.files else []
    same = [each for each in known if each.qualified == symbol.qualified]
    return next((each for each in same if each.definition.signature == symbol.definition.signature), None) or next(
        iter(same), None
    )


_Site = tuple[Symbol | None, str, int, bool, Symbol | None]


def _calls(graph: Graph, symbol: Symbol) -> Iterator[_Site]:
    for edge in reaching(graph, own) if (own := in_graph(graph, symbol)) else ():
        yield edge.caller, edge.path, edge.line, edge.is_guess, edge.via


def _orphans(graph: Graph, gone: Symbol) -> Iterator[_Site]:
    """Calls by its name that now lead nowhere. They are sure only where the name is imported, or was in scope."""
    name, is_free = gone.definition.name, gone.qualified == gone.definition.name
    if in_graph(graph, gone):  # an overload is left
        yield from _calls(graph, gone)
        return
    for path in graph.mentioning("calls", name):
        if family_of(path) != family_of(gone.path):
            continue
        imports = graph.outline(path).imports
        names_its_file = any(_stem(gone.path) in re.split(r"\W+", f"{each.module} {each.name}") for each in imports)
        is_near = path.rpartition("/")[0] == gone.path.rpartition("/")[0]
        if not (is_near or names_its_file or gone.path in graph.edges.imported_by(path)):
            continue
        linked = {edge.line for edge in graph.edges.of_file(path) if edge.callee.definition.name == name}
        is_sure = is_free and (path == gone.path or (names_its_file and any(each.name == name for each in imports)))
        for call in graph.calls(path):
            if call.name == name and call.line not in linked:
                caller = graph.symbols(path)[call.scope] if call.scope != FILE else None
                yield caller, path, call.line, not (is_sure and call.callee == name), None


def _with_members(graph: Graph, symbol: Symbol) -> list[Symbol]:
    inside = graph.symbols(symbol.path) if symbol.definition.kind in TYPES else []
    members = (each for each in inside if each.qualified == f"{symbol.qualified}.{each.definition.name}")
    return [symbol, *(each for each in members if each.definition.kind in CALLABLES)]


def _outermost(graph: Graph, symbol: Symbol) -> Symbol:
    """A function inside a function runs as a part of that one, unless it is a test with a title: `it("adds")`."""
    symbols = graph.symbols(symbol.path)
    while (scope := symbol.definition.scope) != FILE and symbols[scope].definition.kind in CALLABLES:
        if symbol.definition.name.endswith('")'):
            break
        symbol = symbols[scope]
    return symbol


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]
