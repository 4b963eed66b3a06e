"""Who calls whom, and which file imports which."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...domain.code import FILE, OPAQUE, TYPES, Call, Edge, Symbol
from .linker import Linker
from .rules import family_of

if TYPE_CHECKING:
    from ..graph import Graph


class Edges:
    def __init__(self, graph: "Graph") -> None:
        self._graph, self.linker = graph, Linker(graph)
        self._guesses: dict[tuple[str, str], Symbol | None] = {}

    def callers(self, symbol: Symbol) -> list[Edge]:
        """One for each place. Constructing a type calls it, and its constructor."""
        own, symbols = symbol.definition, self._graph.symbols(symbol.path)
        names = self._aliases(own.name)
        if own.kind == "constructor" and own.scope != FILE:
            names |= self._aliases(symbols[own.scope].definition.name)
        paths = sorted({path for name in names for path in self._graph.mentioning("calls", name)})
        calls = ((path, call) for path in paths for call in self._graph.calls(path) if call.name in names)
        return [edge for path, call in calls for edge in self._of_call(path, call) if edge.callee[:2] == symbol[:2]]

    def callees(self, symbol: Symbol) -> list[Edge]:
        calls = (call for call in self._graph.calls(symbol.path) if call.scope == symbol.number)
        return [edge for call in calls for edge in self._of_call(symbol.path, call)]

    def of_file(self, path: str) -> list[Edge]:
        return [edge for call in self._graph.calls(path) for edge in self._of_call(path, call)]

    def imported_by(self, path: str) -> list[str]:
        """The project's files that this one imports."""
        found: set[str] = set()
        for each in self._graph.outline(path).imports:
            rules = self.linker.rules(path)
            if files := rules.module(path, each.module):
                found.update((each.name and rules.submodule(files, each.name)) or files)
        return sorted(found - {path})

    def importers_of(self, path: str) -> list[str]:
        family = family_of(path)
        return sorted(
            each for each in self._graph.files if family == family_of(each) and path in self.imported_by(each)
        )

    def _aliases(self, name: str) -> set[str]:
        names = [name]
        for each in names:
            imports = (
                one for path in self._graph.mentioning("imports", each) for one in self._graph.outline(path).imports
            )
            names += {one.alias for one in imports if one.name == each and one.alias} - set(names)
        return set(names)

    def _of_call(self, path: str, call: Call) -> Iterator[Edge]:
        found = self.linker.value(path, call.scope, call.callee)
        callee = found if isinstance(found, Symbol) else self._guess(path, call) if found == OPAQUE else None
        if callee is None:
            return
        caller = self._graph.symbols(path)[call.scope] if call.scope != FILE else None
        yield Edge(path, call.line, caller, callee, callee is not found)
        if callee.definition.kind in TYPES:
            inside = (each for each in self._graph.symbols(callee.path) if each.definition.scope == callee.number)
            made = next((each for each in inside if each.definition.kind == "constructor"), None)
            yield from [Edge(path, call.line, caller, made, False)] if made else ()

    def _guess(self, path: str, call: Call) -> Symbol | None:
        """For an unknown receiver: the one method of that name."""
        if "." not in call.callee:
            return None
        key = (family_of(path), call.name)
        if key not in self._guesses:
            named = [each for each in self._graph.named(call.name) if family_of(each.path) == key[0]]
            self._guesses[key] = named[0] if len(named) == 1 and named[0].definition.kind == "method" else None
        return self._guesses[key]
