"""`fleet pause`, `fleet resume` and `fleet down`. Each returns once its command has taken effect."""

import contextlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

from ..domain.commands import Command, Down, Pause, Resume
from ..domain.errors import CohorteError, Exit, Refusal, UsageError
from ..domain.states import SUPERVISED_RUN, FeatureState, Hold, RunState, Stopping
from ..ports import room
from ..ports.local.stops import StopNote
from ..storage import attempts, inbox, rows
from ..storage.database import Database, Tx
from ..supervisor import dismissal
from ..supervisor.compatibility import refuse_unreadable
from ..supervisor.link import connect, ensure_supervisor, refuse_other_data_dir
from ..supervisor.project import Project
from .context import Context, RunRequest, option
from .outings import find_work
from .status import Status, open_run, read_status
from .waiting import reach, see_off, wait_until

# How long a stop waits for the database before it ends the jobs itself.
_PATIENCE_SECONDS = 1.5


class StopUnfinished(CohorteError):
    exit_code = Exit.UNFINISHED
    default_code = "STOP_UNFINISHED"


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
    feature: str = option("", "end only this feature's wait", metavar="FEATURE", positional=True)
    fix: bool = option(False, "call a fixer for a red check, although the base alone is red too")


def pause(context: Context, request: RunRequest) -> Status:
    database, run = open_run(context.project, request.run)
    if run.state is RunState.STOPPED:
        raise _refusal(run.id, "it is stopped")
    leave(context, database, run.id, Pause(), "The pause")
    return read_status(context.project, database, run.id)


def resume(context: Context, request: ResumeRequest) -> Status:
    database, run = open_run(context.project, request.run)
    feature = request.feature and find_work(database, request.feature, run.id)[0].row.id
    waiting = database.read(lambda tx: rows.features_in(tx, run.id, FeatureState.WAITING))
    deliver(context.project, database, run.id, Resume(fix=request.fix, feature=feature))
    for row in waiting:
        if row.held_by is Hold.SPEC and feature in ("", row.id):
            context.emit(f"{row.id} goes on as it was planned, without the edit of its spec.")
    return read_status(context.project, database, run.id)


def down(context: Context, request: DownRequest) -> Status:
    if request.drain and request.abandon:
        raise UsageError("--drain and --abandon exclude each other.", "Give one of them.")
    database, run = open_run(context.project, request.run)
    how = Stopping.DRAIN if request.drain else Stopping.ABANDON if request.abandon else Stopping.NOW
    stop(context.project, database, run.id, how)
    if _has_unposted_needs(context.project, database):
        context.emit("Not all that needs you has been posted. `cohorte digest` posts it, as does the next run.")
    return read_status(context.project, database, run.id)


def _has_unposted_needs(project: Project, database: Database) -> bool:
    if not os.path.exists(project.channels) or project.holder().pid:
        return False
    from ..actors.posting import due
    from ..domain.notices import Sort
    from ..supervisor.channels import pinned

    return database.read(lambda tx: any(due(tx, each, Sort.NEED) for each in pinned(project).channels))


def stop(project: Project, database: Database, run_id: str, how: Stopping) -> None:
    run = database.read(lambda tx: rows.run(tx, run_id))
    if run.ended_at is None and (run.state is not RunState.STOPPED or run.stopping or how is Stopping.ABANDON):
        # An interrupted run gets a supervisor too: its agents may be alive, and their work must be saved.
        refuse_unreadable(project, database, Down(how))
        note = StopNote(run_id, how, os.urandom(16).hex())
        while _await_stop(project, database, note):
            _stop_by_note(project, database, note)
    see_off(project, database)
    dismissal.dismiss(project.folder, project.database, lambda: project.holder().pid)


def _await_stop(project: Project, database: Database, note: StopNote) -> bool:
    """Posts the stop and waits for it. True if the database or the disk holds it up."""

    def has_stopped(tx: Tx) -> bool:
        run = rows.run(tx, note.run)
        return (inbox.receipt(tx, note.key).handled or run.ended_at is not None) and not run.stopping

    if database.obstacle(_PATIENCE_SECONDS):
        return True
    post(database, note.run, Down(Stopping(note.how)), note.key)
    with ensure_supervisor(project) as link:
        look_at = time.monotonic() + 2 * _PATIENCE_SECONDS
        while not database.read(has_stopped):
            if time.monotonic() > look_at:
                if _obstacle(project, database, note):
                    return True
                look_at = time.monotonic() + 2 * _PATIENCE_SECONDS
            if not link.wait(_PATIENCE_SECONDS) and not database.read(has_stopped):
                raise _lost()
    return False


def _obstacle(project: Project, database: Database, note: StopNote) -> str | None:
    lack = None if note.how == Stopping.DRAIN else room.lack_in(project.data_dir, project.common_dir)
    return lack or database.obstacle(_PATIENCE_SECONDS)


def _stop_by_note(project: Project, database: Database, note: StopNote) -> None:
    """Ends the jobs with no write to the database. Returns only if the obstacle has gone meanwhile."""
    from ..ports.local import liveness  # trio and psutil
    from ..ports.local.folder import JobFolder
    from ..ports.temporal.protocol import STOP_MARK, read_placement

    with contextlib.suppress(OSError):  # with no room even for a name, ending the jobs is still worth doing
        note.leave(project.folder)
    if link := connect(project, _PATIENCE_SECONDS):
        link.close()
    drains = note.how == Stopping.DRAIN
    unended = [] if drains else database.read(lambda tx: attempts.open_in(tx, note.run))
    folders = [JobFolder(f"{project.jobs}/{attempt.job}") for attempt in unended]
    liveness.end_jobs(folders)
    for folder in (on_workers := list(filter(read_placement, folders))):
        with contextlib.suppress(OSError):
            Path(folder.path, STOP_MARK).touch()
    if why := _obstacle(project, database, note):
        done = "Nothing new starts." if drains else "Every agent and check has ended, and their work is kept."
        if on_workers:
            done = "Jobs on workers may go on until a supervisor reaches them. Their work is kept."
        if pid := project.supervisor_pid():
            left = f"The supervisor (process {pid}) stays until it has recorded their results."
            advice = "Clear that, and the stop finishes by itself; `cohorte fleet wait` tells when."
        else:
            left, advice = "Their results are yet to be recorded.", "Clear that, then run the command again."
        raise StopUnfinished(
            f"The stop is not recorded in full. {why}", advice, impact=f"{done} {left}", retryable=True
        )


def settle_stop_notes(project: Project, database: Database, run_id: str) -> None:
    """Before a resume. A stop that no supervisor has read finishes first, and such a drain is called off."""
    for note in StopNote.all_in(project.folder):
        if note.run == run_id and not project.supervisor_pid():
            if note.how != Stopping.DRAIN:
                stop(project, database, run_id, Stopping(note.how))
            note.remove(project.folder)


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


def deliver(project: Project, database: Database, run_id: str, command: Command) -> None:
    """Posts a command, and sees that a supervisor obeys it."""
    refuse_other_data_dir(project)
    refuse_unreadable(project, database, command)
    await_obedience(project, database, run_id, post(database, run_id, command))


def await_obedience(project: Project, database: Database, run_id: str, key: str, checked: bool = True) -> None:
    """Of a posted command. If `checked`, it raises when the command was refused."""

    def obeyed(tx: Tx) -> bool:
        return inbox.receipt(tx, key).handled or rows.run(tx, run_id).ended_at is not None

    if not wait_until(lambda: database.read(obeyed), ensure_supervisor(project)):
        raise _lost()
    if checked:
        _check_receipt(database, run_id, key)


def interrupted_fleet(project: Project, database: Database) -> str | None:
    fleet = database.read(rows.latest_fleet_run)
    is_unhosted = not (project.holder().pid or project.watcher().pid)
    return fleet.id if fleet and fleet.state in SUPERVISED_RUN and is_unhosted else None


def refuse_to_revive(project: Project, database: Database, doing: str) -> None:
    """A supervisor hosts every run, and a fleet whose supervisor died stays down until its user says otherwise."""
    if fleet := interrupted_fleet(project, database):
        raise Refusal(
            f"Run {fleet} is interrupted, and {doing} would set it going again.",
            "Resume it with `cohorte fleet up --resume`, or stop it with `cohorte fleet down`.",
            code="RUN_UNFINISHED",
            details={"run": fleet},
        )


def post(database: Database, run_id: str, command: Command, key: str = "") -> str:
    key = key or os.urandom(16).hex()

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


def _lost() -> SupervisorLost:
    return SupervisorLost("The supervisor died before the command took effect.", "Run the command again.")
