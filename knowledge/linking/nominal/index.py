"""Definitions, by their names and what holds them."""

import posixpath
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from ....domain.code import FILE, Binding, Call, Symbol
from ..rules import family_of

if TYPE_CHECKING:
    from .rules import NominalRules


class Index:
    """`asker` is the file in which a name stands. Its language says whether case matters."""

    def __init__(self, rules: "NominalRules") -> None:
        self._rules, self._graph = rules, rules.graph
        self._defining, self._cases = cache(self._find), cache(self._read_cases)
        self.calls = cache(self._read_calls)

    def defining(self, asker: str, name: str) -> list[Symbol]:
        found = self._defining(family_of(asker), name.lower())
        return found if self._rules.ignores_case(asker) else [each for each in found if each.definition.name == name]

    def _find(self, family: str, name: str) -> list[Symbol]:
        paths = (path for path in self._graph.mentioning("defines", name) if family_of(path) == family)
        named = (each for path in paths for each in self._graph.symbols(path) if each.definition.name.lower() == name)
        return [each for each in named if each.definition.kind not in ("namespace", "constructor")]

    def declared(self, asker: str, holders: Sequence[str], name: str) -> list[Symbol]:
        """In any of these packages, namespaces or types, each by its full name. The nearest come first."""
        fold = str.lower if self._rules.ignores_case(asker) else str
        wanted = set(map(fold, holders))
        found = (each for each in self.defining(asker, name) if fold(self.holder_name(each)) in wanted)
        return self.nearest(asker, [each for each in found if each.path == asker or not each.definition.is_private])

    def nearest(self, asker: str, found: Sequence[Symbol]) -> list[Symbol]:
        found = self._rules.visible(asker, found)
        return sorted(
            found, key=lambda each: (each.definition.is_prototype, -len(posixpath.commonprefix([each.path, asker])))
        )

    def holder_name(self, symbol: Symbol) -> str:
        inside = symbol.qualified.removesuffix(symbol.definition.name).rstrip(".")
        return ".".join(filter(None, (self._rules.package(symbol.path), inside)))

    def outer(self, symbol: Symbol) -> Symbol | None:
        return self._graph.symbols(symbol.path)[scope] if (scope := symbol.definition.scope) != FILE else None

    def entries(self, asker: str, path: str, scope: int, name: str) -> list[Symbol | Binding]:
        """What one scope itself names. A constructor is reached only through its type."""
        spellings = self._cases(path).get(name.lower(), ()) if self._rules.ignores_case(asker) else (name,)
        found = (entry for each in spellings for entry in self._graph.edges.linker.names(path).get(scope, each))
        return [
            each
            for each in found
            if isinstance(each, Binding) or (isinstance(each, Symbol) and each.definition.kind != "constructor")
        ]

    def _read_calls(self, path: str) -> dict[tuple[int, str], list[Call]]:
        found: dict[tuple[int, str], list[Call]] = {}
        for each in dict.fromkeys(call._replace(line=0) for call in self._graph.calls(path)):
            found.setdefault((each.scope, each.callee), []).append(each)
        return found

    def _read_cases(self, path: str) -> dict[str, list[str]]:
        outline, found = self._graph.outline(path), dict[str, list[str]]()
        for name in sorted({each.name for each in (*outline.definitions, *outline.bindings)}):
            found.setdefault(name.lower(), []).append(name)
        return found
