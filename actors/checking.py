"""The checks of one batch: which to run, what a red one means, and whose fault it is."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from ..domain.indexing import PlanIndex
from ..domain.jobs import Access, Outcome
from ..domain.plan import Step
from ..domain.scope import Scope
from ..domain.states import FeatureState
from ..domain.text import listing
from ..domain.work import Checked, Failure, Notes
from ..storage import artifacts, attempts, merge_queue, projects, rows
from ..storage.database import Tx
from .duty import Duty, failure_of, lacks_a_tool


class Red(NamedTuple):
    failure: Failure
    check: str
    on_the_base: bool = False
    lacks_a_tool: bool = False


async def first_red_check(duty: Duty, commit: str) -> Red | None:
    """Only a feature that is alone gets reruns, and a run on the base."""
    attempt, repository = duty.attempt(), duty.world.repository
    assert attempt.base
    checks = duty.world.read(lambda tx: checks_at_the_gate(tx, duty.plan, duty.run, attempt.feature))
    if not checks:
        return None
    tree = await repository.tree_of(commit)
    own = [name for name in checks if name not in duty.plan.settings.checks]
    for name in [*await due_checks(duty, duty.plan.settings.checks, attempt.base, commit), *own]:
        run = _CheckRun(duty, name, checks[name])
        if red := await run.on_the_landing(commit, tree):
            is_final = red.failure.lost or red.lacks_a_tool or attempt.notes.riders or name in own
            return red if is_final else await run.on_the_base(attempt.base, red)
    return None


def checks_at_the_gate(tx: Tx, plan: PlanIndex, run: str, name: str) -> dict[str, Step]:
    """With those of the features that landed there before it, which it must not break."""
    feature = plan.features[name]
    if not feature.standard:
        return dict(plan.settings.checks)
    landed = (plan.features[row.id] for row in rows.features_in(tx, run, FeatureState.LANDED))
    checks: dict[str, Step] = {}
    for each in (feature, *(each for each in landed if each.destination == feature.destination)):
        for check, step in each.checks(plan.settings).items():
            checks[check] = step if step.required else checks.get(check, step)
    return checks


async def due_checks(duty: Duty, names: Iterable[str], old: str, new: str) -> list[str]:
    """Those of the checks that a change calls for."""
    paths = {name: duty.plan.settings.checks[name].paths for name in names}
    changed = [change.path for change in await duty.world.repository.changes(old, new)] if any(paths.values()) else []
    return [name for name, only in paths.items() if not only or any(map(Scope(only).covers, changed))]


class _CheckRun:
    """Each step's result is stored with the move to the next, so a restart goes on from the same one."""

    def __init__(self, duty: Duty, name: str, check: Step) -> None:
        self._duty, self._name, self._check = duty, name, check
        self._size = 1 + len(duty.attempt().notes.riders)

    async def on_the_landing(self, commit: str, tree: str) -> Red | None:
        while not self._has_passed(tree) and self._name not in (notes := self._duty.attempt().notes).waived:
            if notes.failure:
                return Red(notes.failure, self._name)
            outcome, failure = await self._perform(commit)
            missing = lacks_a_tool(outcome, self._check.argv)
            if failure and (failure.lost or (missing and self._check.required)):
                return Red(failure, self._name, lacks_a_tool=missing)
            if not failure:
                kind, after = "check.flaky" if notes.reruns else "check.passed", replace(notes, reruns=0)
            elif self._size == 1 and notes.reruns < self._check.flaky:
                kind, after = "check.failed", replace(notes, reruns=notes.reruns + 1)
            elif self._check.required:
                kind, after = "check.failed", replace(notes, failure=failure)
            else:
                kind, after = "check.failed", replace(notes, reruns=0, waived=(*notes.waived, self._name))
            await self._record(kind, commit, tree, outcome, after)
        return None

    async def on_the_base(self, base: str, red: Red) -> Red:
        tree = await self._duty.world.repository.tree_of(base)
        while not self._has_passed(tree):
            notes = self._duty.attempt().notes
            if notes.base_runs > self._check.flaky or (not notes.base_runs and self._holds_another(tree)):
                return red._replace(on_the_base=True)
            outcome, failure = await self._perform(base)
            if failure and failure.lost:
                return Red(failure, self._name)
            kind = "base.red" if failure else "base.green"
            await self._record(kind, base, tree, outcome, replace(notes, base_runs=notes.base_runs + 1))
        return red

    def _holds_another(self, base_tree: str) -> bool:
        """A red base is believed only while a feature waits for it, so `fleet resume` has it checked again."""

        def read(tx: Tx) -> bool:
            was_red = merge_queue.red_checks(tx, self._duty.run).get(self._name) == base_tree
            return was_red and merge_queue.waits_for_the_base(tx, self._duty.run)

        return self._duty.world.read(read)

    def _has_passed(self, tree: str) -> bool:
        return self._duty.world.read(lambda tx: attempts.has_passed(tx, self._duty.run, tree, self._check))

    async def _perform(self, commit: str) -> tuple[Outcome, Failure | None]:
        leader = self._duty.attempt()
        riders = self._duty.world.read(lambda tx: [attempts.get(tx, each).feature for each in leader.notes.riders])
        # A check that selects tests by one feature's name would pass the others unchecked.
        labels = {
            "CHECK": self._name,
            "FEATURES": " ".join([leader.feature, *riders]),
            **({"FEATURE": ""} if riders else {}),
        }
        outcome = await self._duty.perform(commit, Access.CHECK, self._check, labels=labels)
        return outcome, failure_of(outcome, f"The check `{self._name}`")

    async def _record(self, kind: str, commit: str, tree: str, outcome: Outcome, notes: Notes) -> None:
        attempt = self._duty.attempt()

        step = f"{self._name} {kind.removeprefix('check.').replace('base.', 'on the base: ')}"
        step += f" but rewrote {listing(outcome.rewrote)}, which does not land" if outcome.rewrote else ""

        def record(tx: Tx) -> None:
            about = {"check": self._name, "required": self._check.required, "seconds": round(outcome.seconds, 3)}
            about["tree"] = tree
            attempts.announce(tx, attempt, kind, commit=commit, rewrote=len(outcome.rewrote), batch=self._size, **about)
            if outcome.succeeded:
                attempts.record_pass(tx, attempt.run, tree, self._check)
                merge_queue.set_green(tx, attempt.run, self._name)
            elif notes.base_runs > self._check.flaky:
                merge_queue.set_red(tx, attempt.run, self._name, tree)
            if kind.startswith("base."):
                projects.record_base_check(tx, tree, self._check, outcome.succeeded)
            checked = notes.checked
            if self._duty.plan.features[attempt.feature].standard:
                code, output = outcome.own_exit_code, artifacts.put(tx, outcome.output)
                log = outcome.log and artifacts.put(tx, outcome.log)
                checked += (Checked(self._name, tree, code, outcome.ending, tx.now, outcome.seconds, output, log),)
            attempts.set_work(tx, attempt.id, None, replace(notes, steps=(*notes.steps, step), checked=checked))
            attempts.next_step(tx, attempt.id)

        await self._duty.write(record)
