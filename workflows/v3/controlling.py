"""Pausing, resuming and cancelling a run of any workflow. A `key` makes a call safe to repeat."""

import os

from ...domain import states
from ...domain.commands import Command, Down, Resume, Revise
from ...domain.errors import Refusal, VersionConflict
from ...domain.states import RunState, Stopping
from ...domain.text import one_line
from ...ports.local.secrets import masked
from ...storage import events, inbox, leases, rows, runs
from ...storage.database import Tx
from ...supervisor.compatibility import refuse_unreadable
from ...supervisor.link import ensure_supervisor, refuse_other_data_dir
from .. import control
from ..waiting import wait_until
from .failures import failure_of
from .locating import Located, require_repository
from .records import run_record

_REASON_CHARACTERS = 1000


def pause_run(located: Located, reason: str = "", key: str = "", expected_version: int | None = None) -> None:
    """Returns when its agents and checks are gone. Their work is kept, and no retry is used."""
    if _post(located, "pause", Down(Stopping.NOW), reason, key, expected_version):
        control.stop(located.project, located.database, located.run.id, Stopping.NOW)


def cancel_run(located: Located, reason: str = "", key: str = "", expected_version: int | None = None) -> None:
    if _post(located, "cancel", Down(Stopping.ABANDON), reason, key, expected_version):
        control.stop(located.project, located.database, located.run.id, Stopping.ABANDON)


def resume_run(located: Located, key: str = "", expected_version: int | None = None) -> None:
    """Returns once a supervisor has taken it up. A run of `loop` or `fleet SPECS` that failed gets fresh retries."""
    project, database, run = located
    require_repository(located)
    if database.read(lambda tx: inbox.find(tx, f"resume {key}")):
        return
    if run.workflow != rows.FLEET_WORKFLOW:
        control.refuse_to_revive(project, database, "resuming this one")
    if database.read(lambda tx: _must_stop_first(tx, run.id)):
        database.read(lambda tx: _check_version(tx, run.id, expected_version))
        control.stop(project, database, run.id, Stopping.NOW)
        expected_version = None
    control.settle_stop_notes(project, database, run.id)
    command = _second_go(located) or Resume()
    if posted := _post(located, "resume", command, "", key, expected_version):
        control.await_obedience(project, database, run.id, posted)


def _must_stop_first(tx: Tx, run_id: str) -> bool:
    """A stop under way has to finish. And a mended PATH or key reaches only a new supervisor."""
    run = rows.run(tx, run_id)
    held = run.workflow in rows.V3_WORKFLOWS and run.state is RunState.WAITING and failure_of(tx, run_id)
    return run.stopping is Stopping.NOW or bool(held and held.code in ("CHECK_ENVIRONMENT", "AUTH_REQUIRED"))


def await_rest(located: Located) -> None:
    """For a run with no agent left to call: until it has obeyed its commands, and waits again or has ended."""
    project, database, run = located

    def rests(tx: Tx) -> bool:
        now = rows.run(tx, run.id)
        return now.ended_at is not None or not (now.state is RunState.RUNNING or inbox.unhandled(tx, run.id))

    if not database.read(rests):
        wait_until(lambda: database.read(rests), ensure_supervisor(project))


def _second_go(located: Located) -> Revise | None:
    run = located.database.read(lambda tx: rows.run(tx, located.run.id))
    if run.state is not RunState.BLOCKED or run.workflow not in rows.V3_WORKFLOWS:
        return None
    from .reopening import blocked_features

    return Revise(blocked_features(located))


def _post(located: Located, action: str, command: Command, reason: str, key: str, version: int | None) -> str | None:
    """The command's key; None if it was posted before, or has nothing left to do."""
    project, database, run_id = located.project, located.database, located.run.id
    key = f"{action} {key or os.urandom(16).hex()}"
    require_repository(located)
    refuse_other_data_dir(project)
    refuse_unreadable(project, database, command)

    def transaction(tx: Tx) -> str | None:
        if inbox.find(tx, key):
            return None
        _check_version(tx, run_id, version)
        run = rows.run(tx, run_id)
        if isinstance(command, Revise) and run.state is RunState.BLOCKED:
            runs.move_run(tx, run_id, states.REOPEN_RUN)
            leases.revoke(tx, f"run {run_id}")  # its last supervisor left, and did not die
        elif action == "cancel" and run.state is RunState.CANCELLED:
            return None
        elif run.ended_at is not None:
            fate = {RunState.DONE: "is completed", RunState.BLOCKED: "has failed"}.get(run.state, "was cancelled")
            problem = f"Run {run_id} {fate}, so there is nothing to {action}."
            raise Refusal(problem, f"See `cohorte status {run_id}`, or start a new run.")
        elif action == "pause" and run.state is RunState.STOPPED and not run.stopping:
            return None
        inbox.post(tx, key, run_id, command)
        said = masked(one_line(reason, _REASON_CHARACTERS))
        events.append(tx, "run.asked", run_id, data={"action": action, "reason": said})
        return key

    return database.write(transaction)


def _check_version(tx: Tx, run_id: str, expected: int | None) -> None:
    if expected is None:
        return
    if (version := run_record(tx, run_id).state_version) != expected:
        problem = f"Run {run_id} is at version {version}, not {expected}."
        raise VersionConflict(problem, "Read the run again, and decide afresh.", details={"state_version": version})
