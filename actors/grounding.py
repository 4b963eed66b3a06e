"""What a feature that goes to a remote stands on: the remote's base, or the unmerged features that it requires."""

import logging
from contextlib import suppress
from dataclasses import replace

import trio

from ..domain.delivery import PullState
from ..domain.plan import Feature
from ..domain.refs import fetched_ref, short_ref
from ..domain.states import FeatureState
from ..ports.forges.forge import ForgeError
from ..storage import deliveries, rows, runs
from ..storage.database import Tx
from ..storage.deliveries import DeliveryRow
from .joining import stack
from .world import World

_FETCH_SECONDS = 10.0  # the whole queue waits for it

log = logging.getLogger(__name__)


def of_branch(tx: Tx, branch: str) -> DeliveryRow | None:
    return next(iter(deliveries.of_branch(tx, branch)), None)


def lowers(tx: Tx, run: str, feature: Feature) -> dict[str, DeliveryRow | None]:
    """The refs that it is stacked on, less those that another of them is stacked on, and their deliveries."""
    if not feature.stacked_on:
        return {}
    below = {each.destination: each.stacked_on for each in runs.current_plan(tx, run).features.values()}
    covered: set[str] = set()
    pending = list(feature.stacked_on)
    for ref in pending:
        pending += (found := set(below.get(ref, ())) - covered)
        covered |= found
    return {ref: of_branch(tx, short_ref(ref)) for ref in feature.stacked_on if ref not in covered}


def carrier(tx: Tx, row: DeliveryRow) -> DeliveryRow:
    """Itself; or, if it was merged into the branch that it was stacked on, the delivery that takes it on from there."""
    seen = {row.branch}
    while row.state is PullState.MERGED and not row.arrived and row.into not in seen:
        seen.add(row.into)
        lower = of_branch(tx, row.into)
        row = lower if lower and not lower.arrived else row  # or else that left without it, or it is about to arrive
    return row


def unmerged(tx: Tx, run: str, feature: Feature) -> list[DeliveryRow]:
    found = (carrier(tx, row) for row in lowers(tx, run, feature).values() if row)
    return [row for row in found if not row.arrived]


def fate(tx: Tx, lower: DeliveryRow, upper: DeliveryRow) -> str | None:
    """Why the lower one will never take the upper to the base. A blocked one's pull request may yet be merged."""
    state = rows.feature(tx, lower.run, lower.feature).state
    if state not in (FeatureState.BLOCKED, FeatureState.CANCELLED):
        return None
    if lower.state is PullState.CLOSED:
        return "whose pull request was closed"
    if lower.state is PullState.MERGED:
        return "which was merged too late to reach the base"
    if state is FeatureState.CANCELLED and lower.run == upper.run:
        return "which was cancelled"
    holds_it_up = lower.pushed != lower.gated and upper.pushed != upper.gated and not upper.merged_as
    return f"which is {state}" if lower.number is None or holds_it_up else None


def target(tx: Tx, run: str, feature: Feature) -> str:
    """The branch that its pull request is to go into."""
    assert feature.delivery
    return next((row.branch for row in unmerged(tx, run, feature)), feature.delivery.into)


async def fetch_base_once(world: World, feature: Feature) -> None:
    """Whoever planned the run has done that, as a rule. With the remote away, the local base must do."""
    assert world.remotes and feature.delivery and feature.delivery.remote
    remote, into = feature.delivery.remote, feature.delivery.into
    if not await world.repository.resolve(fetched_ref(remote.name, into)):
        with suppress(ForgeError):
            await world.remotes.fetch(remote, into)


async def fetch_base_again(world: World, feature: Feature) -> None:
    """With the remote away or slow, it stays as it was last seen."""
    assert world.remotes and feature.delivery and feature.delivery.remote
    try:
        with trio.move_on_after(2 * _FETCH_SECONDS):  # it may have to wait for another fetch
            await world.remotes.fetch(feature.delivery.remote, feature.delivery.into, _FETCH_SECONDS)
    except ForgeError as error:
        log.warning("could not fetch %s: %s", feature.delivery.into, error.message)


async def grounds(world: World, run: str, feature: Feature) -> list[str]:
    """Refs and commits. A stack leaves the base out where it can, or the base's news would show as its own."""
    assert feature.delivery and feature.delivery.remote
    found = world.read(lambda tx: lowers(tx, run, feature))
    parts: list[str] = []
    for ref, row in found.items():
        if row is None or not row.merged_as:
            parts += [ref, *([row.head] if row and row.head and row.head != row.pushed else [])]
        elif not row.arrived:
            parts.append(row.merged_as)
    if parts and all(row and row.run == run and not row.arrived for row in found.values()):
        return parts
    base = fetched_ref(feature.delivery.remote.name, feature.delivery.into)
    return [base if await world.repository.resolve(base) else world.plan(run).settings.base, *parts]


async def ground(world: World, run: str, feature: Feature) -> str | None:
    """All its grounds in one commit. None if the base is gone."""
    first, *rest = await grounds(world, run, feature)
    settings = world.plan(run).settings
    commit = await world.repository.resolve(first) or await world.repository.resolve(settings.base)
    return commit and await stack(world.repository, settings, replace(feature, stacked_on=tuple(rest)), commit)


async def is_behind(world: World, run: str, feature: Feature, commit: str) -> bool:
    for part in await grounds(world, run, feature):
        if not await world.repository.contains(commit, part) and await world.repository.resolve(part):
            return True
    return False
