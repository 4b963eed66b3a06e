"""The user, who meddles at any moment, and in the end clears the way."""

import contextlib
from collections import Counter
from dataclasses import replace

from cohorte.domain.commands import Answer, Cancel, Down, Look, Merge, Pause, Resume, Revise, Steer
from cohorte.domain.plan import SharedFiles
from cohorte.domain.states import Gate, IllegalMove, Stopping
from cohorte.storage import approvals, inbox, rows
from cohorte.storage.leases import StaleFence

from .agents import BUG, OIL, WATER
from .forge import TRUNK, with_delivery
from .git import BASE, MARKER, PLAN
from .hands import Hands
from .planning import COMMON_FILES, random_feature, random_task
from .watching import RUN

_PATIENCE = 20


class Person:
    def __init__(self, simulation):
        self._it, self._fate, self._graph, self._store = simulation, simulation.fate, simulation.graph, simulation.store
        self._acts, self._escalations = 0, Counter()
        every = [self._pause, self._resume, self._down, self._cancel, self._update, self._add, self._retry]
        every += [self._steer, self._commit, self._dirty, self._edit_a_spec, self._jump, self._reboot, self._haunt]
        self._habits = [self._answer, self._resume, *(habit for habit in every if self._fate.odds(0.4))]
        self._habits += [simulation.plan_files.edit] * 3 * self._fate.has_a_plan_file
        self._base, self._clearings = TRUNK if simulation.remotes else BASE, 0
        if simulation.remotes:
            self._habits += [*simulation.remotes.habits * 2, self._checkpoint, self._look, self._commit]
        self._hands = Hands(simulation)
        self._habits += [self._hands.claim, self._hands.claim, self._hands.finish] * 2 * self._fate.has_hands

    async def meddle(self):
        self._acts += 1
        await self._fate.choice(self._habits)()

    async def clear_the_way(self):
        self._graph.dirty &= {PLAN}  # nothing may wait for that
        self._it.edited.clear()
        if self._fate.has_hands:
            self._hands.release_all()
        self._clearings += 1
        if self._it.remotes:
            self._it.remotes.clear_the_way(is_late=self._clearings > 5)
        for row in self._store.read(lambda tx: rows.features_in(tx, RUN, "waiting")):
            for ref in self._it.plan().features[row.id].stacked_on if row.held_by in ("person", "base") else ():
                if not self._it.remotes:
                    self._merge(ref)
                elif self._clearings > 30:  # what it stands on is red, or conflicts
                    await self._post(Cancel(row.id))
        files = self._graph.files(self._base)
        mended = {
            path: tuple(line for line in lines if line not in (BUG, MARKER, WATER)) for path, lines in files.items()
        }
        if mended != files:
            self._commit_files(mended)
        for request in self._store.read(lambda tx: approvals.pending(tx, RUN)):
            # A fixer cannot mend what is red only together with a branch or a pull request below it.
            if request.gate is Gate.ESCALATION and self._it.plan().features[request.feature].stacked_on:
                self._escalations[request.feature] += 1
            await self._post(Answer(request.id, self._escalations[request.feature] <= _PATIENCE, "someone", "Yes"))
        run = self._store.read(lambda tx: rows.run(tx, RUN))
        # A run that says that it is running must need no one.
        if run.state != "running" or self._store.read(lambda tx: tx.value("SELECT 1 FROM outages")):
            await self._post(Resume())

    def _merge(self, ref):
        """A delivered branch that conflicts with the base, or is red together with it."""
        graph = self._graph
        if not graph.contains(BASE, ref):
            merged = graph.apply(graph.fork_point(BASE, ref), ref, BASE, SharedFiles()).tree
            graph.refs[BASE] = graph.commit(merged, [graph.refs[BASE], graph.refs[ref]], "Merged by the user\n")

    async def _post(self, command):
        self._acts += 1

        def post(tx):
            if rows.run(tx, RUN).ended_at is None:
                inbox.post(tx, f"command {self._acts}", RUN, command)

        self._store.write_now(post)
        if self._fate.is_calm or not self._fate.odds(0.05):  # the sender may die first
            await self._it.wake()

    def _feature(self):
        return self._fate.choice(list(self._it.plan().features.values()))

    async def _pause(self):
        await self._post(Pause())

    async def _resume(self):
        await self._post(Resume(release=self._fate.odds(0.8), fix=self._fate.odds(0.3)))

    async def _down(self):
        await self._post(Down(self._fate.choices(list(Stopping), [5, 10, 1])[0]))

    async def _checkpoint(self):
        if self._fate.odds(0.3):
            self._it.remotes.merge_was_asked = True
            await self._post(Merge())

    async def _look(self):
        await self._post(Look())

    async def _cancel(self):
        await self._post(Cancel(self._feature().id))

    async def _answer(self):
        for request in self._store.read(lambda tx: approvals.pending(tx, RUN)):
            await self._post(Answer(request.id, self._fate.odds(0.75), "someone", self._fate.choice(["", "A note"])))

    async def _steer(self):
        feature = self._feature()
        await self._post(Steer(feature.id, self._fate.choice(["", *(task.id for task in feature.tasks)]), "A word"))

    async def _update(self):
        fate, feature = self._fate, _as_in_its_spec(self._feature())
        tasks = [replace(task, do=f"Edit {self._acts}") if fate.odds(0.3) else task for task in feature.tasks]
        tasks = tasks[:-1] if len(tasks) > 1 and fate.odds(0.3) else tasks
        tasks += [random_task(fate, feature.id, f"new{self._acts}", tasks)] if fate.odds(0.3) else []
        self._it.edited.discard(feature.id)
        await self._post(Revise((replace(feature, tasks=tuple(tasks), digest=str(self._acts)),), update=True))

    async def _add(self):
        plan = self._it.plan()
        feature = random_feature(self._fate, plan.settings, f"new{self._acts}", 1, list(plan.features.values()))
        if self._it.remotes:
            feature = with_delivery(feature, self._feature().delivery)
        await self._post(Revise((feature,)))

    async def _retry(self):
        blocked = self._store.read(lambda tx: rows.features_in(tx, RUN, "blocked"))
        if blocked and not self._store.read(lambda tx: inbox.unhandled(tx, RUN)):
            await self._post(Revise(tuple(_as_in_its_spec(self._it.plan().features[each.id]) for each in blocked)))

    async def _commit(self):
        path, files = self._fate.choice(["README", *COMMON_FILES]), self._graph.files(self._base)
        extra = self._fate.choices([(), (BUG,), (OIL,)], [6, 1, 1])[0]
        self._commit_files(files | {path: (*files.get(path, ()), f"mine {self._acts}", *extra)})

    def _commit_files(self, files):
        refs = self._graph.refs
        refs[self._base] = self._graph.commit(self._graph.tree(files), [refs[self._base]], "By the user\n")

    async def _dirty(self):
        self._graph.dirty ^= {self._fate.choice(self._feature().scope)}

    async def _edit_a_spec(self):
        self._it.edited ^= {self._feature().id}

    async def _jump(self):
        self._it.clock_error += self._fate.choice([7200, 86_400, -30, -3600])

    async def _reboot(self):
        self._fate.supervisor.cancel()
        self._it.executor.reboot()

    async def _haunt(self):
        """An owner that has been fenced out wakes up, and sends its last write again."""
        watch = self._it.watch
        stale = [each for lease, each in watch.last_writes.items() if lease.fence < watch.fences[lease.resource]]
        for fenced, transaction in self._fate.sample(stale, min(3, len(stale))):
            with contextlib.suppress(StaleFence, IllegalMove):  # a write that gets that far, the watch has seen
                await replace(fenced, store=_Directly(self._store)).write(transaction)


class _Directly:
    def __init__(self, store):
        self._store = store

    async def write(self, transaction):
        return self._store.write_now(transaction)


def _as_in_its_spec(feature):
    tasks = (
        replace(
            task, requires=tuple(n for n in task.requires if n not in task.parts), parts=(), guidance=(), widened=()
        )
        for task in feature.tasks
        if not task.part_of
    )
    return replace(feature, tasks=tuple(replace(task, reservation=task.scope) for task in tasks))
