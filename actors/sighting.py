"""Recording what the forge shows of a pull request, whatever its feature is doing meanwhile."""

from ..domain.commands import Conclude
from ..domain.delivery import Ci, PullRequest, PullState, required_checks
from ..storage import events, inbox, rows
from ..storage.database import Tx
from . import grounding
from .parcel import Parcel

# A forge may notice a merge that was pushed later than a deletion in the same push.
_LAG_SECONDS = 10.0


async def observe(parcel: Parcel, pull: PullRequest | None) -> None:
    """None: the forge has it no more."""
    row = parcel.row
    if pull and pull.into != row.into:
        into = pull.into
        await parcel.write(lambda tx: parcel.note(tx, "delivery.retargeted", into=into, described=None))
    if pull is None or pull.state is PullState.CLOSED:
        await _closed(parcel, pull)
    elif pull.state is PullState.MERGED:
        await _merged(parcel, pull)
    else:
        await _still_open(parcel, pull)


async def _still_open(parcel: Parcel, pull: PullRequest) -> None:
    row = parcel.row
    if pull.head != row.head:
        if await parcel.fetch(row.branch) != pull.head:  # the forge lags behind a push, and its CI is of an older head
            return
        await parcel.write(lambda tx: parcel.note(tx, head=pull.head, head_at=tx.now))
    if (pull.ci, pull.jobs) != (row.ci, row.jobs):
        event, had_ci = "delivery.ci" * (pull.ci is not row.ci), int(row.had_ci or pull.ci is not Ci.NONE)
        told: dict[str, object] = {"ci": pull.ci, "checks": required_checks(pull.jobs)}
        await parcel.write(lambda tx: parcel.note(tx, event, told, ci=pull.ci, jobs=pull.jobs, had_ci=had_ci))


async def _is_orphaned(parcel: Parcel, pull: PullRequest) -> bool:
    """Some forges close it when the branch that it is stacked on is deleted. A person may have done so before that."""
    if pull.into == parcel.delivery.into or await parcel.fetch(pull.into):
        return False
    if pull.ended_at is None:
        return True
    lowers = await parcel.ask(lambda forge: forge.find(pull.into))
    return not any(lower.ended_at and pull.ended_at < lower.ended_at - _LAG_SECONDS for lower in lowers[:1])


async def _closed(parcel: Parcel, pull: PullRequest | None) -> None:
    """Another takes the place of an orphan."""
    is_orphaned = pull is not None and await _is_orphaned(parcel, pull)

    def record(tx: Tx) -> None:
        parcel.note(tx, "delivery.closed", state=PullState.CLOSED, merge_asked=0, declined="It was closed.")
        if is_orphaned:
            parcel.note(tx, number=None, state=None, url="", ci=Ci.NONE, jobs=())
        else:
            _conclude(tx, parcel)

    await parcel.write(record)


async def _merged(parcel: Parcel, pull: PullRequest) -> None:
    """The base is fetched first, so that whatever starts next stands on the merge."""
    lower = (
        parcel.world.read(lambda tx: grounding.of_branch(tx, pull.into)) if pull.into != parcel.delivery.into else None
    )
    tip, commit = await parcel.fetch(pull.into), pull.merge_commit
    if not commit or (tip and not await parcel.repository.contains(tip, commit)):
        commit = tip or pull.head
    if not lower:
        await parcel.mark_its_plan()

    def record(tx: Tx) -> None:
        fields = {"state": PullState.MERGED, "head": pull.head, "merged_as": commit, "arrived": int(not lower)}
        parcel.note(tx, "delivery.merged", {"commit": commit}, **fields)
        if lower:
            parcel.note(tx, merge_asked=0)
        else:
            _conclude(tx, parcel)

    await parcel.write(record)


async def follow_carrier(parcel: Parcel) -> None:
    """It was merged into the branch that it was stacked on, and reaches the base with that."""
    row = parcel.row
    lower = parcel.world.read(lambda tx: grounding.of_branch(tx, row.into))
    assert lower and row.merged_as
    if lower.arrived and lower.head:
        if not await parcel.repository.resolve(lower.head):
            await parcel.fetch(lower.branch)
        if lower.head == row.merged_as or await parcel.repository.contains(lower.head, row.merged_as):
            await parcel.mark_its_plan()

            def record(tx: Tx) -> None:
                parcel.note(tx, arrived=1, into=lower.into, merged_as=lower.merged_as)
                _conclude(tx, parcel)

            await parcel.write(record)
            return
    if not parcel.world.read(parcel.is_mine):
        return
    if lower.arrived or parcel.world.read(lambda tx: grounding.fate(tx, grounding.carrier(tx, lower), row)):
        await parcel.block(f"{row.url} was merged into {row.into}, which will not take it to {parcel.delivery.into}.")
    else:
        await parcel.rest(f"{row.url} was merged into {row.into}. It lands when that is merged: {lower.url}")


def _conclude(tx: Tx, parcel: Parcel) -> None:
    """Only the fleet can end the feature's jobs, so this goes through the inbox."""
    row = parcel.row_in(tx)
    if rows.run(tx, row.run).ended_at is None:
        inbox.post(tx, f"conclude {row.run}/{row.feature} {events.latest(tx)}", row.run, Conclude(row.feature))
