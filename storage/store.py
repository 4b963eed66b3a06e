"""The store as actors see it: reads are immediate, and a write returns once it is durable."""

import errno
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import apsw
import trio

from . import ballast, bell
from .database import Database, Tx

T = TypeVar("T")

_LOOK_FOR_ROOM_SECONDS = 0.25
_BALLAST_SECONDS = 10.0


class Store(Protocol):
    def read(self, query: Callable[[Tx], T]) -> T: ...

    async def write(self, transaction: Callable[[Tx], T]) -> T: ...


class InlineStore:
    """For a process that has nothing to do while it waits for the disk."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, query: Callable[[Tx], T]) -> T:
        return self._database.read(query)

    async def write(self, transaction: Callable[[Tx], T]) -> T:
        return self._database.write(transaction)


@dataclass
class _Write:
    transaction: Callable[[Tx], Any]
    durable: trio.Event = field(default_factory=trio.Event)
    result: Any = None
    error: Exception | None = None


class GroupCommitStore:
    """Writes that arrive together share one commit, each in a savepoint of its own.

    Transaction functions run on trio's thread. Only the commit, which waits for the disk, leaves it:
    a thread that ran every statement would fight for the interpreter lock after each one.

    Writes wait for another process's lock, and for room on the disk. A function is never run twice, since it may
    have changed its actor's memory: if the disk fills under it, it raises ENOSPC and the actor starts afresh.
    """

    def __init__(self, reader: Database, writer: Database, on_commit: Callable[[], None]) -> None:
        self._reader, self._writer, self._on_commit = reader, writer, on_commit
        self._waiting: list[_Write] = []
        self._arrived = trio.Event()
        self.first: Callable[[Tx], None] = lambda _: None  # runs before the writes of every commit
        writer.connection.set_busy_timeout(0)

    def read(self, query: Callable[[Tx], T]) -> T:
        return self._reader.read(query)

    async def write(self, transaction: Callable[[Tx], T]) -> T:
        self._waiting.append(write := _Write(transaction))
        self._arrived.set()
        await write.durable.wait()
        if write.error:
            raise write.error
        return write.result

    async def serve(self) -> None:
        ballast_due = trio.current_time()
        while True:
            await self._arrived.wait()
            if trio.current_time() >= ballast_due:
                ballast.take_on(self._writer.path)
                ballast_due = trio.current_time() + _BALLAST_SECONDS
            await self._begin()
            batch, self._waiting, self._arrived = self._waiting, [], trio.Event()
            try:
                self.first(self._writer.tx())
                for write in batch:
                    self._apply(write)
                await self._commit()
            except apsw.Error as error:
                cause = self._as_told(error)
                if self._writer.connection.in_transaction:
                    self._writer.connection.execute("ROLLBACK")
                for write in batch:
                    write.error = cause
            for write in batch:
                write.durable.set()
            self._on_commit()
            bell.ring(self._writer.path)

    async def _begin(self) -> None:
        """Waits for as long as another process holds the write lock, or the disk is full."""
        pause = 0.001
        while True:
            while not ballast.make_room(self._writer.path):  # noqa: ASYNC110 - nothing announces free space
                await trio.sleep(_LOOK_FOR_ROOM_SECONDS)
            try:
                self._writer.connection.execute("BEGIN IMMEDIATE")
                return
            except apsw.BusyError:
                await trio.sleep(pause)
                pause = min(pause * 2, 0.2)

    async def _commit(self) -> None:
        await trio.to_thread.run_sync(self._writer.connection.execute, "COMMIT")

    def _apply(self, write: _Write) -> None:
        connection = self._writer.connection
        connection.execute("SAVEPOINT one")
        try:
            write.result = write.transaction(self._writer.tx())
        except Exception as error:
            if not connection.in_transaction:  # SQLite gave up the whole batch, as on a full disk
                raise
            write.error = self._as_told(error)
            connection.execute("ROLLBACK TO one")
        connection.execute("RELEASE one")

    def _as_told(self, error: Exception) -> Exception:
        if not self._writer.is_full(error):
            return error
        ballast.give_up(self._writer.path)
        return OSError(errno.ENOSPC, "No space is left for the database")
