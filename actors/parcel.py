"""One delivery during one round of the courier: its rows, and the writes that all steps share."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from ..domain import states
from ..domain.delivery import Remote
from ..domain.states import FeatureState, Hold, Stopping
from ..domain.text import printable
from ..ports.forges.forge import Forge
from ..storage import deliveries, events, rows, runs
from ..storage.database import Tx
from ..storage.deliveries import DeliveryRow
from . import consequences, marking
from .journal import Errand, Journal
from .world import Fenced, World

T = TypeVar("T")


class Withdrawn(Exception):
    """A command or a change on the forge came first, so the step is not taken."""


@dataclass
class Memory:
    """What the courier keeps of a delivery between rounds. A restart may forget it."""

    strikes: int = 0  # failures in a row
    retry_at: float = 0
    failed_on: object = None  # what it was that failed; anything else is tried at once
    limited_at: float = math.inf  # since when a rate limit has held it up
    talk: str | None = None  # at the last look
    unsure_looks: int = 0  # in a row, at which the forge had yet to say whether it conflicts


class Parcel:
    def __init__(self, world: World, fenced: Fenced, row: DeliveryRow, memory: Memory) -> None:
        assert world.remotes
        self.world, self.repository, self.remotes, self.memory = world, world.repository, world.remotes, memory
        self.write, self.journal = fenced.write, Journal(world, fenced)
        self.run, self.name, self.plan = row.run, row.feature, world.plan(row.run)
        self.feature = self.plan.features[row.feature]
        assert self.feature.delivery and self.feature.destination
        self.delivery, self.destination = self.feature.delivery, self.feature.destination
        self._began = self.standing

    @property
    def row(self) -> DeliveryRow:
        return self.world.read(self.row_in)

    def row_in(self, tx: Tx) -> DeliveryRow:
        return deliveries.get(tx, self.run, self.name)

    @property
    def standing(self) -> rows.FeatureRow:
        return self.world.feature(self.run, self.name)

    @property
    def remote(self) -> Remote:
        remote = self.row.remote
        assert remote
        return remote

    async def ask(self, call: Callable[[Forge], T]) -> T:
        return await self.remotes.ask(self.remote, call)

    async def fetch(self, branch: str) -> str | None:
        return await self.remotes.fetch(self.remote, branch)

    def note(self, tx: Tx, event: str = "", data: dict[str, object] | None = None, **fields: object) -> None:
        deliveries.update(tx, row := self.row_in(tx), **fields)
        if event:
            deliveries.announce(tx, row, event, **data or {})

    def is_mine(self, tx: Tx) -> bool:
        """The feature is with the courier, as it was when the round began, and no command is about to take it."""
        now = rows.feature(tx, self.run, self.name)
        return self._began.is_with_courier and now.is_with_courier and not now.recalled and now.head == self._began.head

    def is_in_the_way(self, tx: Tx) -> bool:
        """A command to stop or to cancel waits for its errand."""
        is_stopped = rows.run(tx, self.run).stopping in (Stopping.NOW, Stopping.ABANDON)
        return self.row_in(tx).is_busy and (is_stopped or bool(rows.feature(tx, self.run, self.name).recalled))

    async def decide(self, transaction: Callable[[Tx], T]) -> T:
        def guarded(tx: Tx) -> T:
            if not self.is_mine(tx):
                raise Withdrawn
            return transaction(tx)

        return await self.write(guarded)

    async def rest(self, reason: str, for_a_person: bool = True) -> None:
        now, state = self.standing, FeatureState.WAITING if for_a_person else FeatureState.DELIVERING
        if (now.state, now.reason) != (state, printable(reason)):
            await self.decide(lambda tx: self.record_rest(tx, reason, for_a_person))

    def record_rest(self, tx: Tx, reason: str, for_a_person: bool = True, quote: str = "") -> None:
        if for_a_person:
            runs.hold_feature(
                tx, self.run, self.name, Hold.DELIVERY if self.delivery.remote else Hold.SHIP, reason, quote
            )
        elif rows.feature(tx, self.run, self.name).state is FeatureState.DELIVERING:
            runs.set_reason(tx, self.run, self.name, printable(reason))
        else:
            runs.move_feature(tx, self.run, self.name, states.DELIVER_FEATURE, reason)

    async def block(self, cause: str) -> None:
        reason = f"{cause} {consequences.run_again(self.name)}"
        await self.decide(lambda tx: consequences.block_feature(tx, self.run, self.name, reason))

    async def mark_its_plan(self) -> None:
        await marking.write_back_merged(self.world, self.journal, self.run, self.feature)

    async def send(self, errand: Errand, effect: Callable[[], Awaitable[T]], then: Callable[[Tx, T], object]) -> None:
        """Makes a change on the remote. Only a merge that a person asked for, and what it needs, pass a pause."""
        key = f"{errand.kind} {self.run}/{self.name} {errand.subject} {self.world.read(events.latest)}"

        def first(tx: Tx) -> None:
            run, now = rows.run(tx, self.run), rows.feature(tx, self.run, self.name)
            may_go = run.may_start_work or (self.row_in(tx).merge_asked and not run.stopping and not run.ended_at)
            is_stale = errand.kind in ("push", "open") and not self.is_mine(tx)
            if not may_go or is_stale or now.recalled or now.state is FeatureState.CANCELLED:
                raise Withdrawn
            self.note(tx, doing=key)

        await self.journal.send(key, errand, effect, first, then, lambda tx: self.note(tx, doing=None))
