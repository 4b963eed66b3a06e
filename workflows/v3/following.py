"""`resume`, `pause` and `cancel`; and following a run to its result, as `loop` does too."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from ...domain.errors import CohorteError, Exit
from ...domain.standing import Cause
from ...domain.states import RunState
from ...domain.v3_records import Run
from ...storage import attempts, events, overview, registry, rows
from ...storage.database import Tx
from .. import hosting
from ..context import Context, option
from ..control import SupervisorLost
from ..launched import Launched
from ..status import read_status
from ..waiting import is_at_rest
from . import results
from .conclusions import conclude
from .controlling import cancel_run, pause_run, resume_run
from .failures import failure_of
from .locating import Located, locate_run
from .records import open_store, run_record
from .registering import move_queued


class RunWithResult(SimpleNamespace):
    """The keys of both. The run may have got there while no command was following it."""

    __slots__ = ("view",)  # so that it is no key

    def __init__(self, run: Run, result: object) -> None:
        super().__init__(**vars(run) | vars(result))
        self.view = getattr(result, "view", None)


Reached = results.Candidate | Run | RunWithResult


class Interrupted(CohorteError):
    exit_code = Exit.INTERRUPTED
    default_code = "INTERRUPTED"
    default_impact = "Its agents have ended, and their work is kept."


def live_option(effect: str) -> Any:
    return option(False, f"required: you agree that {effect}", required=True)


@dataclass(frozen=True)
class RunIdRequest:
    run_id: str = option("", "as `cohorte status` lists it", metavar="RUN_ID", positional=True, required=True)


@dataclass(frozen=True)
class ResumeRequest(RunIdRequest):
    live: bool = live_option("agents are called")
    background: bool = option(False, "return once it goes on, and do not follow it")


@dataclass(frozen=True)
class StopRequest(RunIdRequest):
    reason: str = option("", "for the event log", metavar="TEXT")


def pause(context: Context, request: StopRequest) -> Run:
    if queued := _move_queued(context, request.run_id, "pause"):
        return queued
    pause_run(located := locate_run(context, request.run_id), request.reason)
    return _record(located)


def cancel(context: Context, request: StopRequest) -> Run:
    if queued := _move_queued(context, request.run_id, "cancel"):
        return queued
    cancel_run(located := locate_run(context, request.run_id), request.reason)
    return _record(located)


def resume(context: Context, request: ResumeRequest) -> Reached:
    if queued := _move_queued(context, request.run_id, "resume"):
        return queued
    located = locate_run(context, request.run_id)
    if located.run.state in (RunState.DONE, RunState.CANCELLED):
        return conclude(located) or _record(located)
    if located.run.state is RunState.WAITING and not located.run.stopping and (result := conclude(located)):
        return RunWithResult(_record(located), result)
    if request.background:
        resume_run(located)
        return _record(located)
    return follow(context, located, lambda: resume_run(located))


def follow(context: Context, located: Located, set_going: Callable[[], None], is_new: bool = False) -> Reached:
    """Ctrl-C pauses the run. Any other end of this process leaves it going."""
    project, database, run = located
    since = database.read(lambda tx: (events.first_of(tx, run.id) or 0) if is_new else events.latest(tx))
    go_on = f"Run `cohorte resume {run.id} --live`."

    def rests() -> bool:
        return is_at_rest(database, run.id) or database.read(lambda tx: _rests_supervised(tx, run.id))

    try:
        set_going()
        context.emit(Launched(**vars(read_status(project, database, run.id))))
        hosting.follow(context, project, database, since, rests)
    except KeyboardInterrupt:
        context.emit("Pausing. Work is kept.")
        if database.read(lambda tx: rows.run(tx, run.id)).ended_at is None:
            pause_run(located, "Ctrl-C")
        raise Interrupted(f"Run {run.id} was interrupted.", go_on, retryable=True) from None
    if failure := database.read(lambda tx: failure_of(tx, run.id)):
        raise failure
    if result := conclude(located):
        return result
    if not (rests() or project.supervisor_pid()):
        impact = "Its agents may still be working. Nothing is lost."
        raise SupervisorLost(f"Run {run.id} has lost its supervisor.", go_on, impact=impact, retryable=True)
    return _record(located)


def _rests_supervised(tx: Tx, run_id: str) -> bool:
    """After `fleet pause`, or until a usage limit is lifted."""
    if (run := rows.run(tx, run_id)).state is RunState.PAUSED and not run.stopping:
        return not any(each.active for each in attempts.open_in(tx, run_id))
    return overview.outage(tx, run_id) == Cause.LIMIT


def _move_queued(context: Context, run_id: str, action: str) -> Run | None:
    with closing(open_store(context)) as store:
        is_queued = store.read(lambda tx: registry.queued(tx, run_id))
        return store.write(lambda tx: move_queued(tx, run_id, action)) if is_queued else None


def _record(located: Located) -> Run:
    return located.database.read(lambda tx: run_record(tx, located.run.id))
