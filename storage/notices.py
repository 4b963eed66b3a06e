"""The channels that are switched on, how each fares, and the notices that wait for them."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ..domain import codec
from ..domain.events import Event
from ..domain.notices import Kind, Notice, Sort
from . import events
from .database import Tx

NEEDS = (
    *("approval.requested", "feature.waiting", "feature.blocked", "task.waiting", "task.blocked"),
    *("work.held", "run.stopping"),
)
OUTCOMES = ("feature.landed", "feature.cancelled", "run.finished")


class Standing(NamedTuple):
    kind: Kind
    seen: int
    not_before: float
    retry_at: float | None
    strikes: int
    trouble: str | None
    since: float | None


class Spooled(NamedTuple):
    id: int
    sort: Sort
    notice: Notice
    post: str | None
    doubts: int


class Trouble(NamedTuple):
    channel: str
    text: str
    since: float


def standings(tx: Tx) -> dict[Kind, Standing]:
    sql = "SELECT kind, seen, not_before, retry_at, strikes, trouble, since FROM channels WHERE project = ?"
    return {Kind(kind): Standing(Kind(kind), *rest) for kind, *rest in tx.rows(sql, tx.project)}


def troubles(tx: Tx) -> list[Trouble]:
    return [Trouble(each.kind, each.trouble, each.since or 0) for each in standings(tx).values() if each.trouble]


def switch_on(tx: Tx, kinds: Iterable[Kind]) -> None:
    """A new channel hears only of what follows. One that had failed for good may be tried again."""
    sql = "INSERT INTO channels (project, kind, seen) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET retry_at = 0"
    for kind in kinds:
        tx.run(sql, tx.project, kind, events.latest(tx))


def switch_off(tx: Tx, kind: Kind) -> None:
    tx.run("DELETE FROM notices WHERE project = ? AND channel = ?", tx.project, kind)
    tx.run("DELETE FROM channels WHERE project = ? AND kind = ?", tx.project, kind)


def update(tx: Tx, kind: Kind, **fields: object) -> None:
    columns = ", ".join(f"{name} = ?" for name in fields)
    tx.run(f"UPDATE channels SET {columns} WHERE project = ? AND kind = ?", *fields.values(), tx.project, kind)


def events_after(tx: Tx, seq: int, kinds: Collection[str], limit: int = -1) -> list[Event]:
    marks = ", ".join("?" * len(kinds))
    sql = f"SELECT line FROM events WHERE project = ? AND seq > ? AND kind IN ({marks}) ORDER BY seq LIMIT ?"
    return [Event(**json.loads(line)) for (line,) in tx.rows(sql, tx.project, seq, *kinds, limit)]


def has_news(tx: Tx, after: int = 0) -> bool:
    """Whether an event that follows this seq, and that some channel has not seen, may call for a person."""
    seen = tx.value("SELECT min(seen) FROM channels WHERE project = ?", tx.project)
    return seen is not None and bool(events_after(tx, max(seen, after), NEEDS, 1))


def has_urgent(tx: Tx) -> bool:
    sql = """SELECT 1 FROM notices JOIN channels ON (channels.project, kind) = (notices.project, channel)
             WHERE notices.project = ? AND sort = ? AND retry_at NOT NULL LIMIT 1"""
    return bool(tx.value(sql, tx.project, Sort.NEED))


def add(tx: Tx, kind: Kind, sort: Sort, notice: Notice, subject: str | None = None) -> None:
    sql = "INSERT OR REPLACE INTO notices (project, channel, sort, subject, content) VALUES (?, ?, ?, ?, ?)"
    tx.run(sql, tx.project, kind, sort, subject, codec.dumps(notice))


def spooled(tx: Tx, kind: Kind, sort: Sort) -> list[Spooled]:
    return _select(tx, kind, "sort = ?", sort)


def in_post(tx: Tx, kind: Kind, post: str) -> list[Spooled]:
    return _select(tx, kind, "post = ?", post)


def put_in_post(tx: Tx, rows: Iterable[Spooled], post: str | None, doubts: int) -> None:
    for row in rows:
        tx.run("UPDATE notices SET post = ?, doubts = ? WHERE id = ?", post, doubts, row.id)


def remove(tx: Tx, rows: Iterable[Spooled]) -> None:
    for row in rows:
        tx.run("DELETE FROM notices WHERE id = ?", row.id)


def _select(tx: Tx, kind: Kind, where: str, value: str) -> list[Spooled]:
    sql = f"SELECT id, sort, content, post, doubts FROM notices WHERE project = ? AND channel = ? AND {where}"
    found = tx.rows(f"{sql} ORDER BY id", tx.project, kind, value)
    return [Spooled(number, Sort(sort), codec.loads(Notice, content), *rest) for number, sort, content, *rest in found]
