"""Figures of a whole view, kept by its digest."""

import contextlib
import marshal
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import apsw

T = TypeVar("T")

_KEPT = 8  # of each name


def through(snapshot: apsw.Connection, name: str, digest: str, work_out: Callable[[], T]) -> T:
    if (value := kept(snapshot, name, digest)) is None:
        keep(snapshot, name, digest, value := work_out())
    return value


def kept(snapshot: apsw.Connection, name: str, digest: str) -> Any:
    """None if there is none."""
    packed = snapshot.execute("SELECT value FROM caches WHERE name = ? AND digest = ?", (name, digest)).get
    return packed and marshal.loads(packed)


def keep(snapshot: apsw.Connection, name: str, digest: str, value: Any) -> None:
    if snapshot.filename:
        # Keeping it is not worth a wait, or a failure.
        with contextlib.suppress(apsw.Error):
            writer = apsw.Connection(snapshot.filename, apsw.SQLITE_OPEN_READWRITE)
            with contextlib.closing(writer):
                writer.pragma("synchronous", "normal")
                with writer:
                    writer.execute("REPLACE INTO caches VALUES (?, ?, ?)", (name, digest, marshal.dumps(value)))
                    old = "SELECT rowid FROM caches WHERE name = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?"
                    writer.execute(f"DELETE FROM caches WHERE rowid IN ({old})", (name, _KEPT))


def every(snapshot: apsw.Connection, name: str) -> Iterator[Any]:
    """The newest first."""
    rows: Any = snapshot.execute("SELECT value FROM caches WHERE name = ? ORDER BY rowid DESC", (name,)).fetchall()
    return (marshal.loads(value) for (value,) in rows)


def clear(connection: apsw.Connection) -> None:
    connection.execute("DELETE FROM caches")
