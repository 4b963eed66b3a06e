"""The real database in memory, called inline, and a world that remembers who was given which fence."""

import contextlib
from dataclasses import dataclass
from functools import cache

import trio

from cohorte.actors.world import Fenced, World
from cohorte.storage.database import Database, Tx

PROJECT = "simulated"


@cache
def _connection():
    """One for all runs of a process, so that statements are prepared once."""
    return Database(":memory:", PROJECT).connection


class _Remembering(Tx):
    """Between two writes the same query has the same answer, and actors ask it often."""

    __slots__ = ("answers",)

    def rows(self, sql, *values):
        if (found := self.answers.get(key := (sql, values))) is None:
            found = self.answers[key] = super().rows(sql, *values)
        return found.copy()


class InlineStore:
    def __init__(self, fate, now):
        self._fate, self._now, self.connection = fate, now, _connection()
        self.on_commit = lambda: None
        self._reader = _Remembering(self.connection, PROJECT, 0)
        self._reader.answers = {}

    @contextlib.contextmanager
    def emptied_afterwards(self):
        self.connection.execute("BEGIN")
        try:
            yield
        finally:
            self.connection.execute("ROLLBACK")

    def read(self, query):
        self._reader.now = self._now()
        return query(self._reader)

    def write_now(self, transaction):
        with self.connection:
            result = transaction(Tx(self.connection, PROJECT, self._now()))
        self._reader.answers.clear()
        self.on_commit()
        return result

    async def write(self, transaction):
        """As in the supervisor, a write that has been handed in is made even if its actor is dismissed."""
        try:
            await self._fate.before()
        except trio.Cancelled:
            if not self._fate.supervisor.cancel_called:
                with contextlib.suppress(Exception):
                    self.write_now(transaction)
            raise
        result = self.write_now(transaction)
        await self._fate.after()
        await trio.lowlevel.checkpoint_if_cancelled()
        return result


@dataclass(frozen=True)
class WatchedFence(Fenced):
    watch: object

    async def write(self, transaction):
        def watched(tx):
            self.watch.writing(self, transaction)
            return transaction(tx)

        return await super().write(watched)


def watched_world(watch, *parts):
    class Watched(World):
        async def take_lease(self, resource):
            fenced = await super().take_lease(resource)
            watch.granted(fenced.lease)
            return WatchedFence(fenced.store, fenced.lease, watch)

    return Watched(*parts)
