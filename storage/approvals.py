"""Requests for a person's approval: the one mechanism behind every gate."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from ..domain.states import ApprovalState, Gate
from ..domain.text import printable
from . import events
from .database import Tx


class Approval(NamedTuple):
    id: int
    gate: Gate
    state: ApprovalState
    run: str
    feature: str
    task: str
    subject: str
    summary: str
    note: str
    answered_by: str | None
    for_run: int
    requested_at: float
    expires_at: float | None

    @property
    def task_name(self) -> str | None:
        return (self.feature and self.task) or None


class Question(NamedTuple):
    run: str
    feature: str
    task: str
    gate: Gate
    subject: str  # what is approved; the request is bound to its hash
    summary: str = ""


def standing(tx: Tx, question: Question) -> Approval | None:
    """The latest request about this very subject, or an approval that was given for the whole run."""
    where = """WHERE run = ? AND feature = ? AND task = ? AND gate = ? AND subject = ? AND NOT retired
               ORDER BY id DESC LIMIT 1"""
    own = _select(tx, where, *question[:4], _hash(question.subject))
    blanket = _select(tx, "WHERE run = ? AND gate = ? AND for_run LIMIT 1", question.run, question.gate)
    denied = [each for each in own if each.state is ApprovalState.DENIED]
    return next(iter(denied or blanket or own), None)


def ask(tx: Tx, question: Question, expire: float | None) -> Approval | None:
    """The pending request; None if it is approved already."""
    if (found := standing(tx, question)) and found.state in (ApprovalState.APPROVED, ApprovalState.PENDING):
        return found if found.state is ApprovalState.PENDING else None
    for earlier in pending(tx, question.run, question.feature):
        if (earlier.task, earlier.gate) == (question.task, question.gate):
            close(tx, earlier, ApprovalState.SUPERSEDED)
    sql = """INSERT INTO approvals (run, feature, task, gate, subject, summary, state, requested_at, expires_at)
             VALUES (?, ?, ?, ?, ?, ?, 'pending', ?, ?) RETURNING id"""
    values = (_hash(question.subject), printable(question.summary), tx.now, expire and tx.now + expire)
    (asked,) = _select(tx, "WHERE id = ?", tx.value(sql, *question[:4], *values))
    _announce(tx, asked, "approval.requested", ApprovalState.PENDING)
    return asked


def close(
    tx: Tx, approval: Approval, state: ApprovalState, by: str | None = None, note: str = "", for_run: bool = False
) -> None:
    sql = "UPDATE approvals SET state = ?, answered_by = ?, note = ?, for_run = ? WHERE id = ? AND state = 'pending'"
    if tx.run(sql, state, by, printable(note), int(for_run), approval.id):
        _announce(tx, approval, f"approval.{state}", state, **({"by": by} if by else {}))


def supersede(tx: Tx, run: str, feature: str, task: str | None = None) -> None:
    for approval in pending(tx, run, feature):
        if task in (None, approval.task):
            close(tx, approval, ApprovalState.SUPERSEDED)


def find(tx: Tx, number: int) -> Approval | None:
    where = "WHERE id = ? AND (SELECT project FROM runs WHERE runs.id = run) = ?"
    return next(iter(_select(tx, where, max(0, min(number, 2**62)), tx.project)), None)


def run_of(tx: Tx, number: int) -> str | None:
    """In any project."""
    return tx.value("SELECT run FROM approvals WHERE id = ?", number)


def pending(tx: Tx, run: str, feature: str | None = None) -> list[Approval]:
    return _select(
        tx, "WHERE run = ?1 AND state = 'pending' AND (?2 IS NULL OR feature = ?2) ORDER BY id", run, feature
    )


def of_run(tx: Tx, run: str) -> list[Approval]:
    return _select(tx, "WHERE run = ? ORDER BY id", run)


def answered(tx: Tx, run: str, feature: str) -> list[Approval]:
    return _select(tx, "WHERE run = ? AND feature = ? AND answered_by NOT NULL ORDER BY id", run, feature)


def asking(requests: Sequence[Approval]) -> str:
    """Why work waits, without the summary: that may hold an agent's words."""

    def how(request: Approval) -> str:
        verb = f"answer {request.id} TEXT" if request.gate is Gate.QUESTION else f"approve {request.id}"
        return f"Request {request.id} ({request.gate}) needs you: `cohorte fleet {verb}` or `deny`."

    return f"{' '.join(map(how, requests))} `cohorte fleet approvals` says why."


def _announce(tx: Tx, approval: Approval, kind: str, state: ApprovalState, **data: object) -> None:
    about = {"state": state, "id": approval.id, "gate": approval.gate, "subject": approval.subject}
    events.append(tx, kind, approval.run, approval.feature or None, approval.task_name, about | data)


def _hash(subject: str) -> str:
    return sha256(subject.encode(errors="backslashreplace")).hexdigest()


def _select(tx: Tx, where: str, *values: object) -> list[Approval]:
    sql = f"""SELECT id, gate, state, run, feature, task, subject, summary, note, answered_by, for_run, requested_at,
              expires_at FROM approvals {where}"""
    found = tx.rows(sql, *values)
    return [Approval(number, Gate(gate), ApprovalState(state), *rest) for number, gate, state, *rest in found]
