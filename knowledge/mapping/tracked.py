"""The part of a graph that every clone has."""

from collections.abc import Callable, Collection
from typing import TypeVar

from ...storage.graph.contents import Mention
from ..graph import Graph

T = TypeVar("T")


class Tracked(Graph):
    """No other file shows in it, not even as the target of an import or a call."""

    def __init__(self, whole: Graph, paths: Collection[str]) -> None:
        super().__init__(whole.connection, whole.view, whole.label, whole.root, whole.commit)
        self.files = {path: content for path, content in sorted(whole.files.items()) if path in paths}

    def mentioning(self, how: Mention, name: str) -> list[str]:
        return [path for path in super().mentioning(how, name) if path in self.files]

    def cached(self, name: str, work_out: Callable[[], T]) -> T:
        """What is kept for the whole view does not hold here."""
        return work_out()
