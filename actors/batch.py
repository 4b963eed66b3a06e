"""Features that go through the gate together.

Each has an attempt, whose seed is its landing commit, made on the one before. The first is the leader: its lease
fences every write, and its steps are the batch's jobs. The others ride, and have no jobs.
"""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from ..domain import batching, states
from ..domain.marks import Marks
from ..domain.plan import Feature
from ..domain.states import FeatureState, Role
from ..domain.work import Notes
from ..storage import attempts, merge_queue, rows, runs
from ..storage.attempts import Attempt
from ..storage.database import Tx
from . import marking
from .candidate import Candidate, Proposal, Setback, record_landing, record_setback
from .checking import due_checks
from .duty import Duty

log = logging.getLogger(__name__)


def members_of(tx: Tx, leader: int) -> list[Attempt]:
    """In the order of their commits, and with any that was blocked meanwhile."""
    first = attempts.get(tx, leader)
    return [first, *(attempts.get(tx, rider) for rider in first.notes.riders)]


class Batch(Duty):
    def members(self) -> list[Attempt]:
        return self.world.read(partial(members_of, leader=self._id))

    def candidate(self, feature: str) -> Candidate:
        return Candidate(self.world, self.run, feature)

    def withdrawn(self) -> list[Attempt]:
        return [
            each for each in self.members() if not each.active or self.world.feature(self.run, each.feature).recalled
        ]

    @property
    def stopping(self) -> bool:
        return super().stopping or bool(self.withdrawn())

    async def admit_next(self, passed_over: set[str]) -> bool:
        """Takes on the first feature of the queue that can ride. One that cannot stays there, until it leads."""
        if not self.plan.settings.checks or not (queue := self._queue(passed_over)):
            return False
        members = self.members()
        last, rooms = members[-1], [self._room_of(each.feature) for each in members]
        assert last.base and last.seed
        if len(members) == 1 and await self._meets_a_red_base(last.base, last.seed):
            return False
        for name in queue:
            if not batching.fit([*rooms, self._room_of(name)]):
                break
            passed_over.add(name)
            if self.world.feature(self.run, name).state is not FeatureState.QUEUED:
                continue
            rider, self.plan = self.candidate(name), self.world.plan(self.run)  # it may be new to the plan
            if proposal := await self._proposal_of(rider, last.seed):
                await self.write(partial(self._admit, rider=rider, onto=last.seed, proposal=proposal))
                return True
        return False

    def _queue(self, passed_over: set[str]) -> list[str]:
        if self.stopping or not self.world.run(self.run).may_start_work:
            return []
        features = self.world.plan(self.run).features
        destination = features[self.attempt().feature].destination
        if features[self.attempt().feature].standard:  # such a one has checks of its own, and goes alone
            return []
        queued = self.world.read(lambda tx: rows.features_in(tx, self.run, FeatureState.QUEUED))
        names = (row.id for row in queued if not row.recalled and row.id not in passed_over)
        names = (name for name in names if not features[name].standard)
        return [name for name in names if features[name].destination == destination and not features[name].stacked_on]

    def _room_of(self, feature: str) -> int:
        history = self.world.read(lambda tx: attempts.history(tx, self.run, feature, Role.GATE))
        return min(batching.room_of(each.notes.room for each in history), self.plan.settings.batch)

    async def _meets_a_red_base(self, old: str, new: str) -> bool:
        """Then it goes alone: it may be what mends the base, and a red batch would not tell."""
        red = self.world.read(lambda tx: merge_queue.red_checks(tx, self.run))
        return bool(await due_checks(self, red, old, new))

    async def _proposal_of(self, rider: Candidate, onto: str) -> Proposal | None:
        try:
            if not await rider.edited() and isinstance(proposal := await rider.propose(onto), Proposal):
                return None if await self._meets_a_red_base(onto, proposal.commit) else proposal
        except Exception:  # it will meet that again when it leads, where it can harm only itself
            log.exception("%s could not join a batch", rider.feature.id)
        return None

    def _admit(self, tx: Tx, rider: Candidate, onto: str, proposal: Proposal) -> None:
        name, leader = rider.feature.id, attempts.get(tx, self._id)
        if rider.row.recalled or rows.feature(tx, self.run, name) != rider.row:
            return
        if not rows.run(tx, self.run).may_start_work:
            return
        runs.move_feature(tx, self.run, name, states.GATE_FEATURE)
        attempt = attempts.begin(tx, self.run, name, Role.GATE)
        steps = (f"in the batch of {leader.feature}",)
        notes = proposal.with_marks(Notes(stale=proposal.stale, leader=leader.id, steps=steps))
        attempts.set_start(tx, attempt.id, onto, proposal.commit, notes)
        attempts.set_work(tx, leader.id, None, replace(leader.notes, riders=(*leader.notes.riders, attempt.id)))

    def drop_last(self, tx: Tx, setback: Setback) -> None:
        """After a step that was run for that rider alone."""
        leader, *_, last = members_of(tx, self._id)
        if last.active:
            record_setback(tx, last, setback)
        attempts.set_work(tx, leader.id, None, replace(leader.notes, riders=leader.notes.riders[:-1]))
        attempts.next_step(tx, leader.id)

    def disband(self, tx: Tx, setbacks: Mapping[int, Setback]) -> None:
        """The attempts that are not named go on without the others, and with no newcomer to spoil it again."""
        members = [each for each in members_of(tx, self._id) if each.active]
        rest = Setback("Another feature left its batch", room=sum(each.id not in setbacks for each in members))
        for each in members:
            record_setback(tx, each, setbacks.get(each.id, rest))

    async def owed_marks(self) -> list[tuple[Attempt, Marks]]:
        members = (each for each in self.members() if each.active and not self._feature_of(each).awaits_a_merge)
        found = [(each, await marking.owed(self.world, self._feature_of(each), each)) for each in members]
        return [(each, marks) for each, marks in found if marks]

    async def hindered_by_marks(self) -> list[Attempt]:
        members = self.members()
        return [
            each for each in members if await marking.marks_are_in_the_way(self.world, self._feature_of(each), each)
        ]

    def _feature_of(self, member: Attempt) -> Feature:
        return self.plan.features[member.feature]

    async def conclude(self) -> None:
        """Once the destination has moved. Until the marks are written the gate stays shut, and the run unfinished."""
        for member, marks in await self.owed_marks():
            await marking.write_back(self.journal, member, marks)
        await self.write(self.record_landing)

    def record_landing(self, tx: Tx) -> None:
        for each in members_of(tx, self._id):
            if each.active:
                record_landing(tx, each, self._feature_of(each))
