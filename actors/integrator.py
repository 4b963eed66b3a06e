"""The integrator: the repository's one merge queue, first in, first out."""

import logging
import math
from functools import partial
from typing import assert_never

import trio

from ..domain import states
from ..domain.states import FeatureState, Hold, Role
from ..domain.text import printable
from ..storage import attempts, rows, runs
from ..storage.attempts import Attempt
from ..storage.database import Tx
from . import grounding
from .batch import Batch, members_of
from .duty import give_up_features
from .landing import Landing, give_up_landing, in_the_way, own_change
from .mailbox import Mailbox
from .marking import marks_are_in_the_way
from .messages import AttemptMessage, AttemptYielded, FeatureChanged, IntegratorMessage, QueueChanged, Stop
from .supervision import Child, Children
from .world import Fenced, World

# Nothing announces that a person has committed a file or finished a rebase, so obstacles are looked at.
LOOK_AGAIN_SECONDS = 2.0

_WATCHED = (Hold.CHECKOUT, Hold.BASE, Hold.SPEC)

log = logging.getLogger(__name__)


async def run_integrator(world: World, inbox: Mailbox[IntegratorMessage]) -> None:
    fenced = await world.take_lease(lambda tx: f"integrator {tx.project}")
    async with trio.open_nursery() as nursery:
        await Integrator(world, fenced, inbox, Children(nursery, world.store)).run()


async def give_up_queue(world: World, reason: str) -> None:
    for state in (FeatureState.LANDING, FeatureState.QUEUED, FeatureState.WAITING):
        for run, feature in world.read(partial(_features_in, state=state)):
            if not feature.is_with_courier:
                await give_up_features(world, run.id, [feature.id], reason)
            await world.tell_fleet(run.id, FeatureChanged(feature.id))


class Integrator:
    def __init__(
        self, world: World, fenced: Fenced, inbox: Mailbox[IntegratorMessage], gate: Children[str, AttemptMessage]
    ) -> None:
        self._world, self._write, self._inbox = world, fenced.write, inbox
        self._gate = gate  # at most one child, known by its run
        self._look_again_at = self._until_room = math.inf

    async def run(self) -> None:
        # An earlier self may have crashed between a change and the word of it.
        for run in list(self._world.fleets):
            for feature in self._world.read(partial(rows.features, run_id=run)):
                await self._world.tell_fleet(run, FeatureChanged(feature.id))
        while True:
            await self._admit_next()
            await self._look_at_obstacles()
            message: IntegratorMessage = QueueChanged()
            with trio.move_on_at(self._look_again_at), trio.move_on_after(self._until_room):
                message = await self._inbox.receive()
            match message:
                case QueueChanged():
                    pass
                case AttemptYielded():
                    attempt = self._world.read(partial(attempts.get, attempt_id=message.attempt))
                    self._world.executor.release(attempt.job)
                    for member in self._world.read(partial(members_of, leader=attempt.id)):
                        await self._world.tell_fleet(member.run, FeatureChanged(member.feature))
                case Stop():
                    await self._gate.tell(message.run, message)
                case _:
                    assert_never(message)

    async def _admit_next(self) -> None:
        self._until_room = math.inf
        if len(self._gate):
            return
        attempt = self._world.read(_gate_under_way)
        if attempt is None and self._world.read(rows.next_in_queue):
            if self._world.executor.lack_of_room():
                self._until_room = LOOK_AGAIN_SECONDS
                return
            attempt = await self._write(_open_gate)
        if attempt:
            body = partial(self._land, attempt.id)
            give_up = partial(give_up_landing, self._world, attempt.id)
            report = partial(self._inbox.send, AttemptYielded(attempt.id))
            self._gate.start(attempt.run, Child(attempt.name, attempt.run, body, give_up, report))

    async def _land(self, attempt_id: int, inbox: Mailbox[AttemptMessage]) -> None:
        await Landing(await Batch.take(self._world, attempt_id, inbox)).run()

    async def _look_at_obstacles(self) -> None:
        waiting = self._world.read(partial(_features_in, state=FeatureState.WAITING))
        waiting = [(run, feature) for run, feature in waiting if run.may_start_work and feature.held_by in _WATCHED]
        if trio.current_time() >= self._look_again_at:
            for run, feature in waiting:
                await self._look_at(run.id, feature)
            self._look_again_at = math.inf
        soon = trio.current_time() + LOOK_AGAIN_SECONDS
        self._look_again_at = min(self._look_again_at, soon) if waiting else math.inf

    async def _look_at(self, run: str, feature: rows.FeatureRow) -> None:
        try:
            reason = await self._still_held(run, feature)
        except Exception:  # the gate will meet it too, where it can harm only this feature
            log.exception("could not look at what holds %s", feature.id)
            reason = None
        if reason == feature.reason:
            return

        def record(tx: Tx) -> None:
            if rows.feature(tx, run, feature.id).held_by is not feature.held_by:
                return
            if reason:
                runs.hold_feature(tx, run, feature.id, Hold.CHECKOUT, reason)
            else:
                runs.move_feature(tx, run, feature.id, states.REQUEUE_FEATURE)

        await self._write(record)
        await self._inbox.send(QueueChanged())
        await self._world.tell_fleet(run, FeatureChanged(feature.id))

    async def _still_held(self, run: str, row: rows.FeatureRow) -> str | None:
        """The reason as it stands now, or None if the cause has gone."""
        plan, repository = self._world.plan(run), self._world.repository
        feature = plan.features[row.id]
        last = self._world.read(lambda tx: attempts.history(tx, run, row.id, Role.GATE))[-1]
        assert feature.destination
        if row.held_by is Hold.SPEC:
            return row.reason if await self._world.was_edited(feature) else None
        if row.held_by is Hold.BASE and feature.is_followed and last.base:
            return None if await grounding.is_behind(self._world, run, feature, last.base) else row.reason
        if row.held_by is Hold.BASE:
            tip = await repository.resolve(feature.destination) or await repository.resolve(plan.settings.base)
            return row.reason if tip == last.notes.tip else None
        if await marks_are_in_the_way(self._world, feature, last):
            return None
        obstacle = await repository.obstacle(feature.destination, *own_change(last))
        return obstacle and printable(in_the_way(obstacle))


def _features_in(tx: Tx, state: FeatureState) -> list[tuple[rows.RunRow, rows.FeatureRow]]:
    return [(run, feature) for run in rows.unfinished_runs(tx) for feature in rows.features_in(tx, run.id, state)]


def _gate_under_way(tx: Tx) -> Attempt | None:
    """A batch's leader is its oldest attempt."""
    landing = _features_in(tx, FeatureState.LANDING)
    under_way = (attempts.open_in(tx, run.id, feature.id)[0] for run, feature in landing)
    return min(under_way, key=lambda attempt: attempt.id, default=None)


def _open_gate(tx: Tx) -> Attempt | None:
    if (front := rows.next_in_queue(tx)) is None:
        return None
    runs.move_feature(tx, *front, states.GATE_FEATURE)
    return attempts.begin(tx, *front, Role.GATE)
