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


def drop_before(tx: Tx, time: str, limit: int, dry_run: bool = False) -> int:
    """Drops the oldest events, up to a time and below a seq."""
    sql = "SELECT min(seq) FROM events WHERE project = ? AND line ->> '$.time' >= ?"
    keep_from = min(tx.value(sql, tx.project, time) or limit, limit, latest(tx))
    first = tx.value("SELECT min(seq) FROM events WHERE project = ?", tx.project) or keep_from
    for seq in () if dry_run else range(first, keep_from):
        tx.run("DELETE FROM events WHERE project = ? AND seq = ?", tx.project, seq)
    return max(0, keep_from - first)


def first_of(tx: Tx, run: str) -> int | None:
    sql = "SELECT seq FROM events WHERE project = ? AND kind = 'run.started' AND line ->> '$.run' = ?"
    return tx.value(sql, tx.project, run)


def first_broken_link(tx: Tx) -> int | None:
    """Where older events were dropped, the chain is taken up at the first that is left."""
    last, previous = 0, b""
    rows = tx.connection.execute("SELECT seq, line, hash FROM events WHERE project = ? ORDER BY seq", (tx.project,))
    for seq, line, digest in rows:
        if (last or seq == 1) and (seq != last + 1 or digest != _link(previous, line)):
            return last + 1
        last, previous = seq, digest
    return None


def _link(previous: bytes, line: str) -> bytes:
    return sha256(previous + line.encode()).digest()
