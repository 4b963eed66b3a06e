"""`fleet pause`, `fleet resume` and `fleet down`. Each returns once its command has taken effect."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from ..domain.commands import Command, Down, Pause, Resume
from ..domain.errors import CohorteError, Exit, Refusal, UsageError
from ..domain.states import RunState, Stopping
from ..storage import inbox, rows
from ..storage.database import Database, Tx
from ..supervisor.compatibility import refuse_unreadable
from ..supervisor.link import ensure_supervisor, refuse_other_data_dir
from ..supervisor.project import Project
from .operations import Context, RunRequest, option
from .status import Status, open_run, read_status
from .waiting import reach, see_off, wait_until


class SupervisorLost(CohorteError):
    exit_code = Exit.UNFINISHED
    default_code = "SUPERVISOR_LOST"
    default_impact = "The command is stored, and takes effect when the run next has a supervisor."


@dataclass(frozen=True)
class DownRequest(RunRequest):
    drain: bool = option(False, "let running agents and checks finish first")
    abandon: bool = option(False, "cancel what has not landed; the run cannot be resumed")


@dataclass(frozen=True)
class ResumeRequest(RunRequest):
    fix: bool = option(False, "call a fixer for a red check, although the base alone is red too")


def pause(context: Context, request: RunRequest) -> Status:
    database, run = open_run(context.project, request.run)
    if run.state is RunState.STOPPED:
        raise _refusal(run.id, "it is stopped")
    leave(context, database, run.id, Pause(), "The pause")
    return read_status(context.project, database, run.id)


def resume(context: Context, request: ResumeRequest) -> Status:
    database, run = open_run(context.project, request.run)
    deliver(context.project, database, run.id, Resume(fix=request.fix))
    return read_status(context.project, database, run.id)


def down(context: Context, request: DownRequest) -> Status:
    if request.drain and request.abandon:
        raise UsageError("--drain and --abandon exclude each other.", "Give one of them.")
    database, run = open_run(context.project, request.run)
    how = Stopping.DRAIN if request.drain else Stopping.ABANDON if request.abandon else Stopping.NOW
    stop(context.project, database, run.id, how)
    return read_status(context.project, database, run.id)


def stop(project: Project, database: Database, run_id: str, how: Stopping) -> None:
    run = database.read(lambda tx: rows.run(tx, run_id))
    if run.ended_at is None and (run.state is not RunState.STOPPED or run.stopping or how is Stopping.ABANDON):
        # An interrupted run gets a supervisor too: its agents may be alive, and their work must be saved.
        deliver(project, database, run_id, Down(how), then=lambda tx: not rows.run(tx, run_id).stopping)
    see_off(project, database)


def leave(context: Context, database: Database, run_id: str, command: Command, what: str) -> None:
    """For a command that is no reason to start a supervisor. The next one reads its inbox before all else."""
    refuse_unreadable(context.project, database, command)
    if not await_receipt(context.project, database, run_id, post(database, run_id, command)):
        context.emit(f"There is no supervisor. {what} is stored, and holds when the run has one again.")


def await_receipt(project: Project, database: Database, run_id: str, key: str) -> bool:
    """False if there is no supervisor to give one. Raises if the command was refused."""
    if handled := wait_until(lambda: database.read(lambda tx: inbox.receipt(tx, key)).handled, reach(project)):
        _check_receipt(database, run_id, key)
    return handled


def deliver(
    project: Project, database: Database, run_id: str, command: Command, then: Callable[[Tx], bool] = lambda _: True
) -> None:
    """Posts a command, sees that a supervisor obeys it, and waits until `then` holds as well."""
    if not isinstance(command, Down):
        refuse_other_data_dir(project)
    refuse_unreadable(project, database, command)
    key = post(database, run_id, command)

    def obeyed(tx: Tx) -> bool:
        return (inbox.receipt(tx, key).handled or rows.run(tx, run_id).ended_at is not None) and then(tx)

    if not wait_until(lambda: database.read(obeyed), ensure_supervisor(project)):
        raise SupervisorLost("The supervisor died before the command took effect.", "Run the command again.")
    _check_receipt(database, run_id, key)


def post(database: Database, run_id: str, command: Command) -> str:
    key = os.urandom(16).hex()

    def transaction(tx: Tx) -> None:
        if rows.run(tx, run_id).ended_at is not None and not isinstance(command, Down):
            raise _refusal(run_id, "it has finished")
        inbox.post(tx, key, run_id, command)

    database.write(transaction)
    return key


def _check_receipt(database: Database, run_id: str, key: str) -> None:
    if why := database.read(lambda tx: inbox.receipt(tx, key)).refusal:
        raise _refusal(run_id, why)


def _refusal(run_id: str, why: str) -> Refusal:
    advice = "`cohorte fleet status` shows where it stands, and what to type next."
    return Refusal(f"Run {run_id} cannot take that command: {why}.", advice, code="COMMAND_REFUSED")
