"""What the courier does next for one delivery, given how the forge shows it."""

from ..domain import states
from ..domain.delivery import Ci, PullRequest, PullState
from ..domain.states import FeatureState
from ..storage import deliveries
from ..storage.database import Tx
from . import complaints, errands, grounding, sending, sighting
from .parcel import Parcel

# How long after a push CI may take to register: before a person is told that there is none, before cohorte merges
# without any, and where an earlier head had some.
_CI_SECONDS, _CI_SECONDS_TO_MERGE, _CI_SECONDS_IF_SEEN = 5.0, 30.0, 60.0
_MOST_UNSURE_LOOKS = 10


async def take_note(parcel: Parcel, pull: PullRequest | None) -> None:
    """Changes nothing on the remote."""
    was_looked_at = parcel.row.state is PullState.OPEN
    if key := parcel.row.doing:
        await errands.settle(parcel, key, pull)
    if was_looked_at:
        await sighting.observe(parcel, pull)
    if parcel.row.state is PullState.MERGED and not parcel.row.arrived:
        await sighting.follow_carrier(parcel)


async def tend(parcel: Parcel, pull: PullRequest | None) -> None:
    row, may_work = parcel.row, parcel.world.run(parcel.run).may_start_work
    if row.state not in (None, PullState.OPEN) or not (may_work or row.merge_asked):
        return
    pull = pull if row.number else None
    if pull and await _retargeted(parcel, pull):
        return
    if pull and row.merge_asked:
        await _merge_as_asked(parcel, pull)
    elif not parcel.world.read(parcel.is_mine) or await sending.is_forsaken(parcel):
        return
    elif row.pushed != row.gated or not row.number or not parcel.delivery.follows:
        await sending.send(parcel)
    elif pull:
        await _follow(parcel, pull)


async def _retargeted(parcel: Parcel, pull: PullRequest) -> bool:
    """Only off a branch that has been merged: any other target is a person's choice."""
    lower = parcel.world.read(lambda tx: grounding.of_branch(tx, pull.into))
    into = parcel.world.read(lambda tx: grounding.target(tx, parcel.run, parcel.feature))
    if into == pull.into or not (lower and lower.merged_as):
        return False
    await errands.retarget(parcel, pull, into)
    return True


async def _follow(parcel: Parcel, pull: PullRequest) -> None:
    row, memory = parcel.row, parcel.memory
    if pull.head != row.head:
        is_late = _age(parcel) > _CI_SECONDS_IF_SEEN
        await parcel.rest(f"{row.url} does not show the latest push to {row.branch} yet.", for_a_person=is_late)
        return
    # Comments that are still coming in are left for one more look, so that they make one fix.
    is_still_coming = pull.talk not in (row.talk, memory.talk)
    memory.talk = pull.talk
    if is_still_coming or await complaints.answer(parcel, pull):
        return
    if row.described != row.gated:
        await errands.refresh_description(parcel, pull)
    age, merges = _age(parcel), parcel.delivery.merges and not pull.draft and pull.into == parcel.delivery.into
    patience = _CI_SECONDS_IF_SEEN if row.had_ci else _CI_SECONDS_TO_MERGE if merges else _CI_SECONDS
    if pull.ci is Ci.PENDING:
        await parcel.rest(f"{row.url} waits for its CI.", for_a_person=age > parcel.plan.settings.wall)
    elif (pull.ci is Ci.NONE and age < patience) or (merges and age < _CI_SECONDS):
        await parcel.rest(f"{row.url} waits for its CI.", for_a_person=False)
    elif objection := _objection(parcel, pull):
        await parcel.rest(objection)
    elif merges and (pull.ci is Ci.PASSED or not row.had_ci):
        if not _is_unsure(parcel, pull):
            await errands.merge(parcel, pull)
            await parcel.rest(f"{row.url} is being merged.", for_a_person=False)
    else:
        await parcel.rest(f"{row.url} waits for a merge. Merge it there, or run `cohorte fleet checkpoint`.")


def _age(parcel: Parcel) -> float:
    """Of the head. A clock that was set back must not keep it young."""
    return abs(parcel.world.read(lambda tx: tx.now) - parcel.row.head_at)


def _is_unsure(parcel: Parcel, pull: PullRequest) -> bool:
    """A forge refuses a merge while it works out whether there is a conflict."""
    parcel.memory.unsure_looks = parcel.memory.unsure_looks + 1 if pull.conflicts is None else 0
    return 0 < parcel.memory.unsure_looks <= _MOST_UNSURE_LOOKS


def _objection(parcel: Parcel, pull: PullRequest) -> str | None:
    row, feature = parcel.row, parcel.standing
    is_at_work = feature.state in states.OPEN_FEATURE and not feature.is_with_courier
    is_unpushed = row.gated != row.pushed and feature.state is not FeatureState.BLOCKED
    ci_is_due = pull.ci is Ci.NONE and row.had_ci and _age(parcel) < _CI_SECONDS_IF_SEEN
    objections = {
        "has a change on its way. Wait for that": is_at_work or is_unpushed or pull.head != row.head,
        "has red CI. Mend that, or run the job again": pull.ci is Ci.FAILED,
        "waits for its CI": pull.ci is Ci.PENDING or ci_is_due,
        f"is stacked on {pull.into}. Get that merged first": pull.into != parcel.delivery.into,
        "is a draft. Mark it as ready, and merge it": pull.draft,
        f"conflicts with {pull.into}, says the forge. Mend that": pull.conflicts,
        "was accepted for a merge, which the forge has yet to make": f"merge {pull.head}"
        in parcel.world.read(lambda tx: deliveries.heeded(tx, row)),
    }
    return next((f"{row.url} {words}." for words, holds in objections.items() if holds), None)


async def _merge_as_asked(parcel: Parcel, pull: PullRequest) -> None:
    asked = [row for row in parcel.world.read(lambda tx: deliveries.of_run(tx, parcel.run)) if row.merge_asked]
    if asked[0].feature != parcel.name:
        return
    if objection := _objection(parcel, pull):
        await parcel.write(lambda tx: decline(tx, parcel, objection))
    elif not _is_unsure(parcel, pull):
        await errands.merge(parcel, pull)


def decline(tx: Tx, parcel: Parcel, why: str) -> None:
    """A checkpoint stops at the first that will not merge."""
    own = parcel.row_in(tx)
    for row in deliveries.of_run(tx, parcel.run) if own.merge_asked else ():
        if row.merge_asked and (row.number or 0) >= (own.number or 0):
            cause = why if row.feature == own.feature else f"It comes after {own.feature}, which was not merged."
            deliveries.update(tx, row, merge_asked=0, declined=cause)
