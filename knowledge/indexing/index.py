"""A project's graph, and its views.

Anyone may read at any time. One caller at a time makes a pass; those who waited for it look again before their own.
"""

import contextlib
import os
import time
import zlib
from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

import apsw

from ...domain.code_settings import CodeSettings
from ...domain.errors import NotFound, Unavailable
from ...domain.text import did_you_mean, one_line
from ...ports.formats.code_settings import read_code_settings
from ...ports.git import listing
from ...ports.git.process import GitError
from ...storage.graph import caches, file, views
from ..graph import Graph
from . import ignores, scanning
from .home import Busy, Home
from .reports import Listener, Tally

if TYPE_CHECKING:
    from .passes import Pass
    from .workers import Worker

T = TypeVar("T")

_TOUCH_GAP = 600


class _Place(NamedTuple):
    """A view's name, and what its graph says of itself."""

    name: str
    label: str
    root: str
    commit: str


class Index:
    """Its calls block, and any thread may make them. A damaged file is made again."""

    def __init__(
        self, folder: str, root: str, settings: CodeSettings | None = None, listener: Listener = lambda _: None
    ) -> None:
        """`folder` is the project's in the data directory, and `root` any of its worktrees."""
        self.home, self.root, self._listener = Home(folder), os.path.realpath(root), listener
        self.settings = settings or read_code_settings(root)
        self._worker: Worker | None = None  # it stays between passes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._worker:
            self._worker.close()

    def worktree(self, root: str | None = None, sync: bool | None = None) -> Graph:
        """`sync` is by default as the settings say."""
        root = os.path.realpath(root) if root else self.root
        if self.settings.auto_sync if sync is None else sync:
            return self.sync(root)[0]
        if graph := self.stored(root):
            return graph
        problem = f"{one_line(root)} has not been indexed, and implicit syncs are off."
        raise NotFound(problem, "Run `cohorte code index` there.", code="NOT_INDEXED")

    def stored(self, root: str) -> Graph | None:
        """A worktree's graph as its last pass left it."""
        return self._mending(lambda: self._snapshot(self.home.open(), _worktree(root)))

    def sync(
        self,
        root: str,
        only: Sequence[str] = (),
        again: bool = False,
        patience: float | None = None,
        is_noted: bool = False,
    ) -> tuple[Graph, Tally]:
        """Raises Busy if another pass outlasts its `patience`. `is_noted` stores the time even if nothing changed."""
        began = time.time()
        graph, tally = self._mending(lambda: self._sync(root, only, again, patience), patience)
        if is_noted and not only and not tally.paths and (writer := self.home.open()):
            with file.if_free(writer):
                views.touch(writer, graph.view, began)
        return graph, tally

    def commit(self, revision: str) -> Graph:
        """Of any commit or branch."""
        place = self._commit(revision)
        graph = self._mending(lambda: self._of_commit(place, None))
        assert graph
        return graph

    def ready(self, revision: str, most_parsed: int = 50) -> Graph | None:
        """The same, unless that means waiting for anyone, or parsing more than so many files of a usual size."""
        place = self._commit(revision)
        with contextlib.suppress(Busy):
            return self._mending(lambda: self._of_commit(place, most_parsed), 0)
        return None

    def known(self, commit: str) -> Graph | None:
        """A commit's graph, if it has been made."""
        place = _Place(self._name_of(commit), commit[:12], self.root, commit)
        return self._mending(lambda: self._snapshot(self.home.open(), place))

    def branch(self, name: str) -> Graph:
        """With its uncommitted work, if a worktree has it checked out."""
        short = name.removeprefix("refs/heads/")
        return self._branch(name, next((root for root, head in self.worktrees().items() if head.branch == short), None))

    def all_branches(self) -> list[Graph]:
        """This worktree's first. They share one snapshot, since there may be hundreds."""
        roots = {head.branch: root for root, head in self.worktrees().items()}
        own = self.worktree()
        places = [_worktree(self.root)]
        for name, commit in listing.branches(listing.git_in(self.root)).items():
            if name != own.label:
                graph = self._branch(commit, roots.get(name))
                places.append(_Place(views.name_of(graph.connection, graph.view), name, graph.root, graph.commit))
        connection = self.home.open()
        return [graph for place in places if (graph := self._snapshot(connection, place))] or [own]

    def worktrees(self) -> dict[str, listing.Head]:
        return self._mending(lambda: listing.worktrees(listing.git_in(self.root)))

    def _branch(self, revision: str, root: str | None) -> Graph:
        if root and (graph := self.worktree(root) if self.settings.auto_sync else self.stored(root)):
            return graph
        return self.commit(revision)

    def _sync(self, root: str, only: Sequence[str], again: bool, patience: float | None) -> tuple[Graph, Tally]:
        place, rules = _worktree(root), ignores.rules_in(root, self.settings.ignore)
        graph = self._snapshot(self.home.open(), place)
        seen = graph and views.stamps(graph.connection, graph.view)
        scan, holds = scanning.scan(root, rules, seen, only) if seen else (None, False)
        if graph and holds and not again:
            return graph, Tally()
        del graph
        with self._pass(patience) as work:
            from .worktrees import Update

            if again:
                file.check(work.connection)
                caches.clear(work.connection)
            view = views.find(work.connection, place.name)
            stamps = view and views.stamps(work.connection, view.id)
            if scan is None or stamps != seen:  # it was never indexed, or someone else's pass came first
                scan, holds = scanning.scan(root, rules, stamps, only)
            tally = Tally() if holds and not again else Update(work, root, scan, again).apply(place.name, not only)
            self.home.tidy_if_due(work.connection)
            graph = self._snapshot(work.connection, place)
        assert graph
        return graph, tally

    def _of_commit(self, place: _Place, most_parsed: int | None) -> Graph | None:
        connection = self.home.open()
        if connection and (view := views.find(connection, place.name)):
            if time.time() - view.used_at > _TOUCH_GAP:
                with file.if_free(connection):
                    views.touch(connection, view.id)
            if graph := self._snapshot(connection, place):
                return graph
        with self._pass(None if most_parsed is None else 0) as work:
            from .commits import add_view

            if not views.find(work.connection, place.name):
                git, rules = listing.git_in(self.root), ignores.rules_in(self.root, self.settings.ignore)
                if add_view(work, git, place.commit, place.name, rules, most_parsed) and most_parsed is None:
                    self.home.tidy_if_due(work.connection)
            return self._snapshot(work.connection, place)

    def _commit(self, revision: str) -> _Place:
        git = listing.git_in(self.root)
        asked = ("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        commit = "" if "\0" in revision else git(*asked, allow=None).text
        if not commit.isalnum():
            advice = f"{did_you_mean(revision, listing.branches(git))}`cohorte code branches` lists the branches."
            raise NotFound(f"There is no branch or commit `{one_line(revision)}`.", advice)
        return _Place(self._name_of(commit), commit[:12] if revision == commit else revision, self.root, commit)

    def _name_of(self, commit: str) -> str:
        return f"{commit} {zlib.crc32(ascii(ignores.rules_in(self.root, self.settings.ignore)).encode()):x}"

    def _snapshot(self, connection: apsw.Connection | None, place: _Place) -> Graph | None:
        if connection is None:
            return None
        file.hold_still(connection)
        view = views.find(connection, place.name)
        return view and Graph(connection, view.id, *place[1:])

    @contextlib.contextmanager
    def _pass(self, patience: float | None) -> "Generator[Pass]":
        with self.home.turn(patience, self._listener):
            from .passes import Pass

            connection = self.home.open() or self.home.create()
            yield Pass(connection, self._first_worker, self.home.slots, self.settings.workers, self._listener)

    def _first_worker(self) -> "Worker":
        from .workers import Worker

        self._worker = self._worker or Worker()
        return self._worker

    def _mending(self, work: Callable[[], T], patience: float | None = None) -> T:
        identity = self.home.identity()
        try:
            try:
                return work()
            except Exception as error:
                if not file.shows_damage(error):
                    raise
                self.home.discard(identity, patience)
                return work()
        except GitError as error:
            raise Unavailable(f"{one_line(str(error))}", "See that `git status` works there.") from None
        except (OSError, *file.TROUBLE) as error:
            problem = f"The code graph in {self.home.folder} cannot be used: {one_line(str(error))}."
            advice = "Check that folder's permissions and free space, or choose another with COHORTE_DATA_DIR."
            raise Unavailable(problem, advice) from None


def _worktree(root: str) -> _Place:
    head = listing.head(root)
    return _Place(ascii(root), head.label, root, head.commit)
