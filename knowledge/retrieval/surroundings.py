"""What lies around the symbols that answer a question: their callers, and where execution enters on its way to them."""

from collections.abc import Sequence
from typing import NamedTuple

from ...domain.code import Symbol
from ..graph import Graph
from .reach import Link, links_of
from .roles import is_test, role_of
from .terms import Term, is_among, parts_of

_FILES_READ = 6  # for one symbol's callers
_CLIMBS = 8  # symbols whose callers are looked up on the way to entry points

RouteRow = tuple[str, str, str, str, int, str, int]  # method, pattern, handler, its place; the handler's path, number


class Entry(NamedTuple):
    symbol: Symbol | None  # None: the top level of the file
    path: str
    line: int
    reason: str  # route, main, script, or public
    reaches: Symbol
    is_guess: bool


class Surroundings:
    def __init__(self, graph: Graph, files: Sequence[str]) -> None:
        """A common name is called from many files. Only some are read, `files` first."""
        self._graph, self._place = graph, {path: at for at, path in enumerate(files)}
        self._callers: dict[Symbol, list[Link]] = {}
        self._unread: dict[Symbol, list[str]] = {}
        self._routes = graph.cached("route rows", lambda: _route_rows(graph))

    def callers(self, symbol: Symbol) -> list[Link]:
        if symbol not in self._callers:

            def choose(paths: list[str]) -> list[str]:
                folder, last = symbol.path.rpartition("/")[0] + "/", len(self._place)
                paths.sort(key=lambda each: (self._place.get(each, last), not each.startswith(folder)))
                paths[: 20 * _FILES_READ] = sorted(paths[: 20 * _FILES_READ], key=role_of)
                paths.sort(key=symbol.path.__ne__)
                self._unread[symbol] = paths[_FILES_READ:]
                return paths[:_FILES_READ]

            found = links_of(symbol, self._graph.edges.callers(symbol, choose), lambda edge: edge.caller)
            self._callers[symbol] = sorted(found, key=lambda each: (each.is_guess, role_of(each.path)))
        return self._callers[symbol]

    def unread(self, symbols: Sequence[Symbol]) -> int:
        """How many other files may call them."""
        return len({path for each in symbols for path in self._unread.get(each, ())})

    def entries(self, symbols: Sequence[Symbol]) -> list[Entry]:
        """Climbs through the callers that are not tests, the nearest first."""
        handlers, found = {row[5:] for row in self._routes}, dict[tuple[str, int], Entry]()
        waiting = [(each, each, False) for each in symbols if not is_test(each.path)]
        seen, climbs = set(symbols), _CLIMBS
        for symbol, goal, doubt in waiting:
            own = symbol.definition
            reason = "route" if symbol[:2] in handlers else "main" if own.name in ("main", "Main") else ""
            if not reason and (symbol in self._callers or (climbs := climbs - 1) >= 0):
                above = [each for each in self.callers(symbol) if not is_test(each.path) and each.symbol != symbol]
                for link in above[:3]:
                    if link.symbol is None:
                        entry = Entry(None, link.path, link.lines[0], "script", goal, doubt or link.is_guess)
                        found.setdefault((link.path, -1), entry)
                    elif link.symbol not in seen:
                        seen.add(link.symbol)
                        waiting.append((link.symbol, goal, doubt or link.is_guess))
                is_top = not above and all(map(is_test, self._unread.get(symbol, ())))
                reason = "public" if is_top and symbol != goal and not own.is_private else ""
            if reason:
                found[symbol[:2]] = Entry(symbol, symbol.path, own.line, reason, goal, doubt)
        return sorted(found.values(), key=lambda each: (each.is_guess, each.reason == "public", role_of(each.path)))

    def routes(self, handlers: Sequence[Symbol], terms: Sequence[Term]) -> list[RouteRow]:
        """Those that these symbols handle, and then those whose pattern has a word of the question."""
        own = {each[:2] for each in handlers}

        def fit(row: RouteRow) -> int:
            shared = sum(term.root in row[1].lower() and is_among(term, parts_of(row[1])) for term in terms)
            return shared + len(terms) * (row[5:] in own) + (row[5:] in own)

        rows = [row for row in self._routes if fit(row) and (row[5:] in own or not is_test(row[3]))]
        return sorted(rows, key=lambda row: (role_of(row[3]), -fit(row)))


def _route_rows(graph: Graph) -> list[RouteRow]:
    from ..routes import routes_of

    return [
        (
            each.method,
            each.pattern,
            each.written,
            each.path,
            each.line,
            each.handler.path if each.handler else "",
            each.handler.number if each.handler else 0,
        )
        for each in routes_of(graph)
    ]
