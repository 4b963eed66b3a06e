"""Sums and counts for the views, which must not read a large run row by row."""

from typing import NamedTuple

from .database import Tx


class Effort(NamedTuple):
    attempts: int
    started_at: float | None
    ended_at: float | None  # of the last attempt that has ended
    cost: float | None


NO_EFFORT = Effort(0, None, None, None)


def task_states(tx: Tx, run: str) -> dict[str, int]:
    return dict(tx.rows("SELECT state, count(*) FROM tasks WHERE run = ? GROUP BY state", run))


def agents_at_work(tx: Tx, run: str) -> int:
    sql = """SELECT count(*) FROM attempts INDEXED BY one_open_attempt
             WHERE run = ? AND ended_at IS NULL AND state = 'working' AND agent NOT NULL"""
    return tx.value(sql, run)


def efforts(tx: Tx, run: str, feature: str | None = None) -> dict[tuple[str, str], Effort]:
    """By feature and task. Under the task '', that of the whole feature."""
    sums = """count(*), min(started_at), max(ended_at), round(sum(cost), 6) FROM attempts
              WHERE run = ?1 AND (?2 IS NULL OR feature = ?2)"""
    sql = f"""SELECT feature, task, {sums} AND task != '' GROUP BY feature, task
              UNION ALL SELECT feature, '', {sums} GROUP BY feature"""
    return {(owner, task): Effort(*rest) for owner, task, *rest in tx.rows(sql, run, feature)}


def last_activity(tx: Tx, run: str, feature: str) -> float | None:
    return tx.value("SELECT max(ended_at) FROM attempts WHERE run = ? AND feature = ?", run, feature)


def last_sign_of_work(tx: Tx, run: str) -> float | None:
    return tx.value("SELECT max(coalesce(ended_at, started_at)) FROM attempts WHERE run = ?", run)


def is_dismissed(tx: Tx, run: str, feature: str) -> bool:
    """To cancel a blocked feature changes no state, so the inbox is asked."""
    sql = """SELECT 1 FROM commands WHERE run = ? AND kind = 'Cancel' AND detail ->> '$.feature' = ?
             AND refusal IS NULL AND handled_at >= ?"""
    return bool(tx.value(sql, run, feature, last_activity(tx, run, feature) or 0))


def reviewed_commits(tx: Tx, run: str, feature: str) -> list[str | None]:
    """One for each of the feature's findings, in their order."""
    sql = """SELECT seed FROM findings CROSS JOIN attempts ON attempts.id = attempt
             WHERE findings.run = ? AND findings.feature = ? ORDER BY findings.id"""
    return [commit for (commit,) in tx.rows(sql, run, feature)]


def event_line(tx: Tx, seq: int) -> str | None:
    return tx.value("SELECT line FROM events WHERE project = ? AND seq = ?", tx.project, seq)
