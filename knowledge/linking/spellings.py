"""The names by which a definition can be called: its own, its aliases, and for a constructor those of its heirs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...domain.code import CALLABLES, FILE, KEY, OWN_TYPE, TYPES, Symbol, last_step, renamings

if TYPE_CHECKING:
    from ..graph import Graph
    from .edges import Edges

Spelling = tuple[str, str]  # a name, and the one file in which it holds; or "" for all


class Spellings:
    def __init__(self, graph: "Graph", edges: "Edges") -> None:
        self._graph, self._edges, self._linker = graph, edges, edges.linker
        self._known: dict[Symbol, set[Spelling]] = {}

    def allows(self, symbol: Symbol, path: str, name: str) -> bool:
        """An edge is reported only if the search for callers would come upon it."""
        return name == symbol.definition.name or not self.of(symbol).isdisjoint(((name, ""), (name, path)))

    def of(self, symbol: Symbol) -> set[Spelling]:
        if symbol not in self._known:
            found = [
                (name, "") for name in (symbol.definition.name, *self._linker.rules(symbol.path).spellings(symbol))
            ]
            if symbol.definition.kind == "component" and (default := self._linker.rules(symbol.path).default_export):
                found.append((default, symbol.path))
            for name, where in found:
                found += set(self._aliases(symbol, name, where)).difference(found)
            self._known[symbol] = {*found, *[(OWN_TYPE, symbol.path)] * (symbol.definition.kind in TYPES)}
        return self._known[symbol]

    def _aliases(self, symbol: Symbol, name: str, where: str) -> Iterator[Spelling]:
        graph, default = self._graph, self._linker.rules(symbol.path).default_export
        if name == default:
            paths = self._edges.importers_of(where or symbol.path)
        else:
            paths = [where] if where else graph.renaming(name)
        for path in paths:
            outline = graph.outline(path)
            if name == default and any(each.name == each.alias == default for each in outline.imports):
                yield from [(default, path)] * self._means(path, FILE, default, symbol)
            for old, new, scope in renamings(outline, default):
                if old == name and self._means(path, scope, new, symbol):
                    is_local = scope != FILE and "." not in new and outline.definitions[scope].kind in CALLABLES
                    is_local = is_local and not new.startswith(KEY)
                    yield last_step(new).removeprefix(KEY), path if is_local or new == default else ""

    def _means(self, path: str, scope: int, chain: str, symbol: Symbol) -> bool:
        found = self._edges.target(self._linker.value(path, scope, chain))
        return isinstance(found, Symbol) and found.definition.name == symbol.definition.name

    def parents(self, kind: Symbol) -> list[Symbol]:
        bases = ((chain, base) for chain, base in self._linker.types.bases(kind) if isinstance(base, Symbol))
        return [base for chain, base in bases if self.allows(base, kind.path, last_step(chain))]

    def children(self, kind: Symbol) -> list[Symbol]:
        names = {name for name, _ in self.of(kind)}
        paths = sorted({path for name in names for path in self._graph.extending(name)})
        types = (
            self._linker.rules(path).whole(each)
            for path in paths
            for each in self._graph.symbols(path)
            if each.definition.bases and not names.isdisjoint(map(last_step, each.definition.bases))
        )
        return [each for each in types if kind in self.parents(each)]
