"""What follows for a task and its feature when work ends. Each function is part of one transaction."""

from collections.abc import Sequence

from ..domain import limits, states
from ..domain.indexing import PlanIndex
from ..domain.plan import PLANNING, Task, TaskKey, TaskKind
from ..domain.refs import feature_branch, kept_ref
from ..domain.staffing import panel
from ..domain.states import OPEN_FEATURE, OPEN_TASK, AttemptState, FeatureState, Hold, Role, TaskState
from ..domain.text import counted, one_line
from ..domain.work import Problem
from ..storage import approvals, attempts, comments, deliveries, referrals, reviews, rows, runs
from ..storage.attempts import Attempt
from ..storage.database import Tx
from . import heeding, needing, referring, remembering


def kept_ref_of(attempt: Attempt) -> str:
    return kept_ref(attempt.run, attempt.feature, attempt.task, attempt.role, attempt.number)


def run_again(feature: str) -> str:
    command = "`cohorte plan` again" if feature == PLANNING else f"`cohorte fleet retry {feature}`"
    return f"Mend the cause, then run {command}."


def needs_an_agent(task: Task, history: Sequence[Attempt]) -> bool:
    """Work that a person has done gets one only if it fails."""
    is_done_by_hand = task.by_hand and not any(each.state is AttemptState.FAILED for each in history)
    return task.kind is not TaskKind.COMMAND and not is_done_by_hand


def task_merged(tx: Tx, attempt: Attempt, commit: str | None = None, artifact: str | None = None, **data: str) -> None:
    attempts.move(tx, attempt.id, states.PASS_ATTEMPT, commit=commit)
    runs.set_task_result(tx, attempt.run, attempt.key, commit, artifact)
    runs.move_task(tx, attempt.run, attempt.key, states.MERGE_TASK, commit=commit, artifact=artifact, **data)
    remembering.task_done(tx, attempt, commit)


def fixes_used(tx: Tx, plan: PlanIndex, run: str, feature: str) -> int:
    """The fix that a feature was started for is not a repair of it, nor is one for comments or a wrong guess.

    The latter is allowed for as soon as it is due, so the count is -1 while a first fix is of that kind.
    """
    charged = (AttemptState.SUCCEEDED, AttemptState.FAILED)
    fixers = [each for each in attempts.history(tx, run, feature, Role.FIXER) if each.state in charged]
    made = len(fixers) - min(sum(each.notes.let_stand for each in fixers), limits.FREE_READINGS)
    heeded = {each.addressed_by for each in comments.of_feature(tx, feature)} if fixers else set[int]()
    asked_for = {each.id for each in fixers if each.id in heeded}
    repairs = max(0, made - len(asked_for) - bool(plan.features[feature].problem and not asked_for))
    if not plan.features[feature].is_predicted:
        return repairs
    # Each other feature may land first, and so cost it a conflict.
    free = max(limits.FREE_CONFLICTS, len(plan.features))
    return repairs - min(collisions_in(attempts.history(tx, run, feature, Role.GATE)), free)


def collisions_in(history: Sequence[Attempt]) -> int:
    return sum(bool(each.notes.failure and each.notes.failure.collisions) for each in history)


def call_fixer(tx: Tx, plan: PlanIndex, run: str, feature: str, problem: Problem, quote: str = "") -> None:
    runs.set_problem(tx, run, feature, problem)
    remembering.happened(tx, run, TaskKey(feature, ""), "Sent back", f"{problem.summary}. {quote}")
    if (used := fixes_used(tx, plan, run, feature)) < plan.settings.fix_cycles:
        runs.move_feature(tx, run, feature, states.FIX_FEATURE, problem.summary + ".")
        return
    spent = f"{counted(used, 'fix cycle')} did not mend it" if used else "`fix_cycles` is 0"
    if not referring.refer(tx, plan, run, TaskKey(feature, ""), f"{problem.summary}, and {spent}"):
        kept = f"Its work is kept at {feature_branch(run, feature)}. See `cohorte fleet why {feature}`."
        if (row := deliveries.find(tx, run, feature)) and row.state == "open":
            kept += f" {row.url} stays open."
        block_feature(tx, run, feature, f"{problem.summary}, and {spent}. {kept} {run_again(feature)}", quote)


def send_to_review(tx: Tx, plan: PlanIndex, run: str, feature: str, changed: Sequence[str]) -> None:
    """The feature's branch is complete, for the first time or after a fix."""
    if heeding.call_fixer(tx, run, feature):
        return
    reviews.call(tx, run, feature, due := panel(plan.settings, plan.features[feature], changed))
    if due and (standard := plan.features[feature].standard) and standard.reviewed and standard.checks:
        runs.move_feature(tx, run, feature, states.QUEUE_FEATURE)  # no review is paid for while a check is red
    elif due:
        runs.move_feature(tx, run, feature, states.REVIEW_FEATURE)
    else:
        pass_review(tx, plan, run, feature)


def pass_review(tx: Tx, plan: PlanIndex, run: str, feature: str) -> None:
    if heeding.call_fixer(tx, run, feature):
        return
    if plan.settings.last_review:
        reason = "It waits for the other features, and then for the last review of them all."
        runs.hold_feature(tx, run, feature, Hold.REVIEW, reason)
    else:
        runs.move_feature(tx, run, feature, states.QUEUE_FEATURE)


def conclude_tasks(
    tx: Tx, plan: PlanIndex, run: str, feature: str, changed: Sequence[str], is_empty: bool = False
) -> None:
    """One that `is_empty` has nothing to land."""
    if not tasks_are_over(tx, run, feature):
        return
    if blocked := rows.tasks_in(tx, run, feature, {TaskState.BLOCKED}):
        tried = [task for task in blocked if attempts.history(tx, run, feature, Role.WORKER, task.id)]
        cause = (tried or blocked)[0].id
        advice = f"To mend it by hand, run `cohorte fleet open {feature}`."
        if feature == PLANNING:
            advice = f"`cohorte plan --resume {run}` says why."
        elif ticket := plan.features[feature].ticket:
            advice = f"`cohorte ticket show {one_line(ticket.slug)}` says why."
        elif plan.features[feature].only_asks:
            advice = f"`cohorte resume {run} --live` tries it again."
        block_feature(tx, run, feature, f"Its task {cause} is blocked. {advice}")
    elif plan.features[feature].destination is None or is_empty:
        runs.move_feature(tx, run, feature, states.CONCLUDE_FEATURE)
        remembering.feature_landed(tx, run, feature)
    elif problem := plan.features[feature].problem:
        runs.set_problem(tx, run, feature, heeding.with_comments(tx, feature, problem))
        runs.move_feature(tx, run, feature, states.FIX_FEATURE, f"{problem.summary}.")
    elif plan.features[feature].reverts and not comments.waiting(
        tx, feature
    ):  # git made it, so there is no agent's work to review
        runs.move_feature(tx, run, feature, states.QUEUE_FEATURE)
    else:
        send_to_review(tx, plan, run, feature, changed)


def tasks_are_over(tx: Tx, run: str, feature: str) -> bool:
    building = rows.feature(tx, run, feature).state is FeatureState.RUNNING
    return building and not rows.tasks_in(tx, run, feature, OPEN_TASK, limit=1)


def block_task(tx: Tx, run: str, key: TaskKey, reason: str, quote: str = "") -> None:
    for attempt in attempts.open_in(tx, run, key.feature):
        if attempt.task == key.task:  # parked
            attempts.move(tx, attempt.id, states.EXCUSE_ATTEMPT, reason="Its task was blocked")
    runs.move_task(tx, run, key, states.BLOCK_TASK, reason, quote)
    remembering.happened(tx, run, key, "Blocked", f"{reason} {quote}")
    needing.block_what_needs(tx, run, key)


def block_feature(tx: Tx, run: str, feature: str, reason: str, quote: str = "") -> None:
    """Its jobs must have ended."""
    if _block_alone(tx, run, feature, reason, quote):
        block_dependants(tx, run, feature, "is blocked")


def block_dependants(tx: Tx, run: str, feature: str, fate: str) -> None:
    reason = f"It needs the feature {feature}, which {fate}. `cohorte fleet retry {feature}` runs both again."
    plan = runs.current_plan(tx, run)
    pending = list(plan.feature_dependants.get(feature, ()))
    for name in pending:
        # One that has started stands on an earlier landing, which a failed follow-up does not take away.
        if rows.feature(tx, run, name).state is FeatureState.PENDING and _block_alone(tx, run, name, reason):
            pending += plan.feature_dependants[name]


def _block_alone(tx: Tx, run: str, feature: str, reason: str, quote: str = "") -> bool:
    if rows.feature(tx, run, feature).state not in OPEN_FEATURE:
        return False
    close_attempts(tx, run, feature, "Its feature was blocked")
    for task in rows.tasks_in(tx, run, feature, OPEN_TASK):
        runs.move_task(tx, run, TaskKey(feature, task.id), states.BLOCK_TASK, reason)
    runs.move_feature(tx, run, feature, states.BLOCK_FEATURE, reason, quote)
    remembering.feature_ended(tx, run, feature, f"{reason} {quote}", is_cancelled=False)
    return True


def cancel_feature(tx: Tx, run: str, feature: str, reason: str) -> None:
    """Its jobs must have ended."""
    close_attempts(tx, run, feature, "Its feature was cancelled")
    for task in rows.tasks_in(tx, run, feature, OPEN_TASK):
        runs.move_task(tx, run, TaskKey(feature, task.id), states.CANCEL_TASK)
    runs.move_feature(tx, run, feature, states.CANCEL_FEATURE, reason)
    remembering.feature_ended(tx, run, feature, reason, is_cancelled=True)


def close_attempts(tx: Tx, run: str, feature: str, reason: str) -> None:
    approvals.supersede(tx, run, feature)
    referrals.withdraw(tx, run, feature)
    for attempt in attempts.open_in(tx, run, feature):
        attempts.move(tx, attempt.id, states.EXCUSE_ATTEMPT, reason=reason)
