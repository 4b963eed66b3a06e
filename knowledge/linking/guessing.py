"""For a call on a value of unknown type: the one method that it could be."""

from typing import TYPE_CHECKING

from ...domain.code import Symbol
from .rules import family_of

if TYPE_CHECKING:
    from ..graph import Graph
    from .edges import Edges

_MOST_DEFINERS = 8  # a name that more files define is no clue
_TEST_FOLDERS = frozenset({"test", "tests", "spec", "specs", "__tests__", "testing", "testdata", "mocks", "examples"})


class Guesser:
    def __init__(self, graph: "Graph", edges: "Edges") -> None:
        self._graph, self._edges = graph, edges
        self._methods: dict[tuple[str, str], Symbol | None] = {}

    def guess(self, path: str, name: str, is_likely_foreign: bool) -> Symbol | None:
        """A name of several words is clue enough. With one word, the method's file must be at hand."""
        is_distinct = "_" in name.strip("_") or not name[1:].islower()
        if (is_likely_foreign and not is_distinct) or self._edges.linker.rules(path).is_builtin(name):
            return None
        if (key := (family_of(path), name)) not in self._methods:
            self._methods[key] = self._only(*key)
        found = self._methods[key]
        if found is None or found.path == path:
            return found
        if is_distinct and not _is_aside(found.path):
            return found
        return found if found.path in self._edges.imported_by(path) else None

    def _only(self, family: str, name: str) -> Symbol | None:
        """Overrides do not count against the method that they all override."""
        paths = [path for path in self._graph.mentioning("defines", name) if family_of(path) == family]
        if len(paths) > _MOST_DEFINERS:
            return None
        named = [each for path in paths for each in self._graph.symbols(path) if each.definition.name == name]
        if any(each.definition.kind != "method" for each in named):
            return None
        if len(named) < 2:
            return next(iter(named), None)
        types = self._edges.linker.types
        holders = [types.holder(each) for each in named]
        lineages = [types.lineage(each) if each else () for each in holders]
        roots = [each for each, kind in zip(named, holders, strict=True) if all(kind in line for line in lineages)]
        return self._edges.linker.rules(paths[0]).choose(roots) if roots else None


def _is_aside(path: str) -> bool:
    """A test's stand-in has the names of what it stands in for."""
    *folders, file = path.lower().split("/")
    return not _TEST_FOLDERS.isdisjoint(folders) or not _TEST_FOLDERS.isdisjoint(file.replace("_", ".").split("."))
