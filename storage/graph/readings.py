"""What came of each blob, so that none is parsed twice; and forgetting what no view needs."""

import os
import time
from typing import Any, NamedTuple

import apsw

from . import contents
from .contents import Packed

_KEPT_COMMITS = 16
_HOUR, _DAY = 3600, 86400


class Reading(NamedTuple):
    content: int | None
    size: int  # of the blob
    lines: int
    reason: str
    detail: str


class Outcome(NamedTuple):
    """A reading that is not stored yet."""

    blob: str
    language: str
    packed: tuple[Any, ...] | None
    size: int
    lines: int
    reason: str = ""
    detail: str = ""


def find(connection: apsw.Connection, blob: str, language: str) -> Reading | None:
    sql = "SELECT content, size, lines, reason, detail FROM readings WHERE blob = ? AND language = ?"
    row: Any = connection.execute(sql, (blob, language)).get
    return row and Reading(*row)


def add(connection: apsw.Connection, outcome: Outcome) -> None:
    """It takes the place of an earlier reading in every view."""
    old = find(connection, outcome.blob, outcome.language)
    if old and old.content is not None:
        if not outcome.packed:
            return
        contents.remove(connection, old.content)
    content = contents.add(connection, Packed(*outcome.packed)) if outcome.packed else None
    if old and old.content is not None:
        connection.execute("UPDATE files SET content = ? WHERE content = ?", (content, old.content))
    row = (*outcome[:2], content, *outcome[3:], time.time())
    connection.execute("REPLACE INTO readings VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def totals(connection: apsw.Connection) -> tuple[int, int]:
    """Of views and of contents."""
    return connection.execute("SELECT (SELECT count(*) FROM views), count(content) FROM readings").get


def languages(connection: apsw.Connection, view: int) -> dict[str, int]:
    sql = """SELECT language, count(*) FROM readings CROSS JOIN files USING (content) WHERE view = ?
        GROUP BY language ORDER BY 2 DESC, 1"""
    rows: list[Any] = connection.execute(sql, (view,)).fetchall()
    return dict(rows)


def drop_views(connection: apsw.Connection, unused_since: float = 0) -> int:
    """Those of worktrees that are gone, and of commits that no one has asked about lately."""
    now = time.time()
    rows: list[Any] = connection.execute("SELECT id, used_at, worktree FROM views ORDER BY used_at DESC").fetchall()
    old = [view for view, _, folder in rows if folder and not os.path.exists(folder + b"/.git")]
    for rank, (view, used_at) in enumerate((view, used_at) for view, used_at, folder in rows if not folder):
        if used_at <= max(unused_since, now - (14 * _DAY if rank < _KEPT_COMMITS else _HOUR)):
            old.append(view)
    for table, column in (("files", "view"), ("flaws", "view"), ("stamps", "view"), ("views", "id")):
        connection.executemany(f"DELETE FROM {table} WHERE {column} = ?", [(view,) for view in old])
    return len(old)


def drop_contents(connection: apsw.Connection, read_before: float = 0) -> int:
    """Those in no view. Recent ones stay: they may be of a pass that was killed, or of the branch just left."""
    sql = """DELETE FROM readings WHERE read_at <= ?
        AND NOT EXISTS (SELECT 1 FROM files WHERE content = readings.content) RETURNING content"""
    rows: list[Any] = connection.execute(sql, (max(read_before, time.time() - 3 * _DAY),)).fetchall()
    old = [content for (content,) in rows if content is not None]
    for content in old:
        contents.remove(connection, content)
    return len(old)
