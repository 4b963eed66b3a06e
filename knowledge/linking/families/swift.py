"""Swift. The files of a module see each other, and an extension is one more part of its type."""

import re
from collections.abc import Iterator, Sequence

from ....domain.code import FILE, TYPES, Symbol
from ...retrieval.roles import is_test
from ..nominal.rules import NominalRules

_TARGET = re.compile(r"(?:^|/)(?:Sources|Tests)/([^/]+)/")
_BUILTIN = """allSatisfy appendingPathComponent async cancel compactMap components data dropFirst enumerated failure
fulfill hasPrefix hasSuffix joined removeValue resume sorted success sync"""


class Rules(NominalRules):
    builtin_methods = frozenset(_BUILTIN.split())
    conforms_later = True

    def beyond(self, path: str, scope: int, name: str) -> Iterator[Sequence[Symbol]]:
        found = self.index.declared(path, [""], name)
        yield [each for each in found if _target(each.path) == _target(path) and not each.definition.is_prototype]
        yield found

    def qualified(self, path: str, scope: int, holder: str, name: str) -> Sequence[Symbol]:
        return [each for each in self.index.declared(path, [""], name) if _target(each.path) == holder]

    def visible(self, asker: str, symbols: Sequence[Symbol]) -> Sequence[Symbol]:
        """An import may bring others along, so the one thing that is sure is that no product uses its tests."""
        return symbols if is_test(asker) else [each for each in symbols if not is_test(each.path)]

    def extended(self, path: str, name: str) -> Symbol | None:
        kind = self.scopes.kind(path, FILE, name)
        return kind if isinstance(kind, Symbol) else None

    def whole(self, part: Symbol) -> Symbol:
        return self.graph.edges.linker.ask(part, self._whole, part) if part.definition.is_prototype else part

    def _whole(self, extension: Symbol) -> Symbol:
        """For a foreign type, the first of its extensions."""
        namesakes = self._namesakes(extension)
        own = (each for each in namesakes if not each.definition.is_prototype)
        seen = [each for each in own if each.path == extension.path or not each.definition.is_private]
        extensions = (each for each in namesakes if each.definition.is_prototype)
        return next(iter(self.index.nearest(extension.path, seen)), None) or next(extensions, extension)

    def parts(self, kind: Symbol) -> Sequence[Symbol]:
        return self.graph.edges.linker.ask((kind,), self._parts, kind)

    def _parts(self, kind: Symbol) -> Sequence[Symbol]:
        return [kind, *(each for each in self._namesakes(kind) if each != kind and self.whole(each) == kind)]

    def _namesakes(self, kind: Symbol) -> list[Symbol]:
        named = self.index.defining(kind.path, kind.definition.name)
        return [each for each in named if each.qualified == kind.qualified and each.definition.kind in TYPES]


def _target(path: str) -> str:
    """As the package manager lays them out, or else by the top folder."""
    found = _TARGET.search(path)
    return found[1] if found else path.rpartition("/")[0].partition("/")[0]
