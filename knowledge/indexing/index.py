"""A project's graph, and its views."""

import os
from hashlib import sha1

from ...ports.git.process import Git
from ...ports.syntax import catalog
from ...storage.graph import contents, file, views
from ..graph import Graph


class Index:
    def __init__(self, folder: str, root: str) -> None:
        """`folder` is the project's in the data directory, and `root` any of its worktrees."""
        os.makedirs(folder, mode=0o700, exist_ok=True)
        self._connection, self._root = file.connect(os.path.join(folder, "graph.db")), root

    def worktree(self) -> Graph:
        listed = Git(["-C", self._root])("ls-files", "-z", "--cached", "--others", "--exclude-standard").fields
        found: dict[str, int] = {}
        with self._connection:
            for path in listed:
                if os.path.isfile(whole := os.path.join(self._root, path)):
                    with open(whole, "rb") as opened:
                        source = opened.read()
                    blob, language = sha1(b"blob %d\0%b" % (len(source), source)).hexdigest(), catalog.language_of(path)
                    found[path] = contents.find(self._connection, blob, language) or contents.add(
                        self._connection, contents.pack(blob, language, source, catalog.read(language, source))
                    )
            return Graph(self._connection, views.save(self._connection, self._root, found), "")
