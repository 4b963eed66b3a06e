"""`fleet approvals`, `fleet approve` and `fleet deny`."""

import getpass
import os
import time
from dataclasses import dataclass, replace

from ..domain.commands import Answer
from ..domain.errors import NotFound, Refusal, UsageError
from ..domain.states import BLANKET_GATES, SUPERVISED_RUN, ApprovalState, Gate, RunState
from ..domain.text import printable
from ..ports.local.secrets import masked
from ..storage import approvals, inbox, rows
from ..storage.approvals import Approval
from ..storage.database import Database, Tx
from . import control
from .context import Context, RunRequest, option
from .status import open_run, timestamp


@dataclass(frozen=True)
class ListRequest(RunRequest):
    all: bool = option(False, "answered, superseded and expired ones too")


@dataclass(frozen=True)
class DenyRequest:
    id: int = option(0, "the request's number", metavar="ID", positional=True, required=True)
    note: str = option("", "for the agent that goes on with the work", metavar="TEXT")


@dataclass(frozen=True)
class ApproveRequest(DenyRequest):
    for_run: bool = option(False, "approve every request of this gate, for the rest of the run")


@dataclass(frozen=True)
class AnswerRequest:
    id: int = option(0, "the request's number", metavar="ID", positional=True, required=True)
    text: str = option("", "your answer, for the agent that asked", metavar="TEXT", positional=True, required=True)


@dataclass(frozen=True)
class RequestView:
    id: int
    gate: str
    state: str
    feature: str
    task: str | None
    summary: str
    subject: str
    note: str
    answered_by: str | None
    for_run: bool
    requested_at: str
    expires_at: str | None
    stored_answer: str | None  # "approved" or "denied", while a pending one's answer waits for a supervisor


@dataclass(frozen=True)
class Requests:
    requests: list[RequestView]


def list_requests(context: Context, request: ListRequest) -> Requests:
    database = context.project.open_database()
    if not request.run and not database.read(rows.latest_fleet_run):
        return Requests([])
    run = open_run(context.project, request.run, database)[1]
    found = database.read(lambda tx: (approvals.of_run if request.all else approvals.pending)(tx, run.id))
    return Requests(database.read(lambda tx: [view(tx, by_now(each)) for each in found]))


def approve(context: Context, request: ApproveRequest) -> Requests:
    return _answer(context, Answer(request.id, True, who(), request.note, request.for_run))


def deny(context: Context, request: DenyRequest) -> Requests:
    return _answer(context, Answer(request.id, False, who(), request.note))


def answer(context: Context, request: AnswerRequest) -> Requests:
    if not request.text.strip():
        raise UsageError("The answer is empty.", f"Give one, or run `cohorte fleet deny {request.id}`.")
    found = context.project.open_database().read(lambda tx: approvals.find(tx, request.id))
    if found and found.gate is not Gate.QUESTION:  # "no" must never approve
        advice = f"Run `cohorte fleet approve {found.id}` or `deny`, with --note."
        raise Refusal(f"Request {found.id} ({found.gate}) asks for a yes or a no.", advice)
    return _answer(context, Answer(request.id, True, who(), request.text))


def view(tx: Tx, found: Approval) -> RequestView:
    about = (found.id, found.gate, found.state, found.feature, found.task_name, found.summary, found.subject)
    times = (timestamp(found.requested_at), timestamp(found.expires_at) if found.expires_at else None)
    return RequestView(*about, found.note, found.answered_by, bool(found.for_run), *times, _stored_answer(tx, found))


def _answer(context: Context, answer: Answer) -> Requests:
    database = context.project.open_database()
    found = database.read(lambda tx: approvals.find(tx, answer.request))
    if found is None:
        raise NotFound(f"There is no request `{answer.request}`.", "List them with `cohorte fleet approvals`.")
    found = by_now(found)
    answer = replace(answer, note=masked(printable(answer.note)))
    if found.gate is Gate.QUESTION:
        _check_reply(database, found, answer)
    if (stored := database.read(lambda tx: _stored_answer(tx, found))) and stored is not answer.state:
        problem = f"Request {found.id} is already {stored}: that answer is stored until the run has a supervisor."
        ending = f"cancel {found.feature}" if found.feature else "down --abandon"
        advice = f"To keep it from going on, run `cohorte fleet {ending}`. Its work is kept."
        raise Refusal(problem, advice, code="REQUEST_ALREADY_RESOLVED")
    if found.state is ApprovalState.PENDING and database.read(lambda tx: rests_alone(tx, found.run)):
        control.deliver(context.project, database, found.run, answer)
        if database.read(lambda tx: rows.run(tx, found.run)).workflow == rows.PLAN_WORKFLOW:
            context.emit(f"The planner goes on. Come back to it with `cohorte plan --resume {found.run}`.")
    elif found.state is ApprovalState.PENDING:
        control.leave(context, database, found.run, answer, "The answer")
    elif found.state is not answer.state:
        by = f" by {found.answered_by}" if found.answered_by else ""
        advice = "`cohorte fleet approvals` lists those that are open."
        raise Refusal(f"Request {found.id} is already {found.state}{by}.", advice, code="REQUEST_ALREADY_RESOLVED")
    return Requests([database.read(lambda tx: view(tx, approvals.find(tx, answer.request) or found))])


def _stored_answer(tx: Tx, request: Approval) -> ApprovalState | None:
    """The first that the next supervisor will take for it. A later one would be dropped."""
    for each in inbox.unhandled_answers(tx, request.run) if request.state is ApprovalState.PENDING else ():
        if about := approvals.find(tx, each.request):
            covers = about.gate is request.gate and about.gate in BLANKET_GATES
            if covers if each.for_run else about.id == request.id:
                return each.state
    return None


def rests_alone(tx: Tx, run_id: str) -> bool:
    """A waiting plan or loop keeps no supervisor. Its answer starts one, unless that would revive a fleet too."""
    run, fleet = rows.run(tx, run_id), rows.latest_fleet_run(tx)
    is_alone = not fleet or fleet.state not in SUPERVISED_RUN
    return run.workflow != rows.FLEET_WORKFLOW and run.state is RunState.WAITING and is_alone


def _check_reply(database: Database, question: Approval, reply: Answer) -> None:
    if reply.approved and not reply.note:
        raise Refusal(f"Request {question.id} is a question.", f'Run `cohorte fleet answer {question.id} "…"`.')
    stored = database.read(lambda tx: inbox.unhandled_answers(tx, question.run))
    earlier = [each.note for each in stored if each.request == question.id]
    if any(note != reply.note for note in ([question.note] if question.answered_by else earlier)):
        work = "/".join(filter(None, (question.feature, question.task)))
        advice = f'To correct it, run `cohorte fleet steer {work} "…"`.'
        raise Refusal(f"Request {question.id} has another answer already.", advice, code="REQUEST_ALREADY_RESOLVED")


def by_now(found: Approval) -> Approval:
    """Only a supervisor records an expiry, and there may be none."""
    overdue = found.state is ApprovalState.PENDING and found.expires_at and found.expires_at <= time.time()
    return found._replace(state=ApprovalState.EXPIRED) if overdue else found


def who() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
