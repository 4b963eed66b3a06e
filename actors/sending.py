"""From a commit that passed the gate to an open pull request."""

from functools import partial

from ..domain.delivery import ForgeKind
from ..domain.plan import SharedFiles
from ..domain.refs import short_ref
from ..domain.states import ApprovalState, Gate
from ..ports.forges.forge import ForgeError, Trouble
from ..storage import approvals, deliveries
from ..storage.approvals import Approval, Question
from ..storage.database import Tx
from . import complaints, delivering, errands, grounding
from .parcel import Parcel


class Stale(Exception):
    """What was approved for shipping is no longer what would be shipped."""

    def __init__(self, trouble: str, message: str, advice: str) -> None:
        super().__init__(message)
        self.trouble, self.message, self.advice = trouble, message, advice


async def send(parcel: Parcel) -> None:
    row = parcel.row
    if not parcel.delivery.remote and not await _may_ship(parcel):
        return
    if await _waits_for_a_lower(parcel):
        return
    if row.pushed != row.gated and not (await _may_push(parcel) and await _push(parcel)):
        return
    has_a_forge = parcel.remote.forge is not ForgeKind.NONE
    if has_a_forge and row.number is None:
        try:
            await errands.open_or_adopt(parcel)
        except ForgeError as error:
            if error.trouble is not Trouble.MISSING or not await _was_merged_by_hand(parcel):
                raise
            return
    if has_a_forge and parcel.delivery.follows:
        await parcel.rest(f"{parcel.row.url} waits for its CI.", for_a_person=False)
    else:
        await parcel.decide(lambda tx: delivering.land_on_its_branch(tx, parcel.row_in(tx), parcel.destination))


async def _was_merged_by_hand(parcel: Parcel) -> bool:
    """With no word from the forge, git can still show a merge; and a squash, since merging again adds nothing."""
    into, gated, repository = parcel.delivery.into, parcel.row.gated, parcel.repository
    tip = await parcel.fetch(into) if parcel.delivery.follows else None
    if not tip:
        return False
    if not await repository.contains(tip, gated):
        again = await repository.merge(tip, gated, SharedFiles())
        if again.conflicts or again.tree != await repository.tree_of(tip):
            return False

    def record(tx: Tx) -> None:
        parcel.note(tx, "delivery.merged", {"commit": tip}, into=into, merged_as=tip, arrived=1)
        delivering.conclude(tx, parcel.run, parcel.name)

    await parcel.mark_its_plan()
    await parcel.decide(record)
    return True


async def is_forsaken(parcel: Parcel) -> bool:
    """Its branch holds the work that it is stacked on, so it cannot go on once that is given up."""
    for lower in parcel.world.read(lambda tx: grounding.unmerged(tx, parcel.run, parcel.feature)):
        if fate := parcel.world.read(partial(grounding.fate, lower=lower, upper=parcel.row)):
            await parcel.block(f"It is stacked on {lower.feature}, {fate}.")
            return True
    return False


async def _waits_for_a_lower(parcel: Parcel) -> bool:
    """Its push would publish that one's work, and its pull request needs that one's branch."""
    row = parcel.row
    for lower in parcel.world.read(lambda tx: grounding.unmerged(tx, parcel.run, parcel.feature)):
        is_held = lower.pushed != lower.gated and await parcel.repository.contains(row.gated, lower.gated)
        has_none = lower.number is None and parcel.remote.forge is not ForgeKind.NONE and not lower.commands
        if is_held or has_none or not lower.pushed:
            await parcel.rest(f"It is stacked on {lower.feature}, which must be delivered first.")
            return True
    return False


async def _may_push(parcel: Parcel) -> bool:
    """Each push asks again, since each publishes other work."""
    row, start = parcel.row, parcel.feature.start
    if Gate.PR not in parcel.plan.settings.approve or (parcel.feature.has_passed and start and start.head == row.gated):
        return True
    summary = (
        f"It has passed its checks, and {row.gated[:12]} is ready to be pushed to {row.branch} on {parcel.remote.name}"
    )
    return await _is_approved(parcel, Question(parcel.run, parcel.name, "", Gate.PR, row.gated, summary))


async def _is_approved(parcel: Parcel, question: Question) -> bool:
    def reason(request: Approval) -> str:
        if question.gate is Gate.SHIP:
            return f"Request {request.id} (ship) needs you: `cohorte approve {request.id}` or `deny`."
        return f"{approvals.asking([request])} See `cohorte fleet diff {parcel.name}`."

    def ask(tx: Tx) -> bool:
        if request := approvals.ask(tx, question, parcel.plan.settings.expire):
            parcel.record_rest(tx, reason(request))
        return not request

    found = parcel.world.read(lambda tx: approvals.standing(tx, question))
    if found and found.state is ApprovalState.PENDING and parcel.standing.reason == reason(found):
        return False
    return await parcel.decide(ask)


async def _may_ship(parcel: Parcel) -> bool:
    row, repository = parcel.row, parcel.repository
    summary = f"{row.branch} is ready to be pushed, and to have its pull request opened"
    question = Question(parcel.run, parcel.name, "", Gate.SHIP, await repository.tree_of(row.gated), summary)
    if not await _is_approved(parcel, question):
        return False
    if row.remote is None:
        await parcel.rest(f"It is approved. Deliver it with `cohorte ship {parcel.run} --live`.")
        return False
    if row.number:
        return True
    if await repository.resolve(parcel.destination) != row.gated:
        message = f"{short_ref(parcel.destination)} is no longer the candidate that was approved."
        raise Stale(deliveries.CANDIDATE_CHANGED, message, f"Set it back to {row.gated}, or start a new run.")
    if await parcel.fetch(row.into) != row.base:
        message = f"{row.into} on {row.remote.name} is not at {row.base[:12]}, which the run started from."
        raise Stale(deliveries.BASE_CHANGED, message, "Push that commit, or start a new run from today's base.")
    return True


async def _push(parcel: Parcel) -> bool:
    """False if the feature had to go back for commits that people pushed."""
    row = parcel.row
    try:
        await errands.push(parcel)
        return True
    except ForgeError as error:
        tip = await parcel.fetch(row.branch) if error.trouble is Trouble.REFUSED else None
        if not tip or await parcel.repository.contains(row.gated, tip):
            raise
        if await parcel.repository.contains(tip, row.gated) and parcel.feature.is_followed:
            await parcel.write(lambda tx: errands.record_push(tx, parcel, row.gated, tip))
            return True
        # A branch that cohorte never pushed is someone else's.
        is_ours = any(each.pushed for each in parcel.world.read(lambda tx: deliveries.of_branch(tx, row.branch)))
        if not (is_ours and parcel.feature.is_followed):
            raise
    await complaints.send_back(parcel, tip, f"It takes in what was pushed to {row.branch}.")
    return False
