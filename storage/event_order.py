"""All projects' events in one order. An event's position is the `seq` of the protocol `cohorte/1`."""

from typing import NamedTuple

from .database import Tx

PAGE = 1000
_LAST = 2**62


class Placed(NamedTuple):
    position: int
    project: str
    kind: str
    line: str


def latest(tx: Tx) -> int:
    return tx.value("SELECT max(position) FROM event_order") or 0


def page_after(
    tx: Tx, position: int, project: str | None = None, run: str | None = None, limit: int = PAGE, until: int = _LAST
) -> list[Placed]:
    """Of every project and run, unless one is named. A negative limit is none."""
    sql = """SELECT position, project, kind, line FROM event_order CROSS JOIN events USING (project, seq)
             WHERE position > ?1 AND position <= ?5 AND (?2 IS NULL OR event_order.project = ?2)
               AND (?3 IS NULL OR line ->> '$.run' = ?3)
             ORDER BY position LIMIT ?4"""
    return [Placed(*row) for row in tx.rows(sql, min(position, _LAST), project, run, limit, min(until, _LAST))]


def drop_before(tx: Tx, seq: int) -> None:
    sql = "DELETE FROM event_order WHERE project = ? AND seq < ? RETURNING position"
    if dropped := tx.rows(sql, tx.project, seq):
        tx.run("INSERT OR REPLACE INTO dropped_events VALUES (?, ?)", tx.project, max(dropped)[0])


def last_dropped(tx: Tx, project: str | None) -> int:
    return tx.value("SELECT max(position) FROM dropped_events WHERE ?1 IS NULL OR project = ?1", project) or 0
