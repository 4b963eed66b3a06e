"""Obeying a command from the inbox. Each is one transaction, together with its receipt."""

from typing import assert_never

from ..domain import states
from ..domain.commands import (
    Answer,
    Cancel,
    Command,
    Conclude,
    Decide,
    Down,
    Heed,
    Look,
    Merge,
    Pause,
    Resume,
    Revise,
    Ship,
    Steer,
    recalls,
)
from ..domain.indexing import PlanIndex
from ..domain.plan import TaskKey, TaskKind
from ..domain.states import AttemptState, FeatureState, Hold, Role, RunState, Stopping, TaskState
from ..storage import accounts, approvals, attempts, inbox, messages, referrals, rows, runs
from ..storage.database import Tx
from . import answers, delivering, heeding, needing, referring, revising
from .consequences import needs_an_agent


def obey(tx: Tx, plan: PlanIndex, run_id: str, key: str, command: Command) -> None:
    run = rows.run(tx, run_id)
    inbox.mark_handled(tx, key, refusal(tx, plan, run, command) or _carry_out(tx, plan, run, key, command))
    runs.set_recalled(tx, run_id, recalls(command), recalled=False)


def refusal(tx: Tx, plan: PlanIndex, run: rows.RunRow, command: Command) -> str | None:
    if isinstance(command, Down | Decide | Conclude | Heed):
        return None
    if run.ended_at is not None:
        return "it has finished"
    if run.stopping and not (run.stopping is Stopping.DRAIN and isinstance(command, Resume | Answer | Cancel | Steer)):
        return "it is stopping"
    if isinstance(command, Pause | Ship | Merge | Look) and run.state is RunState.STOPPED:
        return "it is stopped"
    if isinstance(command, Ship) and run.state is RunState.PAUSED:
        return "it is paused"
    if isinstance(command, Steer):
        return _why_unheard(tx, plan, run.id, command)
    return revising.objection(tx, plan, run.id, command) if isinstance(command, Revise | Cancel) else None


def _why_unheard(tx: Tx, plan: PlanIndex, run: str, command: Steer) -> str | None:
    """A message that is taken for a task is sure to reach an agent before the task merges."""
    key = TaskKey(command.feature, command.task)
    if (state := rows.feature(tx, run, key.feature).state) not in states.OPEN_FEATURE:
        return f"the feature {key.feature} is {state}"
    if not key.task:
        return None
    history = attempts.history(tx, run, key.feature, Role.WORKER, key.task)
    if (state := rows.task(tx, run, *key).state) not in states.OPEN_TASK:
        return f"the task {key} is {state}"
    if history and history[-1].state is AttemptState.READY:
        return f"the task {key} is being merged"
    is_for_an_agent = plan.tasks[key].kind is not TaskKind.PERSON and needs_an_agent(plan.tasks[key], history)
    return None if is_for_an_agent else f"no agent works on the task {key}"


def _carry_out(tx: Tx, plan: PlanIndex, run: rows.RunRow, key: str, command: Command) -> str | None:
    match command:
        case Pause():
            if run.state is not RunState.PAUSED:
                runs.move_run(tx, run.id, states.PAUSE_RUN)
            return None
        case Down():
            order = [None, *Stopping]
            is_down = run.ended_at is not None or (
                run.state is RunState.STOPPED and command.how is not Stopping.ABANDON
            )
            if not is_down and order.index(command.how) > order.index(run.stopping):
                runs.set_stopping(tx, run.id, command.how)
            return None
        case Resume():
            accounts.try_again(tx, plan.settings.account_names, limits_too=command.release)
            _resume(tx, run, command)
            return None
        case Steer():
            messages.send(tx, key, run.id, command.feature, command.task, command.text)
            return None
        case Merge():
            delivering.ask_to_merge(tx, run.id, command.feature)
            return None
        case Look():
            delivering.ask_to_look(tx, run.id)
            return None
        case Ship():
            if why_not := delivering.ship(tx, run.id, command):
                return why_not
        case Conclude():
            if run.ended_at is None:
                delivering.conclude(tx, run.id, command.feature)
        case Heed():
            heeding.obey(tx, run.id, command.feature)
        case Decide():
            referring.carry_out(tx, plan, command)
        case Answer():
            if why_not := answers.answer(tx, plan, command):
                return why_not
        case Revise() | Cancel():
            revising.carry_out(tx, plan, run.id, command)
        case _:
            assert_never(command)
    # Whoever sent this must not be told next that the run waits, before the fleet has looked.
    if run.state is RunState.WAITING:
        runs.move_run(tx, run.id, states.RESUME_RUN)
    return None


def _resume(tx: Tx, run: rows.RunRow, command: Resume) -> None:
    if run.stopping:
        runs.set_stopping(tx, run.id, None)
    if run.state is not RunState.RUNNING:
        runs.move_run(tx, run.id, states.RESUME_RUN)
    if not command.release:
        return
    for feature in rows.features_in(tx, run.id, FeatureState.WAITING):
        if command.feature not in ("", feature.id):
            continue
        if feature.held_by is Hold.BASE and command.fix:
            runs.move_feature(tx, run.id, feature.id, states.FIX_FEATURE, "A person called a fixer.")
        elif feature.held_by is Hold.DELIVERY:
            delivering.take_up(tx, run.id, feature.id)
        elif feature.held_by not in (Hold.APPROVAL, Hold.REVIEW, Hold.SHIP):
            runs.set_pinned(tx, run.id, feature.id, pinned=feature.pinned or feature.held_by is Hold.SPEC)
            runs.move_feature(tx, run.id, feature.id, states.REQUEUE_FEATURE)
    delivering.ask_to_look(tx, run.id)
    asked = {
        (request.feature, request.task) for request in (*approvals.pending(tx, run.id), *referrals.unclosed(tx, run.id))
    }
    for task in rows.tasks(tx, run.id):
        is_meant = command.feature in ("", task.feature)
        if is_meant and task.state is TaskState.WAITING and (task.feature, task.id) not in asked:
            needing.requeue(tx, run.id, TaskKey(task.feature, task.id))
