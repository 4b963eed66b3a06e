"""Work that has been put before a manager agent, and what was decided."""

from typing import NamedTuple

from ..domain import codec
from ..domain.deciding import Decision
from ..domain.states import Role
from .database import Tx


class Referral(NamedTuple):
    id: int
    run: str
    feature: str
    task: str
    cause: str
    role: Role
    is_open: bool  # it awaits a decision
    is_closed: bool  # its decision was carried out, or it was withdrawn
    decision: Decision | None


def make(tx: Tx, run: str, feature: str, task: str, role: Role, cause: str) -> None:
    sql = "INSERT INTO referrals (run, feature, task, role, cause, state) VALUES (?, ?, ?, ?, ?, 'open')"
    tx.run(sql, run, feature, task, role, cause)


def get(tx: Tx, number: int) -> Referral:
    return _select(tx, "id = ?", number)[0]


def unclosed(tx: Tx, run: str) -> list[Referral]:
    return _select(tx, "run = ? AND state != 'closed'", run)


def of_feature(tx: Tx, run: str, feature: str) -> list[Referral]:
    return _select(tx, "run = ? AND feature = ? AND NOT retired", run, feature)


def awaiting(tx: Tx, run: str, feature: str) -> Referral | None:
    """A feature's referrals are decided one at a time, oldest first."""
    return next((each for each in unclosed(tx, run) if each.feature == feature and each.is_open), None)


def decide(tx: Tx, number: int, decision: Decision) -> None:
    sql = "UPDATE referrals SET state = 'decided', decision = ? WHERE id = ? AND state = 'open'"
    tx.run(sql, codec.dumps(decision), number)


def close(tx: Tx, number: int) -> None:
    tx.run("UPDATE referrals SET state = 'closed' WHERE id = ?", number)


def withdraw(tx: Tx, run: str, feature: str, task: str | None = None) -> None:
    sql = """UPDATE referrals SET state = 'closed', decision = NULL
             WHERE run = ?1 AND feature = ?2 AND coalesce(task = ?3, 1) AND state != 'closed'"""
    tx.run(sql, run, feature, task)


def _select(tx: Tx, where: str, *values: object) -> list[Referral]:
    sql = f"SELECT id, run, feature, task, cause, role, state, decision FROM referrals WHERE {where} ORDER BY id"
    return [
        Referral(number, run, feature, task, cause, Role(role), state == "open", state == "closed", decision)
        for number, run, feature, task, cause, role, state, text in tx.rows(sql, *values)
        for decision in [codec.loads(Decision, text) if text else None]
    ]
