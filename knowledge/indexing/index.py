"""A project's graph, and its views."""

import os
from hashlib import sha1
from typing import Self

from ...domain.code_settings import CodeSettings
from ...ports.formats.code_settings import read_code_settings
from ...ports.git.process import Git
from ...ports.syntax import catalog
from ...storage.graph import contents, file, views
from ..graph import Graph


class Index:
    def __init__(self, folder: str, root: str, settings: CodeSettings | None = None) -> None:
        """`folder` is the project's in the data directory, and `root` any of its worktrees."""
        os.makedirs(folder, mode=0o700, exist_ok=True)
        self.settings, self._git = settings or read_code_settings(root), Git(["-C", root])
        self._connection, self.root = file.connect(os.path.join(folder, "graph-0.db")), root

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def worktree(self, root: str | None = None, sync: bool | None = None) -> Graph:
        root, sources = root or self.root, dict[str, bytes]()
        for path in Git(["-C", root])("ls-files", "-z", "--cached", "--others", "--exclude-standard").fields:
            if os.path.isfile(whole := os.path.join(root, path)):
                with open(whole, "rb") as opened:
                    sources[path] = opened.read()
        return self._view(root, sources, "")

    def commit(self, revision: str) -> Graph:
        rows = (row.split(None, 3) for row in self._git("ls-tree", "-rz", revision).fields)
        sources = {path: self._git("cat-file", "blob", blob).out for _, kind, blob, path in rows if kind == "blob"}
        return self._view(revision, sources, revision)

    def ready(self, revision: str, most_parsed: int = 50) -> Graph | None:
        return self.commit(revision)

    def _view(self, name: str, sources: dict[str, bytes], label: str) -> Graph:
        found: dict[str, int] = {}
        with self._connection:
            for path, source in sources.items():
                blob, language = sha1(b"blob %d\0%b" % (len(source), source)).hexdigest(), catalog.language_of(path)
                found[path] = contents.find(self._connection, blob, language) or contents.add(
                    self._connection, contents.pack(blob, language, source, catalog.read(language, source))
                )
            return Graph(self._connection, views.save(self._connection, name, found), label)
