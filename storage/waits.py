"""What keeps a run's ready work from starting, for `fleet status` and for the fleets of other projects."""

from collections.abc import Sequence
from typing import NamedTuple

from .database import Tx


class Wait(NamedTuple):
    key: str
    reason: str
    feature: str
    task: str
    slot_of: str | None = None


def of_run(tx: Tx, run: str) -> list[Wait]:
    sql = "SELECT key, reason, feature, task, slot_of FROM waits WHERE run = ? ORDER BY key"
    return [Wait(*row) for row in tx.rows(sql, run)]


def replace(tx: Tx, run: str, waits: Sequence[Wait]) -> None:
    """One that goes on keeps its place in line."""
    since = dict(tx.rows("DELETE FROM waits WHERE run = ? RETURNING key, since", run))
    for wait in waits:
        tx.run("INSERT INTO waits VALUES (?, ?, ?, ?, ?, ?, ?)", run, *wait, since.get(wait.key, tx.now))


def ahead_of(tx: Tx, run: str, account: str) -> list[tuple[str, str]]:
    """The projects and runs that have waited longer for a slot of this account."""
    sql = """SELECT DISTINCT project, run FROM waits JOIN runs ON runs.id = run WHERE slot_of = ?2 AND run != ?1
             AND since < coalesce((SELECT min(since) FROM waits WHERE run = ?1 AND slot_of = ?2), 9e999)"""
    return tx.rows(sql, run, account)
