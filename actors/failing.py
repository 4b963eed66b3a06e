"""What follows an attempt that did not succeed: an excuse, a question, a retry, a referral or a block."""

from collections.abc import Sequence
from dataclasses import replace

from ..domain import limits, states
from ..domain.agents import Permissions
from ..domain.deciding import Decision
from ..domain.indexing import PlanIndex
from ..domain.staffing import Post, post_of
from ..domain.standing import Cause, Halt
from ..domain.states import AttemptState, Gate, Role
from ..domain.text import counted
from ..domain.work import Failure, Notes
from ..storage import approvals, attempts, referrals, runs, spend
from ..storage.approvals import Approval, Question
from ..storage.attempts import Attempt
from ..storage.database import Tx
from . import consequences, needing, referring, remembering


def failures_in(history: Sequence[Attempt]) -> int:
    """The count starts afresh after a review that came to a verdict, and after a manager that was given up."""
    count = 0
    for each in history:
        is_over = each.state is AttemptState.SUCCEEDED or (each.notes.failure and each.notes.failure.final)
        was_sent_back = each.notes.failure and each.notes.failure.sent_back
        count = 0 if is_over else count + (each.state is AttemptState.FAILED and not was_sent_back)
    return count


def attempt_failed(
    tx: Tx, plan: PlanIndex, attempt: Attempt, failure: Failure, candidate: str | None, notes: Notes
) -> None:
    run, feature, expire = attempt.run, attempt.feature, plan.settings.expire
    history = attempts.history(tx, run, feature, attempt.role, attempt.task)
    losses = sum(bool(each.notes.failure and each.notes.failure.lost) for each in history)
    if (failure.lost and losses < limits.FREE_LOSSES) or _was_a_wrong_guess(plan, attempt, failure, history):
        attempt_excused(tx, attempt, failure, candidate, notes)
        return
    halt = failure.halt
    question = halt and _question_for(tx, plan, attempt, halt)
    if halt and (question or halt.cause.is_outage or halt.cause is Cause.BUDGET):
        attempt_excused(tx, attempt, failure, candidate, notes, question and approvals.ask(tx, question, expire))
        return
    if halt and halt.cause in (Cause.QUESTION, Cause.PERMISSION):
        failure = replace(failure, summary=f"{failure.summary}, which was answered already or may not be asked")
    attempts.set_work(tx, attempt.id, candidate, replace(notes, failure=failure))
    attempts.move(tx, attempt.id, states.FAIL_ATTEMPT, reason=failure.summary)
    remembering.attempt_failed(tx, attempt, failure)
    if attempt.role is Role.FIXER:
        exhausted = consequences.fixes_used(tx, plan, run, feature) >= plan.settings.fix_cycles
    else:
        exhausted = failures_in(history) >= _post(plan, attempt).retries
    if exhausted or failure.final:
        _give_up(tx, plan, attempt, failure, candidate)
    else:
        _retry(tx, plan, attempt, failure, history)


def _was_a_wrong_guess(plan: PlanIndex, attempt: Attempt, failure: Failure, history: Sequence[Attempt]) -> bool:
    """The guess may have been about the other task."""
    if not failure.collisions or not plan.features[attempt.feature].is_predicted:
        return False
    return consequences.collisions_in(history) < limits.FREE_CONFLICTS


def _post(plan: PlanIndex, attempt: Attempt) -> Post:
    feature, task = plan.features[attempt.feature], plan.tasks.get(attempt.key)
    return post_of(plan.settings, attempt.role, feature, task, attempt.reviewer)


def _question_for(tx: Tx, plan: PlanIndex, attempt: Attempt, halt: Halt) -> Question | None:
    """What a person is asked when an agent breaks off. To ask what has been answered is a failure."""
    about = (attempt.run, attempt.feature, attempt.task)
    if halt.cause is Cause.BUDGET and (cap := _post(plan, attempt).spend.reached_by(spend.of_attempt(tx, attempt.id))):
        summary = f"The {attempt.role} reached its cap of {cap}. Approve to allow as much again; deny to block it"
        return Question(*about, Gate.SPEND, str(attempt.id), summary)
    if halt.cause not in (Cause.QUESTION, Cause.PERMISSION) or not plan.settings.questions:
        return None
    if (
        halt.cause is Cause.PERMISSION
        and _post(plan, attempt).agent(attempt.agent, plan.settings).permissions is Permissions.DENY
    ):
        return None
    question = Question(*about, Gate(halt.cause.value), halt.text, halt.text)
    earlier = approvals.standing(tx, question)
    return None if earlier and earlier.answered_by else question


def _give_up(tx: Tx, plan: PlanIndex, attempt: Attempt, failure: Failure, candidate: str | None) -> None:
    run, feature = attempt.run, attempt.feature
    if attempt.role in (Role.MANAGER, Role.MAIN):
        attempts.set_work(tx, attempt.id, None, Notes(failure=replace(failure, final=True)))
        if referral := referrals.awaiting(tx, run, feature):
            referring.hand_in(tx, referral, Decision("escalate", f"(it made no valid decision) {failure.summary}."))
        return
    after = f"After {counted(attempt.number, 'attempt')}: " if attempt.number > 1 else ""
    may_refer = not failure.final and attempt.role is not Role.REVIEWER
    if may_refer and referring.refer(tx, plan, run, attempt.key, f"{after}{failure.summary}"):
        return
    kept = f" Its work is kept at {consequences.kept_ref_of(attempt)}." if candidate else ""
    if attempt.role is Role.FIXER and (problem := runs.find_problem(tx, run, feature)):
        after = f"{problem.summary}, and its fixer failed. {after}"
    subject = attempt.key if attempt.task else feature
    reason = f"{after}{failure.summary}.{kept} See `cohorte fleet why {subject}`. {consequences.run_again(feature)}"
    if attempt.task:
        consequences.block_task(tx, run, attempt.key, reason, failure.quote)
    else:
        consequences.block_feature(tx, run, feature, reason, failure.quote)


def _retry(tx: Tx, plan: PlanIndex, attempt: Attempt, failure: Failure, history: Sequence[Attempt]) -> None:
    question = None
    if _looped(failure) and any(_looped(each.notes.failure) for each in history):
        summary = f"{failure.summary}, and so was an earlier one. Approve to try again, with a note; deny to block it"
        question = Question(attempt.run, *attempt.key, Gate.LOOP, str(attempt.id), summary)
    elif attempt.task and Gate.RETRY in plan.settings.approve:
        summary = f"Attempt {attempt.number} failed, and it would be tried again: {failure.summary}"
        question = Question(attempt.run, *attempt.key, Gate.RETRY, str(attempt.id), summary)
    _requeue(tx, attempt, question and approvals.ask(tx, question, plan.settings.expire))


def _looped(failure: Failure | None) -> bool:
    return bool(failure and failure.halt and failure.halt.cause is Cause.LOOP)


def _requeue(tx: Tx, attempt: Attempt, request: Approval | None) -> None:
    """A review or a fix needs no move: it is not started again while its request is open."""
    if attempt.task and request:
        runs.move_task(tx, attempt.run, attempt.key, states.HOLD_TASK, approvals.asking([request]))
    elif attempt.task:
        needing.requeue(tx, attempt.run, attempt.key)


def attempt_excused(
    tx: Tx, attempt: Attempt, failure: Failure, candidate: str | None, notes: Notes, request: Approval | None = None
) -> None:
    """It ended through no fault of the work, and uses no retry."""
    attempts.set_work(tx, attempt.id, candidate, replace(notes, failure=failure))
    attempts.move(tx, attempt.id, states.EXCUSE_ATTEMPT, reason=failure.summary)
    _requeue(tx, attempt, request)
