"""Opening the database, and transactions on it."""

import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

import apsw

from ..domain.errors import CohorteError, Unavailable
from . import migrations

T = TypeVar("T")

BUSY_SECONDS = 30


class Tx:
    """What a transaction function is given: the connection, its project, and one reading of the clock."""

    __slots__ = ("connection", "now", "project")

    def __init__(self, connection: apsw.Connection, project: str, now: float) -> None:
        self.connection, self.project, self.now = connection, project, now

    def rows(self, sql: str, *values: Any) -> list[Any]:
        return self.connection.execute(sql, values).fetchall()

    def value(self, sql: str, *values: Any) -> Any:
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def run(self, sql: str, *values: Any) -> int:
        """Returns how many rows changed."""
        self.connection.execute(sql, values)
        return self.connection.changes()


class Database:
    """One connection, seen from one project. Transactions run inline."""

    def __init__(
        self, path: str, project: str, clock: Callable[[], float] = time.time, guard: Callable[[], None] = lambda: None
    ) -> None:
        self.path, self._project, self._clock = path, project, clock
        try:
            self.connection = apsw.Connection(path)
            self.connection.set_busy_timeout(BUSY_SECONDS * 1000)
            self.connection.execute("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
            migrations.migrate(self.connection, path, guard=guard)
        except apsw.Error as error:
            raise self.explain(error) from error

    def tx(self) -> Tx:
        return Tx(self.connection, self._project, self._clock())

    def read(self, query: Callable[[Tx], T]) -> T:
        return self._transact("BEGIN", query)

    def write(self, transaction: Callable[[Tx], T]) -> T:
        return self._transact("BEGIN IMMEDIATE", transaction)

    def check_integrity(self) -> None:
        if (verdict := self.read(lambda tx: tx.value("PRAGMA quick_check(1)"))) != "ok":
            raise self.explain(apsw.CorruptError(verdict))

    def close(self) -> None:
        self.connection.close()

    def _transact(self, begin: str, function: Callable[[Tx], T]) -> T:
        try:
            self.connection.execute(begin)
            try:
                result = function(self.tx())
                self.connection.execute("COMMIT")
                return result
            finally:
                if self.connection.in_transaction:
                    self.connection.execute("ROLLBACK")
        except apsw.Error as error:
            raise self.explain(error) from error

    def explain(self, error: apsw.Error) -> CohorteError:
        match error:
            case apsw.CorruptError() | apsw.NotADBError():
                return Unavailable(
                    f"The database {self.path} is corrupt ({error}).",
                    "Restore it from a backup, or move it and its -wal file aside to start a new one. "
                    "Landed work, and all that is under refs/cohorte/, is in git and is safe.",
                    code="DATABASE_CORRUPT",
                )
            case apsw.BusyError():
                return Unavailable(
                    f"Another process has held the database {self.path} for {BUSY_SECONDS} seconds.",
                    "Close the program that has it open, then try again.",
                    code="DATABASE_BUSY",
                    retryable=True,
                )
            case apsw.CantOpenError() | apsw.ReadOnlyError() | apsw.FullError() | apsw.IOError():
                return Unavailable(
                    f"The database in {os.path.dirname(self.path)} cannot be written ({error}).",
                    "Check that folder's permissions and free space, or choose another with --data-dir.",
                )
            case _:
                return CohorteError(f"The database {self.path} failed: {error}.", "Please report this as a bug.")
