"""What an answer is made from: git, and the graph of a commit if that can be had without waiting."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ...ports.git.process import Git

if TYPE_CHECKING:
    from ..graph import Graph
    from ..indexing.index import Index

MOST_PARSED = 200  # files, for one question. A commit that needs more is indexed in the background


class Library:
    def __init__(self, root: str, folder: str, index_later: Callable[[str], None] | None = None) -> None:
        """`folder` is the project's in the data directory. With no `index_later`, a graph is waited for."""
        self.git, self._root, self._folder, self._index_later = Git(["-C", root]), root, folder, index_later
        self._index: Index | None = None
        self._last: tuple[str, Graph] | None = None

    @property
    def is_hurried(self) -> bool:
        return self._index_later is not None

    def graph(self, commit: str) -> "Graph | None":
        """Tasks that start together share a commit, and so what has been linked in it."""
        if self._last and self._last[0] == commit:
            return self._last[1]
        from ..indexing.index import Index

        self._last, self._index = None, self._index or Index(self._folder, self._root)
        found = self._index.ready(commit, MOST_PARSED) if self._index_later else self._index.commit(commit)
        if found:
            self._last = commit, found
        elif self._index_later:
            self._index_later(commit)
        return found

    def close(self) -> None:
        """Lets go of the graph's file and the parse workers, until the next question."""
        index, self._index, self._last = self._index, None, None
        if index:
            index.__exit__()
