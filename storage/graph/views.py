"""Views: which content each path has, in a worktree or a commit."""

from collections.abc import Mapping
from typing import Any

import apsw


def files(connection: apsw.Connection, view: int) -> dict[str, int]:
    rows: list[Any] = connection.execute("SELECT path, content FROM files WHERE view = ?", (view,)).fetchall()
    return dict(rows)


def save(connection: apsw.Connection, name: str, contents: Mapping[str, int]) -> int:
    view = connection.execute(
        "INSERT INTO views (name) VALUES (?) ON CONFLICT DO UPDATE SET name = name RETURNING id", (name,)
    ).get
    connection.execute("DELETE FROM files WHERE view = ?", (view,))
    connection.executemany("INSERT INTO files VALUES (?, ?, ?)", ((view, *each) for each in contents.items()))
    return view
