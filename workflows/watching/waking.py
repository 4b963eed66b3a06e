"""When a view should read again: an event from any writer, a supervisor that came or went, a transcript that grew."""

import contextlib
import json
import os
import threading
from collections.abc import AsyncGenerator, Callable, Generator, Iterable
from dataclasses import dataclass
from typing import TypeVar

import trio

from ...domain.errors import CohorteError
from ...ports.local.growth import Growth
from ...ports.local.liveness import exit_signal
from ...storage import attempts, bell, event_order, projects
from ...storage.database import Tx
from ...storage.event_order import Placed
from ...supervisor.project import Project

T = TypeVar("T")

# After a wake, what follows within this long is told together.
_GATHER_SECONDS = 0.05
_UNSIGNALLED_SECONDS = 1.0


@dataclass(frozen=True)
class Wake:
    """What has changed since the wake before. It is never empty."""

    events: tuple[Placed, ...] = ()  # with no gap and no repeat
    position: int = 0  # of the last event told so far
    runs: frozenset[str] = frozenset()  # that those events are about
    work: frozenset[tuple[str, str]] = frozenset()  # and their runs' features
    supervisors: frozenset[str] = frozenset()  # projects whose supervisor came or went
    transcripts: frozenset[int] = frozenset()  # followed attempts whose output grew


class Waker:
    """For one trio task, which loops over `wait`. Open it before the first read, and nothing is missed."""

    def __init__(self, shared: Project, nursery: trio.Nursery, growth: Growth[int], after: int | None) -> None:
        self._shared, self._nursery, self._growth = shared, nursery, growth
        self._token, self._stirred = trio.lowlevel.current_trio_token(), trio.Event()
        self._followed: frozenset[int] = frozenset()
        self._known: dict[str, Project] = {}
        self._pids: dict[str, int | None] = {}
        self._watched: set[int] = set()
        self._position = self._read(event_order.latest) if after is None else after
        self._supervisors(self._read(projects.roots))

    @property
    def position(self) -> int:
        return self._position

    def follow(self, attempt_ids: Iterable[int]) -> None:
        """From now on, these attempts' transcripts and no others. Each new one is told once at first. Any thread."""
        self._followed = frozenset(attempt_ids)
        with contextlib.suppress(trio.RunFinishedError):
            self._token.run_sync_soon(self.stir)

    def stir(self) -> None:
        self._stirred.set()

    async def wait(self) -> Wake:
        await trio.lowlevel.checkpoint()
        while True:
            self._stirred = trio.Event()
            with contextlib.suppress(CohorteError):  # a store that is busy, or being restored, rings again
                if wake := self._look():
                    return wake
            with trio.move_on_after(bell.UNRUNG_SECONDS):
                await self._stirred.wait()

    def _read(self, query: Callable[[Tx], T]) -> T:
        """No connection is kept: it would be in the way of a restore, and miss what follows one."""
        with contextlib.closing(self._shared.look()) as database:
            return database.read(query)

    def _look(self) -> Wake | None:
        def read(tx: Tx) -> tuple[list[Placed], dict[str, str], dict[int, str]]:
            roots = projects.roots(tx)
            return event_order.page_after(tx, self._position), roots, self._folders(tx, roots)

        page, roots, folders = self._read(read)
        self._position = page[-1].position if page else self._position
        grown, changed = self._growth.grown(folders), self._supervisors(roots)
        about = {(event["run"], event["feature"]) for event in (json.loads(each.line) for each in page)}
        runs, work = frozenset(run for run, _ in about if run), frozenset(each for each in about if all(each))
        return Wake(tuple(page), self._position, runs, work, changed, grown) if page or changed or grown else None

    def _folders(self, tx: Tx, roots: dict[str, str]) -> dict[int, str]:
        """Where each followed attempt writes now. A gate's riders show their leader's output."""
        found: dict[int, str] = {}
        for number in self._followed:
            if attempt := attempts.find(tx, number):
                attempt = attempts.get(tx, attempt.notes.leader) if attempt.notes.leader else attempt
                owner = projects.of_run(tx, attempt.run) or ""
                found[number] = f"{self._project(owner, roots.get(owner, '')).jobs}/{attempt.job}"
        return found

    def _project(self, name: str, root: str) -> Project:
        if not (known := self._known.get(name)) or known.root != root or not known.common_dir:
            known = self._known[name] = Project.known(name, root, self._shared.data_dir)
        return known

    def _supervisors(self, roots: dict[str, str]) -> frozenset[str]:
        before, self._pids = self._pids, {}
        for name, root in roots.items():
            project = self._project(name, root)
            pid = self._pids[name] = project.supervisor_pid() if project.common_dir else None
            if pid and pid not in self._watched:
                self._watched.add(pid)
                self._nursery.start_soon(self._await_end, pid)
        return frozenset(name for name, pid in self._pids.items() if pid != before.get(name))

    async def _await_end(self, pid: int) -> None:
        with exit_signal(pid) as fd:
            if fd is None:
                self.stir()
                await trio.sleep(_UNSIGNALLED_SECONDS)
            else:
                await trio.lowlevel.wait_readable(fd)
                await trio.sleep(_GATHER_SECONDS)
        self._watched.discard(pid)
        self.stir()


@contextlib.asynccontextmanager
async def open_waker(data_dir: str | None, after: int | None = None) -> AsyncGenerator[Waker]:
    """`after` is a position in the order of all projects' events. By default only new events are told."""
    shared = Project.outside(os.curdir, data_dir)
    with contextlib.closing(bell.Listener(shared.database)) as listener, contextlib.closing(Growth[int]()) as growth:
        try:
            async with trio.open_nursery() as nursery:
                waker = Waker(shared, nursery, growth, after)
                nursery.start_soon(_relay, listener.fileno(), listener.clear, waker)
                nursery.start_soon(_relay, growth.fileno(), growth.clear, waker)
                yield waker
                nursery.cancel_scope.cancel()
        except BaseExceptionGroup as group:  # the body's own error comes out as it was raised
            raise (group.exceptions[0] if len(group.exceptions) == 1 else group) from None


async def _relay(fd: int | None, clear: Callable[[], None], waker: Waker) -> None:
    """With no descriptor, the platform tells of no change, and it is looked for."""
    while True:
        if fd is None:
            await trio.sleep(_UNSIGNALLED_SECONDS)
        else:
            await trio.lowlevel.wait_readable(fd)
        clear()
        waker.stir()
        await trio.sleep(_GATHER_SECONDS)


@contextlib.contextmanager
def waking_thread(data_dir: str | None, tell: Callable[[Wake], None], after: int | None = None) -> Generator[Waker]:
    """For a program that does not run trio. `tell` is called on a thread of its own, and must not block.

    Of the waker, use only `follow` and `position`.
    """
    from concurrent.futures import Future

    opened: Future[tuple[Waker, Callable[[], None]]] = Future()

    async def watch() -> None:
        with trio.CancelScope() as scope:
            async with open_waker(data_dir, after) as waker:
                token = trio.lowlevel.current_trio_token()
                opened.set_result((waker, lambda: token.run_sync_soon(scope.cancel)))
                while True:
                    tell(await waker.wait())

    def run() -> None:
        try:
            trio.run(watch)
        except Exception as error:
            if opened.done():
                raise
            opened.set_exception(error)

    (thread := threading.Thread(target=run, name="waker", daemon=True)).start()
    waker, stop = opened.result()
    try:
        yield waker
    finally:
        with contextlib.suppress(trio.RunFinishedError):
            stop()
        thread.join(_UNSIGNALLED_SECONDS)
