"""What an answer is made from: git, and the graph of a commit if that can be had without waiting."""

from collections.abc import Callable

from ...ports.git.process import Git


class Library:
    def __init__(self, root: str, folder: str, index_later: Callable[[str], None] | None = None) -> None:
        """`folder` is the project's in the data directory. With no `index_later`, a graph is waited for."""
        self.git, self._places, self._index_later = Git(["-C", root]), (root, folder), index_later

    def afresh(self) -> "Library":
        """After a failure, which may be that of a file that has since been replaced."""
        return Library(*self._places, self._index_later)
