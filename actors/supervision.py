"""The restart policy: one for one, with back-off, and a limit."""

import contextlib
import errno
import logging
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import trio

from ..domain.errors import first_cause
from ..domain.text import one_line
from ..storage import events, rows
from ..storage.database import Tx
from ..storage.store import Store
from .mailbox import Mailbox

K = TypeVar("K", bound=Hashable)
M = TypeVar("M", bound=Hashable)

# The pauses add up to half a minute, which outlasts a config file that is being edited or a brief lack of memory.
MOST_CRASHES = 8
WINDOW_SECONDS = 600.0
FIRST_PAUSE_SECONDS = 0.25
FULL_DISK_PAUSE_SECONDS = 1.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Child(Generic[M]):
    name: str
    run: str | None
    body: Callable[[Mailbox[M]], Awaitable[None]]
    give_up: Callable[[str], Awaitable[None]]  # blocks its work, with this reason
    then: Callable[[], Awaitable[None]] | None = None  # called when it has returned or been given up


class Children(Generic[K, M]):
    def __init__(self, nursery: trio.Nursery, store: Store) -> None:
        self._nursery, self._store = nursery, store
        self._living: dict[K, tuple[Mailbox[M], trio.CancelScope]] = {}
        self._departure = trio.Event()

    def __contains__(self, key: K) -> bool:
        return key in self._living

    def __len__(self) -> int:
        return len(self._living)

    def start(self, key: K, child: Child[M], mailbox: Mailbox[M] | None = None) -> None:
        self._living[key] = entry = (mailbox or Mailbox[M](), trio.CancelScope())
        self._nursery.start_soon(self._keep, key, child, *entry, name=child.name)

    async def tell(self, key: K, message: M) -> None:
        if key in self._living:
            await self._living[key][0].send(message)

    async def tell_all(self, message: M) -> None:
        for key in list(self._living):
            await self.tell(key, message)

    def dismiss(self, key: K) -> None:
        if key in self._living:
            self._living[key][1].cancel()

    async def dismiss_and_wait(self, key: K) -> None:
        self.dismiss(key)
        while key in self._living:
            await self._departure.wait()

    async def _keep(self, key: K, child: Child[M], mailbox: Mailbox[M], scope: trio.CancelScope) -> None:
        with scope:
            await supervise(child, mailbox, self._store)
        del self._living[key]
        self._departure.set()
        self._departure = trio.Event()
        if child.then:
            await child.then()


async def supervise(child: Child[M], mailbox: Mailbox[M], store: Store) -> None:
    """If giving up fails too, the parent crashes, and its own parent takes over."""
    crashes: list[float] = []
    while True:
        try:
            await child.body(mailbox)
            return
        except Exception as error:
            log.exception("%s crashed", child.name)
            cause = first_cause(error)
        if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT):  # no fault of the child's
            await trio.sleep(FULL_DISK_PAUSE_SECONDS)
            continue
        now = trio.current_time()
        crashes = [*(earlier for earlier in crashes if now - earlier < WINDOW_SECONDS), now]
        data = {"actor": child.name, "error": type(cause).__name__, "restarted": len(crashes) < MOST_CRASHES}
        with contextlib.suppress(Exception):  # the store may be what failed
            await store.write(partial(_announce_crash, run=child.run, data=data))
        if len(crashes) >= MOST_CRASHES:
            said = one_line(f"{type(cause).__name__}: {cause}")
            await child.give_up(f"Cohorte's {child.name} crashed {len(crashes)} times ({said}).")
            return
        await trio.sleep(FIRST_PAUSE_SECONDS * 2 ** (len(crashes) - 1))


def _announce_crash(tx: Tx, run: str | None, data: Mapping[str, object]) -> None:
    """`run.finished` stays a run's last event."""
    found = rows.find_run(tx, run) if run else None
    events.append(tx, "actor.crashed", None if found and found.ended_at is not None else run, data=data)
