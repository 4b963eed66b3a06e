"""`approve` and `deny`: an answer to a request of any run, under a key that makes it safe to repeat."""

import os
from dataclasses import dataclass

from ...domain.commands import Answer
from ...domain.errors import Refusal
from ...domain.states import ApprovalState, Gate
from ...domain.text import printable
from ...ports.local.secrets import masked
from ...storage import approvals, inbox, rows
from ...storage.database import Tx
from ...supervisor.compatibility import refuse_unreadable
from ...supervisor.link import refuse_other_data_dir
from .. import approving, control
from ..context import Context, option
from .controlling import VersionConflict, await_rest
from .locating import locate_request, require_repository
from .records import kind_of


@dataclass(frozen=True)
class RespondRequest:
    request_id: str = option("", "as `loop` gave it", metavar="REQUEST_ID", positional=True, required=True)
    response_id: str | None = option(None, "a key of your own; the same call again gives the same result", metavar="ID")


@dataclass(frozen=True)
class Decision:
    decision_id: str
    request_id: str
    status: str
    approved: bool
    run_id: str
    kind: str


def approve(context: Context, request: RespondRequest) -> Decision:
    return respond(context, request.request_id, True, request.response_id)


def deny(context: Context, request: RespondRequest) -> Decision:
    return respond(context, request.request_id, False, request.response_id)


def decision_id(request: int) -> str:
    return f"decision-{request}"


def respond(
    context: Context,
    request_id: str,
    approved: bool,
    response_id: str | None = None,
    subject_hash: str | None = None,
    note: str = "",
) -> Decision:
    """`note` is the answer to a question, or word for the agent that goes on."""
    located, request = locate_request(context, request_id)
    project, database, run = located
    if subject_hash not in (None, request.subject):
        problem = f"Request {request.id} is about {request.subject}, and the answer is about something else."
        raise VersionConflict(problem, "Read the request again, and answer with its `subject_hash`.")
    if request.gate is Gate.QUESTION and approved and not note.strip():
        advice = f'Run `cohorte fleet answer {request.id} "…"` in {project.root}.'
        raise Refusal(f"Request {request.id} is a question.", advice)
    answer = Answer(request.id, approved, approving.who(), masked(printable(note)))
    key = f"response {request.id} {response_id or os.urandom(16).hex()}"
    require_repository(located)
    refuse_other_data_dir(project)
    refuse_unreadable(project, database, answer)
    database.write(lambda tx: _post(tx, run.id, key, answer))
    if control.interrupted_fleet(project, database):
        context.emit("There is no supervisor. The answer is stored, and holds when there is one again.")
    elif not database.read(lambda tx: inbox.receipt(tx, key)).handled:
        control.await_obedience(project, database, run.id, key, checked=False)
        if request.gate is Gate.SHIP or run.workflow in rows.CONSENTS:
            await_rest(located)
    if why := database.read(lambda tx: inbox.receipt(tx, key)).refusal:
        raise _resolved(f"The answer came too late: {why}.", run.id)
    kind = database.read(lambda tx: kind_of(tx, request))
    return Decision(decision_id(request.id), str(request.id), "answered", approved, run.id, kind)


def _post(tx: Tx, run: str, key: str, answer: Answer) -> None:
    earlier, request = inbox.find(tx, key), approvals.find(tx, answer.request)
    assert request
    if isinstance(earlier, Answer) and (earlier.approved, earlier.note) == (answer.approved, answer.note):
        return
    if (state := approving.by_now(request).state) is not ApprovalState.PENDING:
        raise _resolved(f"Request {request.id} is already {state}.", run)
    if earlier or any(each.request == request.id for each in inbox.unhandled_answers(tx, run)):
        raise _resolved(f"Request {request.id} has an answer already.", run)
    inbox.post(tx, key, run, answer)


def _resolved(problem: str, run: str) -> Refusal:
    return Refusal(problem, f"`cohorte status {run}` shows where its run stands.", code="REQUEST_ALREADY_RESOLVED")
