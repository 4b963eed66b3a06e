"""Messages to agents, and their receipts."""

from typing import NamedTuple

from . import attempts, comments, events
from .attempts import Attempt
from .database import Tx

NOTICE = "drift "  # begins the key of one that is from cohorte, not from a person


class Message(NamedTuple):
    id: int
    task: str
    text: str
    heard_by: int | None
    mid_turn: int
    is_notice: int


def send(tx: Tx, key: str, run: str, feature: str, task: str, text: str) -> None:
    sql = "INSERT INTO messages (key, run, feature, task, text) VALUES (?, ?, ?, ?, ?) RETURNING id"
    number = tx.value(sql, key, run, feature, task, text)
    events.append(tx, "message.queued", run, feature, task or None, {"message": number})


def find(tx: Tx, key: str) -> Message | None:
    return next(iter(_select(tx, "key = ?", key)), None)


def of_feature(tx: Tx, run: str, feature: str) -> list[Message]:
    return _select(tx, "run = ? AND feature = ? AND task != ?", run, feature, comments.ADDRESS)


def addressed_to(tx: Tx, attempt: Attempt) -> list[Message]:
    return [each for each in of_feature(tx, attempt.run, attempt.feature) if each.task in ("", attempt.task)]


def confirm(tx: Tx, attempt: Attempt, message: Message, mid_turn: bool) -> None:
    """The first agent to hear it gives the receipt."""
    sql = "UPDATE messages SET heard_by = ?, mid_turn = ? WHERE id = ? AND heard_by IS NULL"
    if tx.run(sql, attempt.id, int(mid_turn), message.id):
        attempts.announce(tx, attempt, "message.delivered", message=message.id, mid_turn=mid_turn)


def _select(tx: Tx, where: str, *values: object) -> list[Message]:
    sql = f"SELECT id, task, text, heard_by, mid_turn, key GLOB '{NOTICE}*' FROM messages WHERE {where} ORDER BY id"
    return [Message(*row) for row in tx.rows(sql, *values)]
