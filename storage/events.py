"""The event log: append-only, and hash-chained for each project."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from hashlib import sha256
from typing import NamedTuple

from .database import Tx

PAGE = 500


class Logged(NamedTuple):
    seq: int
    kind: str
    line: str


def append(
    tx: Tx,
    kind: str,
    run: str | None,
    feature: str | None = None,
    task: str | None = None,
    data: Mapping[str, object] | None = None,
) -> None:
    last = tx.rows("SELECT seq, hash FROM events WHERE project = ? ORDER BY seq DESC LIMIT 1", tx.project)
    seq, previous = last[0] if last else (0, b"")
    time = datetime.fromtimestamp(tx.now, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    event = {"seq": seq + 1, "time": time, "kind": kind, "run": run, "feature": feature, "task": task}
    line = json.dumps(event | {"data": dict(data or {})})
    tx.run("INSERT INTO events VALUES (?, ?, ?, ?, ?)", tx.project, seq + 1, kind, line, _link(previous, line))


def latest(tx: Tx) -> int:
    return tx.value("SELECT max(seq) FROM events WHERE project = ?", tx.project) or 0


def page_after(tx: Tx, seq: int) -> list[Logged]:
    sql = "SELECT seq, kind, line FROM events WHERE project = ? AND seq > ? ORDER BY seq LIMIT ?"
    return [Logged(*row) for row in tx.rows(sql, tx.project, min(seq, 2**62), PAGE)]


def crashes(tx: Tx, run: str) -> dict[str, int]:
    """How often each actor of a run has crashed."""
    sql = """SELECT line ->> '$.data.actor', count(*) FROM events
             WHERE project = ? AND kind = 'actor.crashed' AND coalesce(line ->> '$.run', ?2) = ?2 GROUP BY 1"""
    return dict(tx.rows(sql, tx.project, run))


def first_broken_link(tx: Tx) -> int | None:
    previous = b""
    rows = tx.connection.execute("SELECT seq, line, hash FROM events WHERE project = ? ORDER BY seq", (tx.project,))
    for expected, (seq, line, digest) in enumerate(rows, start=1):
        if seq != expected or digest != _link(previous, line):
            return expected
        previous = digest
    return None


def _link(previous: bytes, line: str) -> bytes:
    return sha256(previous + line.encode()).digest()
