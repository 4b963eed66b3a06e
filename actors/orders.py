"""Obeying a command from the inbox. Each is one transaction, together with its receipt."""

import json
from typing import assert_never

from ..domain import states
from ..domain.commands import Command, Decide, Down, Pause, Resume, Revise
from ..domain.errors import Refusal
from ..domain.plan import Plan, PlanIndex, TaskKey, TaskKind
from ..domain.states import OPEN_FEATURE, FeatureState, RunState, Stopping, TaskState
from ..domain.text import one_line
from ..domain.validation import check_plan
from ..storage import artifacts, attempts, inbox, rows, runs
from ..storage.database import Tx
from . import consequences


def obey(tx: Tx, plan: PlanIndex, run_id: str, key: str, command: Command) -> None:
    inbox.mark_handled(tx, key, _carry_out(tx, plan, rows.run(tx, run_id), command))


def _carry_out(tx: Tx, plan: PlanIndex, run: rows.RunRow, command: Command) -> str | None:
    """Returns why not, having changed nothing."""
    if run.ended_at is not None:
        return None if isinstance(command, Down) else "it has finished"
    if run.stopping is Stopping.DRAIN and isinstance(command, Resume):
        runs.set_stopping(tx, run.id, None)
    elif run.stopping and not isinstance(command, Down):
        return "it is stopping"
    match command:
        case Pause():
            if run.state is RunState.STOPPED:
                return "it is stopped"
            if run.state is not RunState.PAUSED:
                runs.move_run(tx, run.id, states.PAUSE_RUN)
        case Resume():
            if run.state is not RunState.RUNNING:
                runs.move_run(tx, run.id, states.RESUME_RUN)
            for feature in rows.features_in(tx, run.id, FeatureState.WAITING):
                runs.move_feature(tx, run.id, feature.id, states.REQUEUE_FEATURE)
        case Down():
            order = [None, *Stopping]
            already_down = run.state is RunState.STOPPED and command.how is not Stopping.ABANDON
            if not already_down and order.index(command.how) > order.index(run.stopping):
                runs.set_stopping(tx, run.id, command.how)
        case Decide() | Revise():
            is_decision = isinstance(command, Decide)
            refusal = _decide(tx, plan, run.id, command) if is_decision else _revise(tx, plan, run.id, command.plan)
            if not refusal and run.state is RunState.WAITING:
                runs.move_run(tx, run.id, states.RESUME_RUN)
            return refusal
        case _:
            assert_never(command)
    return None


def _decide(tx: Tx, plan: PlanIndex, run: str, decision: Decide) -> str | None:
    key = TaskKey(decision.feature, decision.task)
    is_a_question = key in plan.tasks and plan.tasks[key].kind is TaskKind.PERSON
    if not is_a_question or rows.task(tx, run, *key).state is not TaskState.WAITING:
        return f"{key} is not waiting for a decision"
    artifact = artifacts.put(tx, json.dumps({"approved": decision.approved, "note": decision.note}))
    runs.set_task_result(tx, run, key, None, artifact)
    if decision.approved:
        runs.move_task(tx, run, key, states.MERGE_TASK, commit=None, artifact=artifact)
    else:
        reason = f"A person declined it. {consequences.run_again(key.feature)}"
        consequences.block_task(tx, plan, run, key, reason, one_line(decision.note))
    return None


def _revise(tx: Tx, old: PlanIndex, run: str, plan: Plan) -> str | None:
    """A revision may add work, and change or drop work that has not started."""
    try:
        check_plan(plan)
    except Refusal as refusal:
        return refusal.message
    new = PlanIndex(plan)
    features = {row.id: row.state for row in rows.features(tx, run)}
    tasks = {TaskKey(row.feature, row.id): row.state for row in rows.tasks(tx, run)}
    if objection := _objection(tx, run, old, new, features, tasks):
        return objection
    runs.revise(tx, run, plan)
    for name in old.features.keys() - new.features.keys():
        consequences.cancel_feature(tx, run, name, "A revision of the plan dropped it.")
    for key in sorted(old.tasks.keys() - new.tasks.keys()):
        if key.feature in new.features:
            runs.move_task(tx, run, key, states.CANCEL_TASK)
    return None


def _objection(
    tx: Tx, run: str, old: PlanIndex, new: PlanIndex, features: dict[str, FeatureState], tasks: dict[TaskKey, TaskState]
) -> str | None:
    if new.settings != old.settings:
        return "a run's settings are pinned"
    for name, state in features.items():
        before, after = old.features.get(name), new.features.get(name)
        if before == after or state is FeatureState.PENDING:
            continue
        if state is not FeatureState.RUNNING or not before or not after:
            return f"the feature {name} is {state}"
        if (before.requires, before.destination) != (after.requires, after.destination):
            return f"the feature {name} has started, so what it stands on is fixed"
    for key, state in tasks.items():
        started = state is not TaskState.PENDING or attempts.history(tx, run, key.feature, states.Role.WORKER, key.task)
        if started and old.tasks.get(key) != new.tasks.get(key):
            return f"the task {key} has started"
    for key, task in new.tasks.items():
        if tasks.get(key, TaskState.PENDING) is TaskState.PENDING:
            dead = [name for name in task.requires if tasks.get(TaskKey(key.feature, name)) is TaskState.BLOCKED]
            alive = {*OPEN_FEATURE, FeatureState.LANDED, None}
            dead += [name for name in new.features[key.feature].requires if features.get(name) not in alive]
            if dead:
                return f"{key} would need {dead[0]}, which is blocked"
    return None
