"""Changing a live run's plan: features are added, run again, updated or cancelled."""

from dataclasses import replace

from ..domain import states
from ..domain.commands import Cancel, Conclude, Revise
from ..domain.deciding import with_decisions
from ..domain.errors import Refusal
from ..domain.indexing import PlanIndex
from ..domain.plan import Feature, Plan, TaskKey
from ..domain.states import OPEN_FEATURE, FeatureState, TaskState
from ..domain.validation import check_plan
from ..storage import approvals, attempts, deliveries, events, referrals, rows, runs
from ..storage.attempts import Attempt
from ..storage.database import Tx
from . import consequences, needing


def informed(plan: PlanIndex, command: Revise) -> Revise:
    """An update keeps what manager agents decided about the tasks that it leaves unchanged."""
    if not command.update:
        return command
    known = plan.features
    features = (with_decisions(known[each.id], each) if each.id in known else each for each in command.features)
    return replace(command, features=tuple(features))


def disturbed(plan: PlanIndex, command: Revise | Cancel | Conclude) -> list[str]:
    """The features whose actors must stand still while the command is carried out."""
    if not isinstance(command, Revise):
        return [command.feature]
    return [each.id for each in command.features if command.update and _differs(plan.features[each.id], each)]


def doomed(tx: Tx, plan: PlanIndex, run: str, command: Revise | Cancel | Conclude, name: str) -> list[Attempt]:
    """The attempts whose work the command makes pointless."""
    updated = [each for each in command.features if each.id == name] if isinstance(command, Revise) else []
    spared = {task for each in updated for task in _unchanged(plan.features[name], each)}
    return [attempt for attempt in attempts.open_in(tx, run, name) if attempt.task not in spared]


def objection(tx: Tx, plan: PlanIndex, run: str, command: Revise | Cancel) -> str | None:
    known = {row.id: row.state for row in rows.features(tx, run)}
    if isinstance(command, Cancel):
        state = known.get(command.feature)
        if state is None or state is FeatureState.LANDED:
            return f"the feature {command.feature} {'has landed' if state else 'is not in it'}"
        return None
    coming = {feature.id for feature in command.features}
    for feature in command.features:
        state = known.get(feature.id)
        if command.update and state not in OPEN_FEATURE:
            return f"the feature {feature.id} is {state or 'not in it'}"
        if not command.update and state in OPEN_FEATURE:
            return f"the feature {feature.id} is in it already"
        if command.update and state is not FeatureState.PENDING:
            added = set(feature.requires) - set(plan.features[feature.id].requires)
            if any(known.get(name) is not FeatureState.LANDED for name in added):
                return f"the feature {feature.id} has started, so it cannot come to require unlanded work"
        if feature.reverts and (
            needy := [n for n in plan.feature_dependants.get(feature.id, ()) if known[n] in OPEN_FEATURE]
        ):
            return f"{needy[0]} is unfinished and requires {feature.id}; cancel it first"
        for name in set(feature.requires) - coming:
            if name in plan.features and plan.features[name].reverts:
                return f"{feature.id} requires {name}, which is being reverted"
            if known.get(name) in (FeatureState.BLOCKED, FeatureState.CANCELLED):
                return f"{feature.id} requires {name}, which is {known[name]}"
    try:
        check_plan(_revised(plan, command))
    except Refusal as refusal:
        return refusal.message.removesuffix(".")
    return None


def carry_out(tx: Tx, plan: PlanIndex, run: str, command: Revise | Cancel) -> None:
    """The jobs of the doomed attempts must have ended."""
    if isinstance(command, Cancel):
        state = rows.feature(tx, run, command.feature).state
        if state in OPEN_FEATURE:
            row = deliveries.find(tx, run, command.feature)
            if row:
                deliveries.update(tx, row, merge_asked=0, look_asked=0)
            left = f" {row.url} is left open." if row and row.state == "open" else ""
            consequences.cancel_feature(tx, run, command.feature, f"It was cancelled.{left}")
            consequences.block_dependants(tx, run, command.feature, "was cancelled")
        elif state is FeatureState.BLOCKED:
            events.append(tx, "work.dismissed", run, command.feature)
        return
    changing = disturbed(plan, command)
    for name in changing:
        for attempt in doomed(tx, plan, run, command, name):
            attempts.move(tx, attempt.id, states.EXCUSE_ATTEMPT, reason="Its spec was updated")
    revised = _revised(plan, command)
    runs.revise(tx, run, revised)
    for feature in command.features:
        if feature.id in changing:
            _update(tx, run, plan.features[feature.id], feature)
        elif command.update and rows.feature(tx, run, feature.id).held_by is states.Hold.SPEC:
            runs.move_feature(tx, run, feature.id, states.REQUEUE_FEATURE)
        elif not command.update and feature.id in plan.features:
            runs.reopen_feature(tx, run, feature)


def _revised(plan: PlanIndex, command: Revise) -> Plan:
    features = dict(plan.features)
    for feature in command.features:
        if command.update:  # how it came to be in the run stays as it was
            old = features[feature.id]
            done = {task: commit for task, commit in old.done.items() if task in _unchanged(old, feature)}
            feature = replace(
                feature, done=done, start=old.start, note=old.note, priority=old.priority, stale=old.stale
            )
        features[feature.id] = feature
    return Plan(plan.settings, tuple(features.values()))


def _update(tx: Tx, run: str, old: Feature, new: Feature) -> None:
    unchanged, wanted = _unchanged(old, new), {task.id for task in new.tasks}
    approvals.supersede(tx, run, new.id, task="")
    referrals.withdraw(tx, run, new.id, task="")
    attempts.retire_fixes(tx, run, new.id)
    for row in rows.tasks_in(tx, run, new.id, set(TaskState)):
        key = TaskKey(new.id, row.id)
        # One that was blocked only for needing another gets another look.
        untried = row.state is TaskState.BLOCKED and not attempts.history(tx, run, new.id, states.Role.WORKER, row.id)
        if row.id in wanted and row.id in unchanged and not untried:
            continue
        approvals.supersede(tx, run, new.id, row.id)
        referrals.withdraw(tx, run, new.id, row.id)
        if row.id in wanted:
            runs.reset_task(tx, run, key)
        elif row.state not in (TaskState.MERGED, TaskState.CANCELLED):
            runs.reset_task(tx, run, key)
            runs.move_task(tx, run, key, states.CANCEL_TASK)
    needing.block_the_stranded(tx, run, new.id)
    state = rows.feature(tx, run, new.id).state
    if state not in (FeatureState.PENDING, FeatureState.RUNNING):
        runs.move_feature(tx, run, new.id, states.REWORK_FEATURE)
    runs.set_pinned(tx, run, new.id, pinned=False)


def _differs(old: Feature, new: Feature) -> bool:
    """A status mark changes no digest, yet takes a task out or puts it back."""
    return old.digest != new.digest or not len(old.tasks) == len(new.tasks) == len(_unchanged(old, new))


def _unchanged(old: Feature, new: Feature) -> set[str]:
    before = {task.id: task.asks for task in old.tasks}
    return {task.id for task in new.tasks if before.get(task.id) == task.asks}
