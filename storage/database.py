"""Opening the database, and transactions on it."""

import errno
import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

import apsw

from ..domain.errors import CohorteError, Unavailable
from . import ballast, bell, migrations

T = TypeVar("T")

BUSY_SECONDS = 30
_STATEMENTS = 400  # a run uses more than the 100 that are kept prepared by default

# For how many seconds an attempt's agent has worked, by run and attempt. None if that is not known.
Stopwatch = Callable[[str, int], float | None]


class Tx:
    """What a transaction function is given: the connection, its project, and one reading of the clock."""

    __slots__ = ("connection", "now", "project", "stopwatch")

    def __init__(
        self, connection: apsw.Connection, project: str, now: float, stopwatch: Stopwatch | None = None
    ) -> None:
        self.connection, self.project, self.now, self.stopwatch = connection, project, now, stopwatch

    def of(self, project: str) -> "Tx":
        """The same transaction, seen from another project."""
        return Tx(self.connection, project, self.now, self.stopwatch)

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
        self.stopwatch: Stopwatch | None = None
        try:
            try:
                self._open(apsw.Connection(path, statementcachesize=_STATEMENTS), guard)
            except apsw.IOError as error:
                if getattr(error, "extendedresult", None) != apsw.SQLITE_IOERR_SHMSIZE:
                    raise
                self.close()
                self._open(_without_shared_memory(path), guard)
        except apsw.Error as error:
            raise self.explain(error) from error

    def _open(self, connection: apsw.Connection, guard: Callable[[], None]) -> None:
        self.connection = connection
        connection.set_busy_timeout(BUSY_SECONDS * 1000)
        # Otherwise SQLite plans a statement again at each use, if a bound value could suit a partial index or a LIMIT.
        connection.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)
        connection.execute("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
        migrations.migrate(connection, self.path, guard=guard)

    def tx(self) -> Tx:
        return Tx(self.connection, self._project, self._clock(), self.stopwatch)

    def read(self, query: Callable[[Tx], T]) -> T:
        return self._transact("BEGIN", query)

    def write(self, transaction: Callable[[Tx], T]) -> T:
        ballast.make_room(self.path)
        result = self._transact("BEGIN IMMEDIATE", transaction)
        bell.ring(self.path)
        return result

    def obstacle(self, seconds: float) -> str | None:
        """What keeps it from being written, after waiting this long for its lock."""
        full = "The disk of the data directory is full."
        if not ballast.make_room(self.path):
            return full
        self.connection.set_busy_timeout(round(seconds * 1000))
        try:
            self.connection.execute("BEGIN IMMEDIATE; ROLLBACK")
        except apsw.BusyError:
            return f"Another process holds the write lock of the database {self.path}."
        except apsw.Error as error:
            return self.explain(error).message
        finally:
            self.connection.set_busy_timeout(BUSY_SECONDS * 1000)
        return None

    def is_full(self, error: Exception) -> bool:
        over_quota = isinstance(error, apsw.IOError) and self.connection.system_errno in (errno.ENOSPC, errno.EDQUOT)
        return over_quota or isinstance(error, apsw.FullError)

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
                    "Run `cohorte restore` with a backup, or move it and its -wal file aside to start a new one. "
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


def _without_shared_memory(path: str) -> apsw.Connection:
    """The first connection makes an index file, for which a full disk has no room. This one can only read."""
    address = "".join(f"%{byte:02x}" for byte in os.fsencode(path))
    return apsw.Connection(f"file:{address}?readonly_shm=1", flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
