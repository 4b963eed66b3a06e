"""Requests that carry an id, and what they were answered."""

from typing import NamedTuple

from ..domain import limits
from .database import Tx


class Reply(NamedTuple):
    digest: str
    result: str | None  # None: it was begun, and not finished


def find(tx: Tx, request: str) -> Reply | None:
    rows = tx.rows("SELECT digest, result FROM replies WHERE id = ?", request)
    return Reply(*rows[0]) if rows else None


def begin(tx: Tx, request: str, digest: str) -> None:
    tx.run("DELETE FROM replies WHERE created_at < ?", tx.now - limits.REPLY_SECONDS)
    tx.run("INSERT INTO replies VALUES (?, ?, NULL, ?)", request, digest, tx.now)


def finish(tx: Tx, request: str, result: str) -> None:
    tx.run("UPDATE replies SET result = ? WHERE id = ?", result, request)


def forget(tx: Tx, request: str) -> None:
    tx.run("DELETE FROM replies WHERE id = ?", request)
