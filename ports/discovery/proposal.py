"""Collects one component's commands, and turns off those that cannot run on this machine."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace

from .findings import Component, Setting, Surface, step_name
from .tree import Tree, join


class Proposal:
    def __init__(self, tree: Tree, ecosystem: str, tool: str, folder: str, source: str) -> None:
        self.tree, self.folder, self.source = tree, folder, source
        self._component = Component(ecosystem, tool, folder, source, (), ())
        self._settings: list[Setting] = []
        self._surfaces: list[Surface] = []
        self._setup_off: str | None = None

    def surfaces(self, paths: Iterable[str], source: str) -> None:
        self._surfaces += [Surface(path, source) for path in paths]

    def setup(
        self,
        name: str,
        argv: Sequence[str],
        source: str,
        *,
        env: dict[str, str] | None = None,
        paths: Sequence[str] = (),
    ) -> None:
        self._setup_off = off = self._setup_off or _missing(argv[0])
        name = step_name(self.folder, name)
        self._settings.append(Setting("setup", name, source, tuple(argv), self.folder, tuple(paths), env or {}, off))

    def check(
        self,
        name: str,
        argv: Sequence[str],
        source: str,
        *,
        member: str | None = None,
        env: dict[str, str] | None = None,
        needs: Sequence[str] = (),
        off: str | None = None,
        always: bool = False,
    ) -> None:
        """A member's check runs on any change in its workspace, since members use each other."""
        cwd, paths = member or self.folder, () if always or self.folder == "." else (f"{self.folder}/",)
        off = off or self._setup_off or _missing(argv[0], *needs)
        self._settings.append(Setting("checks", step_name(cwd, name), source, tuple(argv), cwd, paths, env or {}, off))

    def rebuild(self, lock: str | None, argv: Sequence[str], *to_folder: str) -> None:
        """It runs at the root, so elsewhere the program is first given `to_folder`."""
        if lock:
            words = (argv[0], *(to_folder if self.folder != "." else ()), *argv[1:])
            self._settings.append(Setting("rebuild", lock, lock, words, off=_missing(argv[0])))

    def leaves(self, *patterns: str) -> None:
        """Warns of what its commands make and git does not ignore."""
        for pattern in patterns:
            # A file inside, which `name`, `name/` and `name/*` all ignore.
            inside = "x.pyc" if pattern.endswith("/") else ""
            if not self.tree.ignores(join(self.folder, pattern.replace("*", "x") + inside)):
                self.tree.warnings.append(
                    f"The commands for {self.source} leave {pattern}, which git does not ignore, so a run would "
                    f"fail or take it for work. Add `{pattern}` to .gitignore, and commit that."
                )

    def done(self) -> Component:
        return replace(self._component, surfaces=tuple(self._surfaces), settings=tuple(self._settings))


def _missing(*programs: str) -> str | None:
    """A program with a path is committed, or made by setup."""
    absent = (program for program in programs if os.sep not in program and not shutil.which(program))
    return next((f"{program} is not installed" for program in absent), None)
