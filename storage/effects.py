"""The rows of the effect journal. `actors/journal.py` is their one user."""

from enum import StrEnum
from typing import NamedTuple

from .database import Tx


class EffectState(StrEnum):
    INTENDED = "intended"
    DONE = "done"
    VOID = "void"


class Effect(NamedTuple):
    key: str
    kind: str
    detail: str
    state: EffectState


def intend(tx: Tx, key: str, kind: str, detail: str) -> None:
    sql = """INSERT INTO effects VALUES (?1, ?2, ?3, ?4, 'intended')
             ON CONFLICT DO UPDATE SET detail = ?4, state = 'intended' WHERE state != 'done'"""
    if not tx.run(sql, key, tx.project, kind, detail):
        raise ValueError(f"the effect {key} has already happened")


def settle(tx: Tx, key: str, happened: bool) -> None:
    state = EffectState.DONE if happened else EffectState.VOID
    tx.run("UPDATE effects SET state = ? WHERE key = ? AND state = 'intended'", state, key)


def find(tx: Tx, key: str) -> Effect | None:
    rows = tx.rows("SELECT kind, detail, state FROM effects WHERE key = ?", key)
    return next((Effect(key, kind, detail, EffectState(state)) for kind, detail, state in rows), None)


def open_intents(tx: Tx) -> list[Effect]:
    rows = tx.rows("SELECT key, kind, detail FROM effects WHERE project = ? AND state = 'intended'", tx.project)
    return [Effect(key, kind, detail, EffectState.INTENDED) for key, kind, detail in rows]
