"""One view of the code graph: the files of a worktree or a commit, and what they define and call.

Only what each file says is stored. A call is linked to its definition when it is asked for, so an edit costs one
file's parse, a new worktree costs none, and no edge is ever out of date.
"""

from collections.abc import Callable, Collection, Container
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import apsw

from ..domain.code import STEM, Call, Comment, Definition, Facts, Symbol, named_after, stem_of, symbols_of
from ..storage.graph import contents, views

if TYPE_CHECKING:
    from .linking.edges import Edges

T = TypeVar("T")


class Graph:
    """A snapshot: no later pass shows in it. Nothing may be written through its connection."""

    def __init__(self, connection: apsw.Connection, view: int, label: str, root: str = "", commit: str = "") -> None:
        self.root, self.commit = root, commit  # a folder to run git in; what the view is at, or on top of
        self.connection, self.view, self.label = connection, view, label  # the label is a branch's name, or a commit
        self._outlines: dict[str, Facts] = {}
        self._definitions: dict[str, tuple[Definition, ...]] = {}
        self._symbols: dict[str, list[Symbol]] = {}

    @cached_property
    def files(self) -> dict[str, int]:
        """Each path's content. Text that is not code is there too, with no facts."""
        return views.files(self.connection, self.view)

    @cached_property
    def paths(self) -> dict[int, list[str]]:
        """Each content's."""
        found: dict[int, list[str]] = {}
        for path, content in self.files.items():
            found.setdefault(content, []).append(path)
        return found

    @cached_property
    def digest(self) -> str:
        """The same for any two views whose paths have the same contents."""
        return views.digest(self.connection, self.view)

    def cached(self, name: str, work_out: Callable[[], T]) -> T:
        """For what follows from the files alone and is slow to work out. It must be of Python's plain types."""
        from ..storage.graph import caches

        return caches.through(self.connection, name, self.digest, work_out)

    @cached_property
    def edges(self) -> "Edges":
        from .linking.edges import Edges

        return Edges(self)

    def outline(self, path: str) -> Facts:
        """All of its facts but calls and comments."""
        if path not in self._outlines:
            content = self.files.get(path)  # none for a package that is only a folder
            facts = contents.outline(self.connection, content) if content else Facts()
            self._outlines[path] = facts._replace(definitions=self.definitions(path))
        return self._outlines[path]

    def definitions(self, path: str) -> tuple[Definition, ...]:
        if path not in self._definitions:
            content = self.files.get(path)
            self._definitions[path] = named_after(
                path, contents.definitions(self.connection, content) if content else ()
            )
        return self._definitions[path]

    def calls(self, path: str, names: Collection[str] = ()) -> tuple[Call, ...]:
        """Those of these names, or all."""
        return contents.calls(self.connection, self.files[path], names)

    def comments(self, path: str) -> tuple[Comment, ...]:
        return contents.comments(self.connection, self.files[path])

    def source(self, path: str) -> str:
        return contents.source(self.connection, self.files[path])

    def symbols(self, path: str) -> list[Symbol]:
        if path not in self._symbols:
            self._symbols[path] = symbols_of(path, self.definitions(path))
        return self._symbols[path]

    def mentioning(self, how: contents.Mention, name: str) -> list[str]:
        found = contents.mentioning(self.connection, self.view, how, name)
        return sorted({*found, *self.stems[name]}) if how == "defines" and name in self.stems else found

    @cached_property
    def stems(self) -> dict[str, list[str]]:
        """The files that define something of their own name, which their content does not hold."""
        found: dict[str, list[str]] = {}
        for path in contents.mentioning(self.connection, self.view, "defines", STEM):
            found.setdefault(stem_of(path), []).append(path)
        return found

    def renaming(self, name: str) -> list[str]:
        return self.mentioning("imports", contents.RENAMED + name)

    def extending(self, name: str) -> list[str]:
        return self.mentioning("imports", contents.EXTENDED + name)

    def named(self, name: str, among: Container[str] | None = None) -> list[Symbol]:
        """By its own name, or with those that hold it: `add`, `Cart.add`. `among` are the paths to look in."""
        *holders, own = name.split(".")
        paths = [path for path in self.mentioning("defines", own) if among is None or path in among]
        if len(paths) > 1 and holders and holders[-1].isidentifier():
            paths = sorted(set(paths).intersection(self.mentioning("defines", holders[-1])))
        found = (symbol for path in paths for symbol in self.symbols(path))
        return [each for each in found if each.qualified == name or each.qualified.endswith(f".{name}")]
