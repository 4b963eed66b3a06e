"""Comments on the lines of a feature's diff. Each is a message that only a fixer hears, in whichever run that is."""

import json
import os
from collections.abc import Iterable
from typing import Literal, NamedTuple

from . import attempts, events
from .attempts import Attempt
from .database import Tx

ADDRESS = "/comment"  # in place of a task, none of which can have this name


class Comment(NamedTuple):
    id: int
    addressed_by: int | None  # a fixer's attempt
    path: str
    line: int
    side: Literal["new", "old"]
    text: str
    at: float
    commit: str | None = None  # whose line it is

    def __str__(self) -> str:
        return f"{self.path}:{self.line}{' (a removed line)' if self.side == 'old' else ''}: {self.text}"


def add(tx: Tx, run: str, feature: str, said: tuple[str, int, str, str], commit: str | None) -> Comment:
    """`said` is its path, line, side and text. One that waits already is not added again."""
    if not any(each[2:6] == said for each in waiting(tx, feature)):
        sql = "INSERT INTO messages (key, run, feature, task, text) VALUES (?, ?, ?, ?, ?) RETURNING id"
        number = tx.value(sql, os.urandom(16).hex(), run, feature, ADDRESS, json.dumps([*said, tx.now, commit]))
        is_live = tx.value("SELECT ended_at IS NULL FROM runs WHERE id = ?", run)  # `run.finished` is a run's last
        events.append(tx, "comment.added", run if is_live else None, feature, data={"comment": number})
    return next(each for each in waiting(tx, feature) if each[2:6] == said)


def of_feature(tx: Tx, feature: str) -> list[Comment]:
    sql = """SELECT messages.id, heard_by, text FROM messages CROSS JOIN runs ON runs.id = run
             WHERE feature = ? AND task = ? AND project = ? ORDER BY messages.id"""
    return [Comment(number, by, *json.loads(text)) for number, by, text in tx.rows(sql, feature, ADDRESS, tx.project)]


def waiting(tx: Tx, feature: str) -> list[Comment]:
    return [each for each in of_feature(tx, feature) if each.addressed_by is None]


def features_waiting(tx: Tx, run: str) -> list[str]:
    sql = "SELECT DISTINCT feature FROM messages WHERE run = ? AND task = ? AND heard_by IS NULL"
    return [name for (name,) in tx.rows(sql, run, ADDRESS)]


def set_addressed(tx: Tx, fixer: Attempt, numbers: Iterable[int]) -> None:
    for number in numbers:
        if tx.run("UPDATE messages SET heard_by = ? WHERE id = ? AND heard_by IS NULL", fixer.id, number):
            attempts.announce(tx, fixer, "comment.addressed", comment=number)
