"""Python's modules."""

import posixpath
from collections.abc import Sequence

from ..rules import BaseRules


class Rules(BaseRules):
    def module(self, importer: str, spelled: str) -> Sequence[str]:
        name = spelled.lstrip(".")
        parts, up = importer.split("/")[:-1], len(spelled) - len(name)
        if up:
            return self._at(posixpath.join("", *parts[: len(parts) - up + 1], *filter(None, name.split("."))))
        above = ("/".join(parts[:depth]) for depth in range(len(parts), 0, -1))
        roots = [*(folder for folder in above if f"{folder}/__init__.py" not in self.graph.files), "", "src"]
        return next(filter(None, (self._at(posixpath.join(root, *name.split("."))) for root in roots)), ())

    def submodule(self, files: Sequence[str], name: str) -> Sequence[str]:
        folder, file = posixpath.split(files[0])
        return self._at(posixpath.join(folder, name)) if file == "__init__.py" else ()

    def _at(self, stem: str) -> Sequence[str]:
        return [path for path in (posixpath.join(stem, "__init__.py"), f"{stem}.py") if path in self.graph.files][:1]
