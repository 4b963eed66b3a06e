"""The courier: the repository's one poller. It takes features from the gate to their remote, and follows them there."""

import logging
import math
from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import trio

from ..domain import following
from ..domain.delivery import PullRequest, PullState, Remote
from ..domain.states import FeatureState, Hold, RunState
from ..ports.forges.forge import Forge, ForgeError, Quota, Trouble
from ..storage import deliveries, rows, runs
from ..storage.database import Tx
from ..storage.deliveries import DeliveryRow
from . import delivering, grounding, tending, troubles
from .mailbox import Mailbox
from .messages import CommandPosted, DeliveriesChanged, FeatureChanged
from .parcel import Memory, Parcel, Withdrawn
from .world import Fenced, World

_LONGEST_PAUSE_SECONDS = 300.0
_RED_BASE_SECONDS = 10.0
# Deliveries are served in turn. One that takes longer goes on beside the others, and a command waits no longer for it.
_TURN_SECONDS = 5.0

log = logging.getLogger(__name__)


async def run_courier(world: World, inbox: Mailbox[DeliveriesChanged]) -> None:
    fenced = await world.take_lease(lambda tx: f"courier {tx.project}")
    for run in list(world.fleets):  # an earlier self may have crashed between a change and the word of it
        for row in world.read(partial(deliveries.of_run, run=run)):
            await _tell(world, row)
    async with trio.open_nursery() as nursery:
        courier = Courier(world, fenced, nursery)
        while True:
            with trio.move_on_at(courier.start_rounds()):
                await inbox.receive()


@dataclass
class _Beat:
    """When one remote is visited."""

    is_visited: bool = False
    seen: object = None
    changed_at: float = 0
    visited_at: float = -math.inf
    least_gap: float = 0  # for the quota's sake, or after failures
    strikes: int = 0
    quota: Quota | None = None


class Courier:
    def __init__(self, world: World, fenced: Fenced, nursery: trio.Nursery) -> None:
        assert world.remotes
        self._nursery = nursery
        self._serving: dict[Parcel, trio.CancelScope] = {}
        self._world, self._fenced, self._remotes = world, fenced, world.remotes
        self._beats: defaultdict[Remote | None, _Beat] = defaultdict(_Beat)
        self._memories: defaultdict[tuple[str, str], Memory] = defaultdict(Memory)
        self._bases_due_at = -math.inf

    def start_rounds(self) -> float:
        """Returns when the next one is due. Whatever it starts sends word when it ends."""
        now, due = trio.current_time(), [self._watch_red_bases()]
        for parcel, scope in self._serving.items():
            if self._world.read(parcel.is_in_the_way):
                scope.deadline = min(scope.deadline, now + _TURN_SECONDS)
        for remote, whole in self._world.read(_groups).items():
            beat, group = self._beats[remote], list(filter(self._is_free, whole))
            if beat.is_visited or not group:
                continue
            if (due_at := self._due_at(remote, group)) > now:
                due.append(due_at)
            else:
                beat.is_visited = True
                parcels = [Parcel(self._world, self._fenced, row, self._memories[row[:2]]) for row in group]
                self._nursery.start_soon(self._visit, remote, group, parcels)
        return min(due)

    def _is_free(self, row: DeliveryRow) -> bool:
        """Neither its branch nor one that it is stacked on is being served."""
        if not self._serving:
            return True
        feature = self._world.plan(row.run).features[row.feature]
        return not any(each.destination in (feature.destination, *feature.stacked_on) for each in self._serving)

    def _due_at(self, remote: Remote | None, group: list[DeliveryRow]) -> float:
        beat, world = self._beats[remote], self._world
        seen = [(row._replace(looked_at=None), world.feature(row.run, row.feature).state) for row in group]
        seen = (seen, [world.run(row.run).state for row in group], [self._memories[row[:2]].talk for row in group])
        if seen != beat.seen:
            beat.seen, beat.changed_at = seen, trio.current_time()
        if any(row.look_asked for row in group):
            return beat.visited_at + following.SHORTEST_GAP / 10
        if any(row.merge_asked or row.is_busy for row in group):
            return beat.visited_at + following.SHORTEST_GAP
        gap = following.gap(beat.visited_at - beat.changed_at, len(group))
        return beat.visited_at + max(gap, beat.least_gap)

    async def _visit(self, remote: Remote | None, group: list[DeliveryRow], parcels: list[Parcel]) -> None:
        numbers = [row.number for row in group if row.number and row.state is PullState.OPEN]
        pulls: dict[int, PullRequest] = {}
        failure: Exception | None = None
        beat = self._beats[remote]
        if remote and numbers and not self._world.read(partial(troubles.limit_on, remote=remote)):
            try:
                pulls = await self._look(remote, numbers)
            except Exception as error:
                await troubles.weigh(self._fenced, remote, failure := error)
                beat.strikes += 1
                beat.least_gap = min(following.LONGEST_GAP, 2.0 ** min(beat.strikes - 1, 10))
        for row, parcel in zip(group, parcels, strict=True):
            if self._is_free(row):
                self._serving[parcel], done = trio.CancelScope(), trio.Event()
                seen = failure if failure and row.number in numbers else pulls.get(row.number or 0)
                self._nursery.start_soon(self._take_turn, row, parcel, seen, done)
                with trio.move_on_after(_TURN_SECONDS):
                    await done.wait()
        if answered := [row for row in group if row.number in pulls]:
            await self._fenced.write(lambda tx: [deliveries.update(tx, row, looked_at=tx.now) for row in answered])
        beat.is_visited, beat.visited_at = False, trio.current_time()
        await self._world.courier.send(DeliveriesChanged())

    async def _take_turn(
        self, row: DeliveryRow, parcel: Parcel, seen: PullRequest | Exception | None, done: trio.Event
    ) -> None:
        before = parcel.row, parcel.standing
        seen = self._world.read(partial(troubles.limit_on, remote=row.remote)) or seen
        with self._serving[parcel] as scope:
            if isinstance(seen, Exception):
                await troubles.record(parcel, seen)
            else:
                await self._serve(row.remote, parcel, seen, is_asked=bool(row.look_asked))
        if scope.cancelled_caught and parcel.row.doing:
            await troubles.record(parcel, ForgeError(Trouble.UNCERTAIN, "A command could not wait for the answer."))
        if before != (parcel.row, parcel.standing):
            await _tell(self._world, row)
        if row.look_asked:
            looked = isinstance(seen, PullRequest)
            await parcel.write(lambda tx: parcel.note(tx, look_asked=0, looked_at=tx.now if looked else row.looked_at))
        del self._serving[parcel]
        done.set()
        if not self._beats[row.remote].is_visited:
            await self._world.courier.send(DeliveriesChanged())

    async def _look(self, remote: Remote, numbers: list[int]) -> dict[int, PullRequest]:
        def look(forge: Forge) -> tuple[dict[int, PullRequest], Quota | None]:
            return forge.look(numbers), forge.quota

        beat = self._beats[remote]
        pulls, quota = await self._remotes.ask(remote, look)
        cost = max(1, beat.quota.left - quota.left) if quota and beat.quota else 1
        beat.quota, beat.strikes = quota, 0
        # Others share the quota, and what they used between two looks is no cost of a look.
        beat.least_gap = following.pace(min(cost, 3 * len(numbers)), *quota) if quota else 0
        if quota and quota.left <= 0:
            await troubles.respect_limit(self._fenced, remote, quota.resets_in)
        return pulls

    async def _serve(self, remote: Remote | None, parcel: Parcel, pull: PullRequest | None, is_asked: bool) -> None:
        memory, row = parcel.memory, parcel.row
        subject = (row.gated, pull and (pull.head, pull.ci, pull.talk, pull.into, pull.conflicts, pull.draft))
        if is_asked or subject != memory.failed_on:
            memory.strikes, memory.retry_at, memory.failed_on = 0, 0, subject
        try:
            await tending.take_note(parcel, pull)
            if trio.current_time() < memory.retry_at and parcel.row.state in (None, PullState.OPEN):
                return
            await tending.tend(parcel, pull)
        except Withdrawn:
            return
        except Exception as error:
            await troubles.weigh(self._fenced, remote, error)
            await troubles.record(parcel, error)
            memory.retry_at = trio.current_time() + min(_LONGEST_PAUSE_SECONDS, 2.0 ** min(memory.strikes - 2, 10))
            return
        memory.strikes, memory.limited_at = 0, math.inf
        if parcel.row.trouble and (pull or self._world.run(parcel.run).may_start_work):
            await parcel.write(lambda tx: parcel.note(tx, "delivery.recovered", trouble=None, message="", advice=""))

    def _watch_red_bases(self) -> float:
        """Nothing announces that a remote's base was mended. Returns when to fetch again."""
        if not (bases := self._world.read(_red_bases)):
            return math.inf
        if trio.current_time() >= self._bases_due_at:
            self._bases_due_at = math.inf
            self._nursery.start_soon(self._fetch_bases, bases)
        return self._bases_due_at

    async def _fetch_bases(self, bases: set[tuple[Remote, str]]) -> None:
        for remote, branch in bases:
            try:
                await self._remotes.fetch(remote, branch)
            except ForgeError as error:
                log.warning("could not fetch %s: %s", branch, error.message)
        self._bases_due_at = trio.current_time() + _RED_BASE_SECONDS
        await self._world.courier.send(DeliveriesChanged())


async def _tell(world: World, row: DeliveryRow) -> None:
    await world.tell_fleet(row.run, FeatureChanged(row.feature))
    await world.tell_fleet(row.run, CommandPosted())


def _groups(tx: Tx) -> dict[Remote | None, list[DeliveryRow]]:
    """By remote, each after what it is stacked on. That may be left from a run that has ended."""
    found: dict[tuple[str, str], DeliveryRow] = {}
    for run in rows.unfinished_runs(tx):
        for row in delivering.followed(tx, run.id):
            if run.state is RunState.STOPPED and not row.is_busy:
                continue
            lowers = grounding.lowers(tx, run.id, runs.current_plan(tx, run.id).features[row.feature]).values()
            for lower in filter(None, lowers):
                for each in (grounding.carrier(tx, lower), lower):
                    if each.run != run.id and each.state in (PullState.OPEN, PullState.MERGED) and not each.arrived:
                        found.setdefault(each[:2], each)
            found.setdefault(row[:2], row)
    groups: dict[Remote | None, list[DeliveryRow]] = {}
    for row in found.values():
        groups.setdefault(row.remote, []).append(row)
    return groups


def _red_bases(tx: Tx) -> set[tuple[Remote, str]]:
    held = [
        runs.current_plan(tx, run.id).features[row.id].delivery
        for run in rows.unfinished_runs(tx)
        for row in rows.features_in(tx, run.id, FeatureState.WAITING)
        if run.may_start_work and row.held_by is Hold.BASE
    ]
    return {(each.remote, each.into) for each in held if each and each.remote}
