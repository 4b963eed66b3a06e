"""The way up when retries run out: the feature's manager agent, the main agent, and then a person."""

from ..domain import deciding, states
from ..domain.commands import Decide
from ..domain.deciding import Decision
from ..domain.indexing import PlanIndex
from ..domain.plan import Plan, TaskKey
from ..domain.reports import InvalidReport
from ..domain.staffing import is_staffed
from ..domain.states import FeatureState, Gate, Role
from ..storage import approvals, events, inbox, referrals, rows, runs
from ..storage.approvals import Question
from ..storage.database import Tx
from ..storage.referrals import Referral
from . import needing


def refer(tx: Tx, plan: PlanIndex, run: str, key: TaskKey, cause: str) -> bool:
    """False if no manager is configured. A key with no task stands for the feature's fixes."""
    staffed = [
        role for role in (Role.MANAGER, Role.MAIN) if is_staffed(plan.settings, role, plan.features[key.feature])
    ]
    if not staffed:
        return False
    made = [each.decision for each in referrals.of_feature(tx, run, key.feature)]
    # One that is still open may yet be a revision.
    revisions = sum(each is not None and each.action != "escalate" for each in made)
    revisions += sum(each.feature == key.feature and each.is_open for each in referrals.unclosed(tx, run))
    if revisions < plan.settings.decisions:
        _put_before(tx, run, key, staffed[0], cause)
    else:
        _ask_a_person(tx, plan, run, key, f"{cause}. Managers have made all {plan.settings.decisions} `decisions`")
    return True


def hand_in(tx: Tx, referral: Referral, decision: Decision) -> None:
    """Only the fleet revises its plan, so the decision goes through the inbox."""
    referrals.decide(tx, referral.id, decision)
    inbox.post(tx, f"decide {referral.id}", referral.run, Decide(referral.id))


def carry_out(tx: Tx, plan: PlanIndex, command: Decide) -> None:
    referral = referrals.get(tx, command.referral)
    if referral.is_closed or not (decision := referral.decision):
        return
    run, key = referral.run, TaskKey(referral.feature, referral.task)
    referrals.close(tx, referral.id)
    taken = [row.id for row in rows.tasks_in(tx, run, key.feature, set(states.TaskState))]
    try:
        feature = deciding.revised(plan.settings, plan.features[key.feature], plan.tasks.get(key), decision, taken)
    except InvalidReport as error:
        feature, decision = plan.features[key.feature], Decision("escalate", f"Its plan has changed since it {error}.")
    about = {"role": referral.role, "action": decision.action}
    events.append(tx, "manager.decided", run, key.feature, key.task or None, about)
    if decision.action == "escalate":
        cause = f"{referral.cause}. From the {_name(referral.role)}: {decision.guidance.rstrip('.')}"
        if referral.role is Role.MANAGER and is_staffed(plan.settings, Role.MAIN):
            _put_before(tx, run, key, Role.MAIN, cause)
        else:
            _ask_a_person(tx, plan, run, key, cause)
        return
    runs.revise(tx, run, Plan(plan.settings, tuple((plan.features | {feature.id: feature}).values())))
    if decision.action == "split":
        runs.reset_task(tx, run, key)
        needing.block_the_stranded(tx, run, key.feature)
    elif key.task:
        needing.requeue(tx, run, key)
    else:
        runs.set_reason(tx, run, key.feature, f"The {_name(referral.role)} has called one more fixer.")


def _put_before(tx: Tx, run: str, key: TaskKey, role: Role, cause: str) -> None:
    referrals.make(tx, run, *key, role, cause)
    events.append(tx, "manager.called", run, key.feature, key.task or None, {"role": role})
    _hold(tx, run, key, f"Its attempts have run out, and the {_name(role)} is deciding what to do.")


def _ask_a_person(tx: Tx, plan: PlanIndex, run: str, key: TaskKey, cause: str) -> None:
    summary = f"{cause}. Approve for one more attempt, with your note in its prompt; deny to block it"
    question = Question(run, *key, Gate.ESCALATION, str(events.latest(tx)), summary)
    request = approvals.ask(tx, question, plan.settings.expire)
    assert request  # its subject is new, and no answer covers a whole run's
    _hold(tx, run, key, approvals.asking([request]))


def _hold(tx: Tx, run: str, key: TaskKey, reason: str) -> None:
    """A feature stays with its fixer, who is not started while a referral or a request is open."""
    if key.task:
        runs.move_task(tx, run, key, states.HOLD_TASK, reason)
    elif rows.feature(tx, run, key.feature).state is FeatureState.FIXING:
        runs.set_reason(tx, run, key.feature, reason)
    else:
        runs.move_feature(tx, run, key.feature, states.FIX_FEATURE, reason)


def _name(role: Role) -> str:
    return "main agent" if role is Role.MAIN else "manager"
