"""The courier's changes to a remote, and how one whose answer was lost is settled: by looking."""

from collections.abc import Callable
from functools import partial

from ..domain import following
from ..domain.delivery import Ci, Opening, PullRequest, PullState
from ..ports.forges.forge import ForgeError, Trouble
from ..storage import deliveries
from ..storage.database import Tx
from . import describing, grounding
from .journal import Errand
from .parcel import Parcel, Withdrawn


async def push(parcel: Parcel) -> None:
    row, remote = parcel.row, parcel.remote
    effect = partial(parcel.remotes.push, remote, row.gated, row.branch)
    await parcel.send(Errand("push", row.gated), effect, lambda tx, _: record_push(tx, parcel, row.gated, row.gated))


def record_push(tx: Tx, parcel: Parcel, commit: str, head: str) -> None:
    parcel.note(tx, "delivery.pushed", pushed=commit, head=head, head_at=tx.now, ci=Ci.NONE, jobs=())


async def open_or_adopt(parcel: Parcel) -> None:
    row, opening = parcel.row, parcel.world.read(partial(_opening, parcel))
    try:
        found = await parcel.ask(lambda forge: forge.find(row.branch))
    except ForgeError as error:
        if error.trouble in (Trouble.MISSING, Trouble.DENIED) and not row.commands:
            commands = await parcel.remotes.by_hand(parcel.remote, opening)
            await parcel.write(lambda tx: parcel.note(tx, commands=commands))
        raise
    # While the program was missing, a person may have opened one and merged it.
    taken = (
        pull
        for pull in found
        if pull.state is PullState.OPEN or (pull.state, pull.head) == (PullState.MERGED, row.gated)
    )
    if pull := next(taken, None):
        await parcel.write(lambda tx: _record_opening(tx, pull, parcel, None))
        return
    # Whatever has a higher number afterwards is this one, even if it has been closed by then.
    errand = Errand("open", str(max((pull.number for pull in found), default=0)))
    effect = partial(parcel.ask, lambda forge: forge.open(opening))
    await parcel.send(errand, effect, lambda tx, made: _record_opening(tx, made, parcel, made.body or opening.body))


def _opening(parcel: Parcel, tx: Tx) -> Opening:
    opening = describing.opening(tx, parcel.run, parcel.name, grounding.target(tx, parcel.run, parcel.feature))
    return Opening(parcel.row_in(tx).branch, opening.into, opening.title, opening.body, opening.draft)


def _record_opening(tx: Tx, pull: PullRequest, parcel: Parcel, body: str | None) -> None:
    """With no body, it was adopted."""
    row = parcel.row_in(tx)
    earlier = next((each for each in deliveries.of_branch(tx, row.branch) if each.url == pull.url), None)
    parcel.note(tx, number=pull.number, url=pull.url, state=PullState.OPEN, into=pull.into, talk=None, head_at=tx.now)
    if body is None:
        parcel.note(tx, body=earlier.body if earlier else "", described=None, had_ci=earlier.had_ci if earlier else 0)
    else:
        parcel.note(tx, body=body, described=row.gated)
    parcel.note(tx, "delivery.opened", {"adopted": body is None}, commands=())


async def retarget(parcel: Parcel, pull: PullRequest, into: str) -> None:
    effect = partial(parcel.ask, lambda forge: forge.edit(pull.number, into=into))
    await parcel.send(
        Errand("retarget", into),
        effect,
        lambda tx, _: parcel.note(tx, "delivery.retargeted", into=into, described=None),
    )


async def refresh_description(parcel: Parcel, pull: PullRequest) -> None:
    row, body = parcel.row, parcel.world.read(partial(_opening, parcel)).body
    if whole := following.refreshed(pull.body, row.body, body):
        effect = partial(parcel.ask, lambda forge: forge.edit(pull.number, body=whole))
        errand = Errand("describe", row.gated, body)
        try:
            await parcel.send(errand, effect, lambda tx, _: parcel.note(tx, body=body, described=row.gated))
            return
        except ForgeError as error:
            if error.trouble is not Trouble.REFUSED:  # an old description is no reason to hold up a merge
                raise
    await parcel.write(lambda tx: parcel.note(tx, described=row.gated))


async def merge(parcel: Parcel, pull: PullRequest) -> None:
    """The next look sees what came of it."""
    # A look at many may be some seconds old, and one at a single pull request never is.
    fresh = (await parcel.ask(lambda forge: forge.look([pull.number]))).get(pull.number)
    if not fresh or (fresh.state, fresh.into, fresh.head, fresh.ci) != (pull.state, pull.into, pull.head, pull.ci):
        raise Withdrawn
    effect = partial(parcel.ask, lambda forge: forge.merge(pull.number, pull.head, parcel.delivery.method))
    await parcel.send(
        Errand("merge", pull.head), effect, lambda tx, _: deliveries.heed(tx, parcel.row_in(tx), [f"merge {pull.head}"])
    )


async def settle(parcel: Parcel, key: str, pull: PullRequest | None) -> None:
    """`pull` is how the forge showed the pull request just now."""
    record = await _outcome(parcel, parcel.journal.errand(key), pull)

    def then(tx: Tx) -> None:
        was_uncertain = parcel.row_in(tx).is_uncertain
        parcel.note(tx, "delivery.recovered" * was_uncertain, doing=None, trouble=None, message="", advice="")
        if record:
            record(tx)

    await parcel.journal.settle(key, happened=bool(record), then=then)


async def _outcome(parcel: Parcel, errand: Errand, pull: PullRequest | None) -> Callable[[Tx], object] | None:
    """What to record of it. None if it did not happen."""
    branch, subject = parcel.row.branch, errand.subject
    if errand.kind == "push":
        tip = await parcel.fetch(branch) or (pull and pull.head)  # a merge may have deleted the branch
        if tip and await parcel.repository.contains(tip, subject):
            return lambda tx: record_push(tx, parcel, subject, tip)
    elif errand.kind == "open":
        found = await parcel.ask(lambda forge: forge.find(branch))
        if new := [each for each in found if each.number > int(subject)]:
            body = parcel.world.read(partial(_opening, parcel)).body
            return lambda tx: _record_opening(tx, new[0], parcel, body)
    elif errand.kind == "retarget" and pull and pull.into == subject:
        return lambda tx: parcel.note(tx, "delivery.retargeted", into=subject, described=None)
    elif errand.kind == "describe" and pull and following.refreshed(pull.body, errand.text, "") is not None:
        return lambda tx: parcel.note(tx, body=errand.text, described=subject)
    elif errand.kind == "merge" and pull and pull.state is PullState.MERGED:
        return lambda _: None
    return None
