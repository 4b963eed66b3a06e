"""The fleet: one for each run. It hands out slots, obeys commands, and decides when the run waits or ends."""

import math
from functools import partial
from typing import assert_never

import trio

from ..domain import states
from ..domain.commands import Cancel, Down, Pause, Revise
from ..domain.plan import TaskKey
from ..domain.scheduling import Schedule
from ..domain.states import OPEN_FEATURE, AttemptState, FeatureState, Gate, Move, Role, RunState, Stopping, TaskState
from ..storage import approvals, attempts, events, inbox, rows, runs
from ..storage.approvals import Question
from ..storage.attempts import Attempt
from ..storage.database import Tx
from . import answers, consequences, orders, revising
from .duty import Duty, give_up_features
from .feature_manager import manage_feature
from .mailbox import Mailbox
from .messages import (
    AttemptOpened,
    CommandPosted,
    FeatureChanged,
    FleetMessage,
    ManagerMessage,
    QueueChanged,
    SlotFreed,
    Stop,
    TasksChanged,
)
from .supervision import Child, Children
from .world import Fenced, World

_HELPERS = {FeatureState.FIXING: Role.FIXER, FeatureState.REVIEWING: Role.REVIEWER}
_UNDER_WAY = {*_HELPERS, FeatureState.QUEUED, FeatureState.LANDING}


async def run_fleet(world: World, run: str, mailbox: Mailbox[FleetMessage]) -> None:
    fenced = await world.take_lease(lambda _: f"run {run}")
    async with trio.open_nursery() as nursery:
        await Fleet(world, fenced, run, Children(nursery, world.store)).run(mailbox)
        nursery.cancel_scope.cancel()


async def give_up_run(world: World, run: str, reason: str) -> None:
    features = world.read(lambda tx: rows.features(tx, run))
    await give_up_features(world, run, [each.id for each in features if each.state in OPEN_FEATURE], reason)
    fenced = await world.take_lease(lambda _: f"run {run}")
    await fenced.write(lambda tx: _finish(tx, run))


def needs_a_fleet(tx: Tx, run: rows.RunRow) -> bool:
    """A `fleet up` run keeps its supervisor while it waits. Another does only if the wait can end by itself."""
    if run.stopping or inbox.unhandled(tx, run.id):
        return True
    if run.state is RunState.WAITING and run.workflow != rows.FLEET_WORKFLOW:
        return rows.any_feature_in(tx, run.id, {FeatureState.WAITING, *_UNDER_WAY})
    return run.state in states.SUPERVISED_RUN


class Fleet:
    def __init__(self, world: World, fenced: Fenced, run: str, managers: Children[str, ManagerMessage]) -> None:
        self._world, self._write, self._run, self._managers = world, fenced.write, run, managers
        self._slots: dict[int, Attempt] = {}
        self._deferred = False
        self._plan = world.plan(run)

    async def run(self, mailbox: Mailbox[FleetMessage]) -> None:
        await self._obey_commands()
        await self._take_stock()
        while True:
            if mailbox.is_empty:
                # The sender of a command may have died before it could wake us.
                if not (self._slots or self._deferred) and self._world.read(lambda tx: inbox.unhandled(tx, self._run)):
                    await self._obey_commands()
                await self._dispatch()
                await self._settle_run_state()
                if not self._world.read(lambda tx: needs_a_fleet(tx, rows.run(tx, self._run))):
                    return
            message: FleetMessage | None = None
            with trio.move_on_at(self._next_expiry()):
                message = await mailbox.receive()
            match message:
                case None:
                    await self._write(lambda tx: answers.expire_due(tx, self._plan, self._run))
                    await self._take_stock()
                case SlotFreed():
                    if attempt := self._slots.get(message.attempt):
                        self._free_if_over(attempt.id)
                    if not attempt or not attempt.task:
                        await self._notice(message.feature)
                case FeatureChanged():
                    await self._notice(message.feature)
                    if self._deferred:
                        await self._obey_commands()
                case CommandPosted():
                    await self._obey_commands()
                case _:
                    assert_never(message)

    def _load(self) -> None:
        """Builds the schedule from the store."""
        self._plan = self._world.plan(self._run)
        tasks, features, open_attempts = self._world.read(
            lambda tx: (
                rows.tasks(tx, self._run),
                rows.features(tx, self._run),
                attempts.open_in(tx, self._run),
            )
        )
        for ended in self._slots.keys() - {each.id for each in open_attempts}:
            self._world.executor.release(self._slots[ended].job)
        self._landed = {each.id for each in features if each.state is FeatureState.LANDED}
        unstarted = {each.id for each in features if each.state is FeatureState.PENDING}
        pending = [TaskKey(each.feature, each.id) for each in tasks if each.state is TaskState.PENDING]
        merged = {TaskKey(each.feature, each.id) for each in tasks if each.state is TaskState.MERGED}
        pending = [key for key in pending if key in self._plan.tasks]
        self._schedule = Schedule(self._plan, pending, merged, self._landed, self._plan.features.keys() - unstarted)
        # With every task carried over, a feature is started by no task's slot.
        self._taskless = [self._plan.features[name] for name in sorted(unstarted - {key.feature for key in pending})]
        self._slots = {each.id: each for each in open_attempts if each.active and each.role is not Role.GATE}
        for attempt in self._slots.values():
            if attempt.task:
                self._schedule.hold(attempt.key)

    async def _obey_commands(self) -> None:
        self._deferred = False
        for key, command in self._world.read(lambda tx: inbox.unhandled(tx, self._run)):
            if isinstance(command, Revise | Cancel) and not await self._make_way(command):
                self._deferred = True
                continue
            await self._write(partial(orders.obey, plan=self._plan, run_id=self._run, key=key, command=command))
            if not isinstance(command, Pause | Down):
                await self._take_stock()
        if self._world.run(self._run).stopping in (Stopping.NOW, Stopping.ABANDON):
            await self._managers.tell_all(Stop(self._run))
            await self._world.integrator.send(Stop(self._run))
        await self._world.integrator.send(QueueChanged())

    async def _make_way(self, command: Revise | Cancel) -> bool:
        """Ends the jobs that the command makes pointless. False while a feature has yet to leave the gate."""
        if self._world.read(lambda tx: orders.refusal(tx, self._plan, rows.run(tx, self._run), command)):
            return True
        names = revising.disturbed(self._plan, command)
        if any(self._world.feature(self._run, name).state is FeatureState.LANDING for name in names):
            await self._world.integrator.send(Stop(self._run))
            return False
        for name in names:
            # Its other jobs go on meanwhile, and its next manager joins them again.
            await self._managers.dismiss_and_wait(name)
            doomed = self._world.read(
                partial(revising.doomed, plan=self._plan, run=self._run, command=command, name=name)
            )
            async with trio.open_nursery() as nursery:
                for attempt in doomed:
                    nursery.start_soon((await Duty.take(self._world, attempt.id)).abort)
        return True

    async def _take_stock(self) -> None:
        self._load()
        await self._managers.tell_all(TasksChanged())
        for feature in self._world.read(lambda tx: rows.features(tx, self._run)):
            await self._notice(feature.id)

    def _next_expiry(self) -> float:
        """On trio's clock, and at most a minute away: a laptop's sleep does not move that clock."""
        if self._plan.settings.expire is None:
            return math.inf
        left = self._world.read(
            lambda tx: [(each.expires_at or math.inf) - tx.now for each in approvals.pending(tx, self._run)]
        )
        return trio.current_time() + min(60, *left) if left else math.inf

    async def _notice(self, name: str) -> None:
        for attempt in [each for each in self._slots.values() if each.feature == name]:
            self._free_if_over(attempt.id)
        state = self._world.feature(self._run, name).state
        if state is FeatureState.LANDED:
            self._landed.add(name)
            self._schedule.landed(name)
        elif state is FeatureState.QUEUED:
            await self._world.integrator.send(QueueChanged())
        if state not in OPEN_FEATURE:
            self._managers.dismiss(name)
        elif state is not FeatureState.PENDING:
            self._appoint_manager(name)

    def _free_if_over(self, attempt_id: int) -> None:
        attempt = self._world.read(lambda tx: attempts.get(tx, attempt_id))
        if attempt.active:
            return
        del self._slots[attempt.id]
        if attempt.state is not AttemptState.PARKED:
            self._world.executor.release(attempt.job)
        if attempt.task:
            self._schedule.release(attempt.key)
            state = self._world.read(lambda tx: rows.task(tx, self._run, *attempt.key)).state
            if state is TaskState.MERGED:
                self._schedule.merged(attempt.key)
            elif state is TaskState.PENDING:
                self._schedule.retry(attempt.key)

    def _appoint_manager(self, name: str) -> None:
        if name not in self._managers:
            body = partial(manage_feature, self._world, self._run, name)
            give_up = partial(give_up_features, self._world, self._run, [name])
            report = partial(self._world.tell_fleet, self._run, FeatureChanged(name))
            self._managers.start(name, Child(f"manager {name}", self._run, body, give_up, report))

    async def _dispatch(self) -> None:
        if not self._world.run(self._run).may_start_work:
            return
        for feature in [each for each in self._taskless if self._landed.issuperset(each.requires)]:
            self._taskless.remove(feature)
            if self._world.feature(self._run, feature.id).state is FeatureState.PENDING:
                await self._write(
                    partial(runs.move_feature, run=self._run, feature=feature.id, move=states.START_FEATURE)
                )
                self._appoint_manager(feature.id)
        free = self._plan.settings.agents - len(self._slots)
        # Reviews and fixes go first: they finish what has been paid for.
        helpers = self._world.read(self._helpers_wanted)[: max(0, free)]
        tasks: list[TaskKey] = []
        while len(helpers) + len(tasks) < free and (key := self._schedule.take()):
            if self._is_pending(key):
                tasks.append(key)
            else:
                self._schedule.release(key)
        questions = list(filter(self._is_pending, self._schedule.take_questions()))
        if not (helpers or tasks or questions):
            return
        opened = await self._write(partial(self._open, helpers=helpers, tasks=tasks, questions=questions))
        for key in questions:
            self._appoint_manager(key.feature)
        for attempt in opened:
            self._slots[attempt.id] = attempt
            self._appoint_manager(attempt.feature)
            await self._managers.tell(attempt.feature, AttemptOpened(attempt.id))

    def _is_pending(self, key: TaskKey) -> bool:
        return self._world.read(lambda tx: rows.task(tx, self._run, *key)).state is TaskState.PENDING

    def _helpers_wanted(self, tx: Tx) -> list[tuple[str, Role]]:
        busy = {attempt.feature for attempt in self._slots.values() if not attempt.task}
        most = self._plan.settings.agents + len(busy)
        found = (
            (each.id, role) for state, role in _HELPERS.items() for each in rows.features_in(tx, self._run, state, most)
        )
        return [(name, role) for name, role in found if name not in busy]

    def _open(
        self, tx: Tx, helpers: list[tuple[str, Role]], tasks: list[TaskKey], questions: list[TaskKey]
    ) -> list[Attempt]:
        if rows.run(tx, self._run).state is RunState.WAITING:
            runs.move_run(tx, self._run, states.RESUME_RUN)
        for key in (*tasks, *questions):
            if rows.feature(tx, self._run, key.feature).state is FeatureState.PENDING:
                runs.move_feature(tx, self._run, key.feature, states.START_FEATURE)
        for key in questions:
            task = self._plan.tasks[key]
            question = Question(self._run, *key, Gate.TASK, f"{events.latest(tx)} {task.title}", task.title)
            request = approvals.ask(tx, question, self._plan.settings.expire)
            assert request  # no answer covers every such task of a run
            runs.move_task(tx, self._run, key, states.HOLD_TASK, consequences.asking([request]))
        opened = [attempts.begin(tx, self._run, name, role) for name, role in helpers]
        for key in tasks:
            history = attempts.history(tx, self._run, key.feature, Role.WORKER, key.task)
            parked = history and history[-1].state is AttemptState.PARKED
            if parked:
                attempts.move(tx, history[-1].id, states.VERIFY_ATTEMPT)
            opened.append(history[-1] if parked else attempts.begin(tx, self._run, key.feature, Role.WORKER, key.task))
            runs.move_task(tx, self._run, key, states.START_TASK, attempt=opened[-1].number)
        return opened

    async def _settle_run_state(self) -> None:
        if not self._slots and self._world.read(self._due_move):
            await self._write(self._make_due_move)

    def _make_due_move(self, tx: Tx) -> None:
        move = self._due_move(tx)
        if move is states.CANCEL_RUN:
            for feature in rows.features(tx, self._run):
                if feature.state in OPEN_FEATURE:
                    consequences.cancel_feature(tx, self._run, feature.id, "The run was abandoned.")
        if move is states.FINISH_RUN:
            _finish(tx, self._run)
        elif move:
            runs.move_run(tx, self._run, move)

    def _due_move(self, tx: Tx) -> Move[RunState] | None:
        run = rows.run(tx, self._run)
        if run.ended_at is not None:
            return None
        if not rows.any_feature_in(tx, self._run, OPEN_FEATURE):
            return None if inbox.unhandled(tx, self._run) else states.FINISH_RUN
        if run.stopping:
            if rows.any_feature_in(tx, self._run, {FeatureState.LANDING}):
                return None
            return states.CANCEL_RUN if run.stopping is Stopping.ABANDON else states.STOP_RUN
        if run.state is RunState.RUNNING and self._only_a_person_can_help(tx):
            return states.HOLD_RUN
        if run.state is RunState.WAITING and not self._only_a_person_can_help(tx):
            return states.RESUME_RUN
        return None

    def _only_a_person_can_help(self, tx: Tx) -> bool:
        if rows.any_feature_in(tx, self._run, _UNDER_WAY):
            return False
        # A feature that has just landed may have made others ready, and word of it is on its way.
        if any(each.id not in self._landed for each in rows.features_in(tx, self._run, FeatureState.LANDED)):
            return False
        if any(self._landed.issuperset(each.requires) for each in self._taskless):
            return False
        building = rows.features_in(tx, self._run, FeatureState.RUNNING)
        return all(rows.tasks_in(tx, self._run, each.id, {TaskState.WAITING}, limit=1) for each in building)


def _finish(tx: Tx, run: str) -> None:
    if rows.run(tx, run).ended_at is None:
        blocked = rows.any_feature_in(tx, run, {FeatureState.BLOCKED})
        runs.move_run(tx, run, states.BLOCK_RUN if blocked else states.FINISH_RUN)
