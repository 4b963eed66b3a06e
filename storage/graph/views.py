"""Views: which content each path has, in a worktree or a commit."""

import marshal
import os
import time
from collections.abc import Collection, Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

import apsw


class Entry(NamedTuple):
    """What became of a file. With no content it was skipped; with a content and a reason, it was read in part."""

    content: int | None
    blob: str = ""
    reason: str = ""
    detail: str = ""


class Stamps(NamedTuple):
    """How a worktree looked at its last pass."""

    listed: bytes  # a hash of git's list and of our rules. While it holds, the paths are the same
    files: dict[str, int]


class View(NamedTuple):
    id: int
    used_at: float  # for a worktree, when a pass last began to look at all of it


def find(connection: apsw.Connection, name: str) -> View | None:
    row: Any = connection.execute("SELECT id, used_at FROM views WHERE name = ?", (name,)).fetchone()
    return row and View(*row)


def name_of(connection: apsw.Connection, view: int) -> str:
    return connection.execute("SELECT name FROM views WHERE id = ?", (view,)).get


def used_at(connection: apsw.Connection, view: int) -> float:
    return connection.execute("SELECT used_at FROM views WHERE id = ?", (view,)).get


def stamps(connection: apsw.Connection, view: int) -> Stamps | None:
    packed = connection.execute("SELECT packed FROM stamps WHERE view = ?", (view,)).get
    return packed and Stamps(*marshal.loads(packed))


def files(connection: apsw.Connection, view: int) -> dict[str, int]:
    rows: list[Any] = connection.execute("SELECT path, content FROM files WHERE view = ?", (view,)).fetchall()
    return dict(rows)


def size(connection: apsw.Connection, view: int) -> int:
    return connection.execute("SELECT count(*) FROM files WHERE view = ?", (view,)).get


def flaws(connection: apsw.Connection, view: int) -> list[tuple[str, str, str, bool]]:
    """Path, reason, detail, and whether the file is in the graph all the same."""
    sql = """SELECT path, reason, detail, content IS NOT NULL FROM flaws LEFT JOIN files USING (view, path)
        WHERE view = ? ORDER BY path"""
    rows: list[Any] = connection.execute(sql, (view,)).fetchall()
    return [(path, reason, detail, bool(is_in)) for path, reason, detail, is_in in rows]


def digest(connection: apsw.Connection, view: int) -> str:
    return f"{connection.execute('SELECT digest FROM views WHERE id = ?', (view,)).get:016x}"


def make(connection: apsw.Connection, name: str, worktree: str | None = None) -> int:
    """Or the one that has this name."""
    sql = "INSERT INTO views (name, worktree) VALUES (?, ?) ON CONFLICT DO UPDATE SET name = name RETURNING id"
    return connection.execute(sql, (name, worktree and os.fsencode(worktree))).get


def change(connection: apsw.Connection, view: int, entries: Mapping[str, Entry], gone: Collection[str]) -> set[str]:
    """The paths that now have another content, or none."""
    before: dict[str, int] = {}
    if connection.execute("SELECT EXISTS (SELECT 1 FROM files WHERE view = ?)", (view,)).get:
        for path in (*entries, *gone):
            sql = "DELETE FROM files WHERE view = ? AND path = ? RETURNING mark"
            if (mark := connection.execute(sql, (view, path)).get) is not None:
                before[path] = mark
    if connection.execute("SELECT EXISTS (SELECT 1 FROM flaws WHERE view = ?)", (view,)).get:
        connection.executemany("DELETE FROM flaws WHERE view = ? AND path = ?", ((view, p) for p in (*entries, *gone)))
    after = {path: _mark(path, entry.blob) for path, entry in entries.items() if entry.content is not None}
    rows = ((view, path, entries[path].content, mark) for path, mark in after.items())
    connection.executemany("INSERT INTO files VALUES (?, ?, ?, ?)", rows)
    flawed = ((view, path, entry.reason, entry.detail) for path, entry in entries.items() if entry.reason)
    connection.executemany("INSERT INTO flaws VALUES (?, ?, ?, ?)", flawed)
    total = int(digest(connection, view), 16)
    for mark in (*before.values(), *after.values()):
        total ^= mark
    connection.execute("UPDATE views SET digest = ? WHERE id = ?", (total, view))
    return {path for path, _ in before.items() ^ after.items()}


def stamp(connection: apsw.Connection, view: int, stamps: Stamps) -> None:
    connection.execute("REPLACE INTO stamps VALUES (?, ?)", (view, marshal.dumps(tuple(stamps))))


def touch(connection: apsw.Connection, view: int, at: float | None = None) -> None:
    connection.execute("UPDATE views SET used_at = ? WHERE id = ?", (at or time.time(), view))


def save(connection: apsw.Connection, name: str, contents: Mapping[str, int]) -> int:
    """A view of just these contents."""
    view, sql = make(connection, name), "SELECT blob FROM contents WHERE id = ?"
    entries = {path: Entry(each, connection.execute(sql, (each,)).get) for path, each in contents.items()}
    change(connection, view, entries, files(connection, view).keys() - contents.keys())
    return view


def _mark(path: str, blob: str) -> int:
    return int.from_bytes(blake2b(f"{blob} {path}".encode(), digest_size=8).digest()) >> 1
