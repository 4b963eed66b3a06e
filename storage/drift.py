"""Drift, which is kept in the notes of attempts. A search of their text spares decoding the many that have none."""

from collections.abc import Sequence
from dataclasses import replace

from ..domain.drift import Drift
from ..domain.work import Notes
from . import attempts
from .attempts import Attempt
from .database import Tx

_MERGED = "SELECT id FROM attempts WHERE run = ? AND state = 'succeeded' AND task != '' AND NOT retired"


def record(tx: Tx, attempt: Attempt, notes: Notes, found: Sequence[Drift]) -> None:
    """Each finding is announced once."""
    known = {(each.kind, each.name, each.path) for each in notes.drift}
    attempts.set_work(tx, attempt.id, attempt.candidate, replace(notes, drift=tuple(found)))
    for each in found:
        if (each.kind, each.name, each.path) not in known:
            attempts.announce(tx, attempt, "drift.found", drift=each.kind, name=each.name, path=each.path or None)


def unexamined(tx: Tx, run: str, feature: str | None = None) -> list[int]:
    own, values = (" AND feature = ?", [feature]) if feature else ("", [])
    sql = f"""{_MERGED}{own} AND instr(notes, '"unexamined":true') ORDER BY id"""
    return [number for (number,) in tx.rows(sql, run, *values)]


def reshaping(tx: Tx, attempt: Attempt) -> list[Attempt]:
    """Those of its feature that merged after it began, and changed a signature or have yet to be examined."""
    sql = f"""{_MERGED} AND feature = ? AND ended_at >= ?
              AND (instr(notes, '"reshaped":[{{') OR instr(notes, '"unexamined":true')) ORDER BY id"""
    found = tx.rows(sql, attempt.run, attempt.feature, attempt.started_at)
    return [attempts.get(tx, number) for (number,) in found]
