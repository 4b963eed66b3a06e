"""Where the rest of the engine meets a delivery. Each function is part of one transaction."""

from dataclasses import replace

from ..domain import states
from ..domain.commands import Ship
from ..domain.delivery import ForgeKind
from ..domain.plan import Feature, TaskKey
from ..domain.refs import fetched_ref, short_ref
from ..domain.states import OPEN_FEATURE, OPEN_TASK, ApprovalState, FeatureState, Gate, Hold
from ..storage import approvals, attempts, deliveries, rows, runs
from ..storage.attempts import Attempt
from ..storage.database import Tx
from ..storage.deliveries import DeliveryRow
from . import consequences, heeding, remembering


def hand_over(tx: Tx, run: str, feature: Feature, commit: str, onto: str) -> None:
    """Later fixes grow from the commit that passed, so that each push is a fast-forward."""
    assert feature.delivery and feature.destination
    row, origin = deliveries.find(tx, run, feature.id), rows.feature(tx, run, feature.id).origin or onto
    if row and not row.retired:
        deliveries.update(tx, row, gated=commit, base=origin)
    else:
        branch = feature.delivery.branch or short_ref(feature.destination)
        deliveries.begin(tx, run, feature.id, branch, feature.delivery.into, commit, origin)
        # An earlier push shows that the remote's branch is ours. The same commit is pushed again: it may be gone.
        pushed = row.pushed if row and row.pushed != commit else None
        if remote := feature.delivery.remote:
            deliveries.update(tx, deliveries.get(tx, run, feature.id), remote=remote, pushed=pushed)
    if feature.is_followed:
        runs.set_footing(tx, run, feature.id, onto, onto)
        runs.set_head(tx, run, feature.id, commit)
    runs.set_delivered(tx, run, feature.id, commit)
    runs.move_feature(tx, run, feature.id, states.DELIVER_FEATURE, commit=commit, ref=feature.destination)
    heeding.call_fixer(tx, run, feature.id)


def heed(tx: Tx, run: str, feature: str) -> None:
    """A fixer is done with the feature's problem."""
    if matters := runs.problem(tx, run, feature).matters:
        deliveries.heed(tx, deliveries.get(tx, run, feature), matters)


def leave_as_it_is(tx: Tx, attempt: Attempt) -> None:
    """Its fixer found nothing to change, so there is nothing to review or push."""
    attempts.set_work(tx, attempt.id, attempt.candidate, replace(attempt.notes, let_stand=True))
    attempts.move(tx, attempt.id, states.PASS_ATTEMPT)
    heed(tx, attempt.run, attempt.feature)
    runs.move_feature(tx, attempt.run, attempt.feature, states.DELIVER_FEATURE, "Its fixer found nothing to change.")
    heeding.call_fixer(tx, attempt.run, attempt.feature)


def take_up(tx: Tx, run: str, feature: str) -> None:
    """The run goes on until the courier has had another look at it."""
    if rows.feature(tx, run, feature).held_by in (Hold.DELIVERY, Hold.SHIP):
        runs.move_feature(tx, run, feature, states.DELIVER_FEATURE)


def is_approved_to_ship(tx: Tx, run: str, feature: str) -> bool:
    asked = [each for each in approvals.of_run(tx, run) if each.gate is Gate.SHIP and each.feature == feature]
    return bool(asked) and asked[-1].state is ApprovalState.APPROVED


def ship(tx: Tx, run: str, command: Ship) -> str | None:
    """Returns why not."""
    row = deliveries.find(tx, run, command.feature)
    if not row or not is_approved_to_ship(tx, run, row.feature):
        return deliveries.NOT_APPROVED
    if rows.feature(tx, run, row.feature).is_with_courier:
        # What may have been done at one remote is settled there.
        remote = row.remote if row.doing else command.remote
        deliveries.update(tx, row, remote=remote, base=command.base or row.base, look_asked=1)
        if not row.doing:
            deliveries.update(tx, row, trouble=None, message="", advice="", commands=())
        take_up(tx, run, row.feature)
    return None


def ask_to_merge(tx: Tx, run: str, feature: str) -> None:
    for row in followed(tx, run):
        if row.state == "open" and feature in ("", row.feature):
            deliveries.update(tx, row, merge_asked=1, look_asked=1, declined="")


def ask_to_look(tx: Tx, run: str) -> None:
    for row in followed(tx, run):
        deliveries.update(tx, row, look_asked=1)


def followed(tx: Tx, run: str) -> list[DeliveryRow]:
    """Those that the courier has to do with. A blocked feature's pull request may yet be merged."""

    def is_followed(row: DeliveryRow) -> bool:
        feature = rows.feature(tx, run, row.feature)
        if row.is_busy or feature.is_with_courier:
            return row.is_busy or feature.held_by is not Hold.SHIP
        is_over = feature.state in (FeatureState.LANDED, FeatureState.CANCELLED) or row.retired
        return bool(row.doing) or (not is_over and row.state in ("open", "merged"))

    return list(filter(is_followed, deliveries.of_run(tx, run)))


def conclude(tx: Tx, run: str, name: str) -> None:
    """Its pull request was merged or closed. Its jobs must have ended."""
    row, feature = deliveries.get(tx, run, name), rows.feature(tx, run, name)
    deliveries.update(tx, row, merge_asked=0, look_asked=0)
    if row.arrived and feature.state not in (FeatureState.LANDED, FeatureState.CANCELLED):
        assert row.remote and row.merged_as
        is_whole = feature.head in (row.pushed, row.head) or (row.gated == row.pushed and feature.is_with_courier)
        reason = None if is_whole else f"{row.url} was merged before a fix of it was pushed. That work is kept."
        land(tx, row, fetched_ref(row.remote.name, row.into), row.merged_as, reason)
    elif feature.state in OPEN_FEATURE and not row.retired:
        advice = f"`cohorte fleet retry {name}` opens another, or follows this one if you reopen it."
        consequences.block_feature(tx, run, name, f"{row.url} was closed without a merge. {advice}")
    for dependant in runs.current_plan(tx, run).feature_dependants[name]:
        if rows.feature(tx, run, dependant).held_by is Hold.DELIVERY:
            take_up(tx, run, dependant)


def land_on_its_branch(tx: Tx, row: DeliveryRow, destination: str) -> None:
    """For a delivery that nothing follows."""
    assert row.remote
    advice = "It has no forge that cohorte knows, so get it merged yourself."
    reason = f"{row.branch} is pushed to {row.remote.name}. {advice}" if row.remote.forge is ForgeKind.NONE else None
    land(tx, row, destination, row.gated, reason)


def land(tx: Tx, row: DeliveryRow, ref: str, commit: str, reason: str | None) -> None:
    run, name = row.run, row.feature
    consequences.close_attempts(tx, run, name, "Its pull request was merged")
    for task in rows.tasks_in(tx, run, name, OPEN_TASK):
        runs.move_task(tx, run, TaskKey(name, task.id), states.CANCEL_TASK)
    is_blocked = rows.feature(tx, run, name).state is FeatureState.BLOCKED
    move = states.REDEEM_FEATURE if is_blocked else states.ARRIVE_FEATURE
    reverts = bool(runs.current_plan(tx, run).features[name].reverts)
    deliveries.update(tx, row, look_asked=0, trouble=None, message="", advice="", commands=())
    unmarked = [each.notes.unmarked for each in attempts.succeeded(tx, run, name) if each.notes.unmarked]
    why = (unmarked[-1].summary, unmarked[-1].quote) if unmarked and not reason else (reason, "")
    runs.set_landed(tx, run, name, ref, commit)
    runs.move_feature(tx, run, name, move, *why, commit=commit, ref=ref, revert=reverts)
    remembering.feature_landed(tx, run, name, ref, commit)
