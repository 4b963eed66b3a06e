"""What all connections of one process share: the data directory, and news of its events."""

import contextlib
import time
from collections.abc import Callable, Generator
from importlib.metadata import version
from typing import Any, TypeVar

import trio

from ...storage import bell, events
from ...storage.events import Logged
from ...supervisor.project import Project
from ...supervisor.pulse import Pulse
from ...workflows.calling.orders import Order
from ...workflows.v3 import replaying

T = TypeVar("T")


class Host:
    """It keeps no connection to the database, so a migration or a restore never has to wait for it."""

    def __init__(self, nursery: trio.Nursery, cwd: str | None, data_dir: str, config_dir: str | None) -> None:
        self._nursery, self._places = nursery, (cwd, data_dir, config_dir)
        self._context = self.order("", {}).context(cwd or "/")
        self._shared = Project.outside("/", data_dir)
        self.data_dir = self._shared.data_dir
        self.version, self.started = version("cohorte"), time.monotonic()
        self.news = Pulse()
        self._followers, self._listening = 0, trio.CancelScope()
        self._pages: dict[replaying.Cursor, replaying.Page] = {}
        self._logged: dict[tuple[str, int], list[Logged]] = {}
        self._replay, self._reading = replaying.Replay(), trio.Lock()

    def order(self, method: str, params: dict[str, Any]) -> Order:
        return Order(method, params, *self._places)

    async def in_thread(self, function: Callable[..., T], *arguments: object) -> T:
        """`function` is given a context first."""
        return await trio.to_thread.run_sync(function, self._context, *arguments, abandon_on_cancel=True)

    async def page(self, cursor: replaying.Cursor) -> replaying.Page:
        """Subscribers that are in step share one read. Take `news.next()` first."""
        async with self._reading:
            if page := (pages := self._pages).get(cursor):
                return page
            page = await trio.to_thread.run_sync(self._replay.page, self._context, cursor)
            if not page.has_more:
                pages[cursor] = page
            return page

    async def logged(self, project: str, seq: int) -> list[Logged]:
        """The same for one project's log, as it is stored."""

        def read() -> list[Logged]:
            with contextlib.closing(self._shared.look()) as database:
                return database.read(lambda tx: events.page_after(tx.of(project), seq))

        async with self._reading:
            if (page := (pages := self._logged).get((project, seq))) is None:
                page = await trio.to_thread.run_sync(read)
                if len(page) < events.PAGE:
                    pages[project, seq] = page
            return page

    @contextlib.contextmanager
    def following(self) -> Generator[None]:
        """Writers ring only while someone is within it."""
        if not self._followers:
            listener, self._listening = bell.Listener(self._shared.database), trio.CancelScope()
            self._nursery.start_soon(self._listen, listener, self._listening)
        self._followers, self._pages, self._logged = self._followers + 1, {}, {}
        try:
            yield
        finally:
            self._followers -= 1
            if not self._followers:
                self._listening.cancel()

    async def _listen(self, listener: bell.Listener, scope: trio.CancelScope) -> None:
        with contextlib.closing(listener), scope:
            while True:
                with trio.move_on_after(bell.UNRUNG_SECONDS):
                    await trio.lowlevel.wait_readable(listener)
                listener.clear()
                self._pages, self._logged = {}, {}
                self.news.beat()
