"""The methods of `cohorte/1` that change something, or run a program."""

import os
from dataclasses import dataclass, fields
from typing import Any, Literal

from ...domain.errors import NotFound
from ...domain.states import Stopping
from ...domain.text import one_line
from ...domain.v3_records import AccountRecord, Run
from ...ports.git import objects
from ...storage import inbox, registry, rows
from ...storage.database import Tx
from ...supervisor.project import Project
from .. import control, preflight
from ..calling.params import Invalid, build
from ..calling.repeating import Stored, Turn, once
from ..context import Context
from . import controlling, records, registering, responding
from .locating import Located, locate_run
from .protocol import Keyed
from .protocol_reads import Page


@dataclass(frozen=True)
class Init(Keyed):
    path: str


@dataclass(frozen=True)
class Discovered:
    profile: dict[str, Any]
    profile_ref: dict[str, Any] | None
    questions: list[str]
    provenance: list[dict[str, str]]
    analysis: dict[str, Any]
    existing: bool


@dataclass(frozen=True)
class Start(Init):
    project_id: str
    feature_id: str
    stage: str = "plan"


@dataclass(frozen=True)
class Queued:
    run_id: str
    state_version: int


@dataclass(frozen=True)
class Control(Keyed):
    run_id: str
    expected_version: int | None = None


@dataclass(frozen=True)
class Intent:
    kind: str
    payload: dict[str, str]


@dataclass(frozen=True)
class Controlled:
    resource_id: str
    state_version: int
    data: Run
    intents: list[Intent]


@dataclass(frozen=True)
class Respond:
    request_id: str  # of the request that waits
    response_id: str
    response: dict[str, object]
    subject_hash: str


@dataclass(frozen=True)
class Response:
    approved: bool = True  # for a question, which takes an `answer`
    note: str = ""
    answer: str = ""


@dataclass(frozen=True)
class Responded:
    decision_id: str
    request_id: str
    status: str


@dataclass(frozen=True)
class Accounts:
    provider: Literal["claude", "codex"] | None = None


@dataclass(frozen=True)
class Account:
    account_id: str


def init_project(context: Context, request: Init) -> Discovered | Stored:
    from ..init import InitRequest, init

    def work(_: Turn) -> Discovered:
        """No one is asked, so nothing is written into the repository."""
        result = init(context, InitRequest(_folder(context, request.path)))
        return Discovered(*(getattr(result, each.name) for each in fields(Discovered)))

    return once(context, request.request_id, ["projects.init", request], work)


def list_accounts(context: Context, request: Accounts) -> Page[AccountRecord]:
    from . import accounts

    return Page(accounts.account_records(context, request.provider), None)


def get_account(context: Context, request: Account) -> AccountRecord:
    from . import accounts

    return accounts.account_record(context, request.account_id)


def start_run(context: Context, request: Start) -> Queued | Stored:
    def work(turn: Turn) -> object:
        project = Project.find(_folder(context, request.path), context.data_dir)
        if not (head := objects.resolve(preflight.checked_git(project), "HEAD")):
            raise Invalid(f"{project.root} has no commit.", "Commit first.")

        def record(tx: Tx) -> Queued:
            run = registering.queue_run(tx, project, request.project_id, request.feature_id, head, request.stage)
            return Queued(run.id, run.state_version)

        return turn.conclude(record)

    return once(context, request.request_id, ["runs.start", request], work)


def pause_run(context: Context, request: Control) -> Controlled | Stored:
    return _control(context, request, "pause")


def resume_run(context: Context, request: Control) -> Controlled | Stored:
    return _control(context, request, "resume")


def cancel_run(context: Context, request: Control) -> Controlled | Stored:
    return _control(context, request, "cancel")


def respond(context: Context, request: Respond) -> Responded:
    response = build(Response, request.response)
    if "approved" not in request.response and not response.answer:
        raise Invalid("The response says nothing.", 'Send {"approved": true}, or for a question {"answer": "…"}.')
    said = (request.response_id, request.subject_hash, response.answer or response.note)
    decision = responding.respond(context, request.request_id, response.approved, *said)
    return Responded(decision.decision_id, decision.request_id, decision.status)


def _control(context: Context, request: Control, action: Literal["pause", "resume", "cancel"]) -> Stored:
    run_id, version = request.run_id, request.expected_version

    def outcome(tx: Tx) -> Controlled:
        run = registering.move_queued(tx, run_id, action, version) or records.run_record(tx, run_id)
        return Controlled(run_id, run.state_version, run, [Intent(action, {"run_id": run_id})])

    def work(turn: Turn) -> object:
        if not turn.database.read(lambda tx: registry.queued(tx, run_id)):
            located = locate_run(context, run_id)
            act = {"pause": controlling.pause_run, "resume": controlling.resume_run, "cancel": controlling.cancel_run}
            act[action](located, key=request.request_id, expected_version=version)
            if turn.was_begun:
                _see_through(located)
        return turn.conclude(outcome)

    return once(context, request.request_id, [f"runs.{action}", request], work)


def _see_through(located: Located) -> None:
    """An earlier try may have stored its command, and neither woken a supervisor nor waited for it."""
    project, database, run = located
    for key, _ in database.read(lambda tx: inbox.unhandled(tx, run.id)):
        control.await_obedience(project, database, run.id, key, checked=False)
    stopping = database.read(lambda tx: rows.run(tx, run.id)).stopping
    if stopping is Stopping.NOW or stopping is Stopping.ABANDON:
        control.stop(project, database, run.id, stopping)


def _folder(context: Context, path: str) -> str:
    if not os.path.isdir(folder := os.path.join(context.cwd, os.path.expanduser(path))) or not path:
        raise NotFound(f"There is no folder `{one_line(folder)}`.", "Give the project's whole path.")
    return folder
