"""What follows when a request for approval is answered, or expires."""

import json
from collections.abc import Iterable

from ..domain import states
from ..domain.commands import Answer
from ..domain.indexing import PlanIndex
from ..domain.plan import TaskKey
from ..domain.states import BLANKET_GATES, ApprovalState, FeatureState, Gate, Stopping
from ..domain.text import one_line
from ..domain.work import Problem
from ..storage import accounts, approvals, artifacts, rows, runs, spend
from ..storage.approvals import Approval
from ..storage.database import Tx
from . import consequences, delivering, needing, remembering

_AT_LANDING = (Gate.LAND, Gate.SCOPE, Gate.COVERAGE, Gate.TAMPERING)


def answer(tx: Tx, plan: PlanIndex, command: Answer) -> str | None:
    """Returns why not. The same answer again is harmless."""
    request = approvals.find(tx, command.request)
    if request is None or request.state not in (ApprovalState.PENDING, command.state):
        return f"request {command.request} is {request.state if request else 'unknown'}"
    if request.gate is Gate.QUESTION and request.answered_by and request.note != command.note:
        return f"request {request.id} has another answer already"
    if command.for_run and (request.gate not in BLANKET_GATES or not command.approved):
        return f"request {request.id} can be answered only for itself"
    if request.state is ApprovalState.PENDING:
        alike = [each for each in approvals.pending(tx, request.run) if each.gate is request.gate]
        for each in alike if command.for_run else [request]:
            approvals.close(tx, each, command.state, command.by, command.note, command.for_run)
            (_approved if command.approved else _denied)(tx, plan, each, command.note)
    return None


def overdue(tx: Tx, run: str) -> list[Approval]:
    return [each for each in approvals.pending(tx, run) if each.expires_at and each.expires_at <= tx.now]


def expire(tx: Tx, due: Iterable[Approval]) -> None:
    for each in due:
        if (request := approvals.find(tx, each.id)) and request.state is ApprovalState.PENDING:
            approvals.close(tx, request, ApprovalState.EXPIRED)
            _give_up(tx, request, f"Request {request.id} expired with no answer.")


def _approved(tx: Tx, plan: PlanIndex, request: Approval, note: str) -> None:
    run, key = request.run, TaskKey(request.feature, request.task)
    if request.gate is Gate.ACCOUNT:
        accounts.try_again(tx, [request.task])
    elif request.gate is Gate.BUDGET:
        spend.renew(tx, run, request.feature, bool(plan.settings.executor))
    elif request.gate in (Gate.PR, Gate.SHIP):
        delivering.take_up(tx, run, request.feature)
    elif request.gate is Gate.TASK:
        artifact = artifacts.put(tx, json.dumps({"approved": True, "note": note}))
        runs.set_task_result(tx, run, key, None, artifact)
        runs.move_task(tx, run, key, states.MERGE_TASK, commit=None, artifact=artifact)
        remembering.happened(tx, run, key, "Done, by a person's approval,", note)
    elif request.task or request.gate not in _AT_LANDING:
        _go_on(tx, request)
    elif rows.feature(tx, run, request.feature).state is FeatureState.WAITING:
        if others := [each for each in approvals.pending(tx, run, request.feature) if each.gate in _AT_LANDING]:
            runs.hold_feature(tx, run, request.feature, states.Hold.APPROVAL, approvals.asking(others))
        else:
            runs.move_feature(tx, run, request.feature, states.REQUEUE_FEATURE)


def _denied(tx: Tx, plan: PlanIndex, request: Approval, note: str) -> None:
    # The agent is told, and goes on without. For paths, its worker first takes them out again.
    if request.gate in (Gate.QUESTION, Gate.PERMISSION, Gate.DRIFT) or (request.gate is Gate.SCOPE and request.task):
        _go_on(tx, request)
    elif request.gate in (*_AT_LANDING, Gate.PR) and (note or request.gate not in (Gate.LAND, Gate.PR)):
        approvals.supersede(tx, request.run, request.feature)
        problem = Problem(f"A person declined to land it ({request.gate})", f"{request.summary}.\n\n{note}".strip())
        consequences.call_fixer(tx, plan, request.run, request.feature, problem, one_line(note))
    else:
        _give_up(tx, request, f"Request {request.id} was denied.", one_line(note))


def _go_on(tx: Tx, request: Approval) -> None:
    """A review or a fix was held back by the open request alone."""
    if request.task:
        needing.requeue(tx, request.run, TaskKey(request.feature, request.task))
    elif request.gate is Gate.ESCALATION:
        runs.set_reason(tx, request.run, request.feature, "A person has called one more fixer.")


def _give_up(tx: Tx, request: Approval, cause: str, quote: str = "") -> None:
    reason = f"{cause} {consequences.run_again(request.feature)}"
    if not request.feature:
        runs.stop_by_itself(tx, request.run, Stopping.DRAIN, f"{cause} All work is kept.")
    elif request.task:
        consequences.block_task(tx, request.run, TaskKey(request.feature, request.task), reason, quote)
    else:
        consequences.block_feature(tx, request.run, request.feature, reason, quote)
