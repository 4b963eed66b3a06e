"""Files that are included as text. No build's search path is known, so a file is found by the end of its path."""

import posixpath
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ...domain.code import EVERYTHING

if TYPE_CHECKING:
    from ..graph import Graph


def nearness(one: str, other: str) -> int:
    """How many folders two paths start with alike."""
    return posixpath.commonprefix([one, other]).count("/")


class Includes:
    def __init__(self, graph: "Graph") -> None:
        self._graph = graph
        self._closures: dict[str, dict[str, None]] = {}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in sorted(self._graph.files):
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    def find(self, importer: str, spelled: str) -> Sequence[str]:
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(importer), spelled))
        return [beside] if beside in self._graph.files else self.ending(importer, spelled.replace("../", ""))

    def ending(self, importer: str, tail: str) -> Sequence[str]:
        """The nearest file whose path ends so."""
        found = [each for each in self._by_name.get(tail.rpartition("/")[2], ()) if f"/{each}".endswith(f"/{tail}")]
        return [max(found, key=lambda each: (nearness(each, importer), -each.count("/")))] if found else ()

    def closure(self, path: str) -> dict[str, None]:
        """The file, then all that it includes, the nearest first."""
        if path not in self._closures:
            found, waiting, module = {path: None}, [path], self._graph.edges.linker.module
            for file in waiting:
                included = (each for each in self._graph.outline(file).imports if each.name == EVERYTHING)
                new = dict.fromkeys(one for each in included for one in module(file, each.module) if one not in found)
                found.update(new)
                waiting += new
            self._closures[path] = found
        return self._closures[path]
