"""The task worker: one attempt at a task or a fix, from its starting point to a verified candidate."""

from dataclasses import replace

from ..domain import limits, states
from ..domain.jobs import Access, Briefing, Outcome
from ..domain.plan import Argv, Task, TaskKind
from ..domain.reports import InvalidReport, WorkReport
from ..domain.scope import Scope, literally
from ..domain.states import AttemptState
from ..domain.text import listing, one_line
from ..domain.work import Failure, Notes, Problem, SortedChanges, sort_changes
from ..storage import attempts, runs
from ..storage.database import Tx
from . import prompts
from .duty import Duty, failure_of, lacks_a_tool
from .joining import join

# How many paths of each kind are remembered for later prompts.
_PATHS_NOTED = 100


class TaskWorker:
    def __init__(self, duty: Duty) -> None:
        self._duty, self._repository = duty, duty.world.repository
        attempt = duty.attempt()
        self._task: Task | None = duty.plan.tasks[attempt.key] if attempt.task else None
        self._is_command = self._task is not None and self._task.kind is TaskKind.COMMAND

    async def run(self) -> None:
        if not await self._duty.has_starting_point():
            await self._choose_starting_point()
        if self._duty.attempt().state is AttemptState.WORKING:
            await self._work()
        if self._duty.attempt().state is AttemptState.VERIFYING:
            await self._verify()

    async def _choose_starting_point(self) -> None:
        attempt = self._duty.attempt()
        feature = self._duty.world.feature(attempt.run, attempt.feature)
        assert feature.head
        base = seed = feature.head
        conflicts: tuple[str, ...] = ()
        history = self._duty.history()
        solved = max((each.number for each in history if each.state is AttemptState.SUCCEEDED), default=0)
        last = next((each for each in reversed(history[solved:]) if each.candidate), None)
        if last and last.base and last.candidate:
            conflicts = last.notes.conflicts
            if self._task is None or last.base == base:
                base, seed = last.base, last.candidate
            else:
                merge = await self._repository.merge(base, last.candidate)
                seed = await self._repository.commit(merge.tree, [base], "The work of earlier attempts\n")
                conflicts = tuple(dict.fromkeys((*conflicts, *merge.conflicts)))
        elif self._task is None and (onto := self._problem().onto):
            joined = await join(self._repository, feature, onto)
            base = seed = await self._repository.commit(joined.merge.tree, joined.parents, "Merge, to be fixed\n")
            conflicts = joined.merge.conflicts
        notes = Notes(conflicts=conflicts, granted=last.notes.granted if last else {})
        await self._duty.write(lambda tx: attempts.set_start(tx, attempt.id, base, seed, notes))

    async def _work(self) -> None:
        attempt = self._duty.attempt()
        assert attempt.base and attempt.seed
        outcome = await self._duty.perform(attempt.seed, Access.EDIT, self._program)
        failure = failure_of(outcome, "The command" if self._is_command else f"The {attempt.role}")
        snapshot = outcome.snapshot
        if snapshot is None:
            assert failure
            await self._duty.fail(failure)
            return
        report, unreadable = _read_report(outcome)
        granted = attempt.notes.granted if self._duty.plan.settings.strict_scope else report.also_touches
        notes = replace(attempt.notes, granted={**attempt.notes.granted, **granted}, note=report.note[:4000])
        candidate, changes = snapshot.commit, snapshot.changes
        if attempt.seed != attempt.base:
            changes = await self._repository.changes(attempt.base, candidate)
        found = sort_changes(changes, Scope(self._scope(notes)))
        if outside := (*found.set_aside, *found.trespasses):
            tree = await self._repository.without(candidate, outside, attempt.base)
            candidate = await self._repository.commit(tree, [attempt.base], "The work, less what is out of scope\n")
            await self._duty.keep(snapshot.commit)
            await self._duty.keep(candidate, "-in-scope")
        set_aside = (*found.set_aside, *snapshot.stranded)
        notes = replace(notes, changed=found.inside[:_PATHS_NOTED], set_aside=set_aside[:_PATHS_NOTED])
        if report.status == "cannot" and not outcome.cut_short:
            failure = Failure(f"The {attempt.role} cannot do it", report.note, one_line(report.note, 1000), final=True)
        if failure := failure or unreadable or await self._judge(found, report, candidate, notes):
            await self._duty.keep(snapshot.commit if changes else None)
            await self._duty.fail(failure, candidate if changes else None, notes)
            return

        def record_candidate(tx: Tx) -> None:
            attempts.set_work(tx, attempt.id, candidate, notes)
            attempts.next_step(tx, attempt.id)
            attempts.move(tx, attempt.id, states.VERIFY_ATTEMPT if self._verify_command else states.OFFER_ATTEMPT)

        await self._duty.write(record_candidate)

    async def _judge(self, found: SortedChanges, report: WorkReport, candidate: str, notes: Notes) -> Failure | None:
        if found.trespasses:
            undone = "These changes were undone:\n" + "\n".join(found.trespasses[:_PATHS_NOTED])
            return Failure(f"Files outside `touches` were changed: {listing(found.trespasses)}", undone)
        if not found.inside and report.status != "already_done" and not self._is_command:
            aside = f"within `touches`; set aside: {listing(notes.set_aside)}"
            return Failure(
                f"Nothing was changed {aside if notes.set_aside else '(ignored files count only if staged)'}"
            )
        if notes.conflicts and (marked := await self._repository.with_markers(candidate, notes.conflicts)):
            return Failure(f"Conflict markers remain in {listing(marked)}")
        return None

    async def _verify(self) -> None:
        attempt = self._duty.attempt()
        assert attempt.candidate
        outcome = await self._duty.perform(attempt.candidate, Access.CHECK, self._verify_command)
        failure = failure_of(outcome, "`verify`")
        if failure is None:
            await self._duty.write(lambda tx: attempts.move(tx, attempt.id, states.OFFER_ATTEMPT))
            return
        await self._duty.keep(attempt.candidate)
        if not outcome.cut_short or (not self._duty.stopping and attempt.step > limits.FREE_LOSSES):
            await self._duty.fail(
                replace(failure, lost=False, final=lacks_a_tool(outcome, self._verify_command)), attempt.candidate
            )
            return

        def park(tx: Tx) -> None:
            """The agent's work stands: when the task next gets a slot, only `verify` runs again."""
            attempts.next_step(tx, attempt.id)
            attempts.move(tx, attempt.id, states.PARK_ATTEMPT)
            runs.move_task(tx, attempt.run, attempt.key, states.REQUEUE_TASK)

        await self._duty.write(park)

    def _problem(self) -> Problem:
        attempt = self._duty.attempt()
        return self._duty.world.read(lambda tx: runs.problem(tx, attempt.run, attempt.feature))

    @property
    def _verify_command(self) -> Argv:
        return self._task.verify if self._task else ()

    def _scope(self, notes: Notes) -> tuple[str, ...]:
        extra = [*notes.granted, *notes.conflicts]
        if self._task:
            entries = list(self._task.scope)
        else:
            attempt = self._duty.attempt()
            entries = [entry for task in self._duty.plan.features[attempt.feature].tasks for entry in task.scope]
            merged = self._duty.world.read(lambda tx: attempts.succeeded(tx, attempt.run, attempt.feature))
            extra += [path for each in merged for path in each.notes.granted]
        return tuple(dict.fromkeys([*entries, *map(literally, extra)]))

    async def _program(self) -> Briefing | Argv:
        if self._task and self._is_command:
            return self._task.command
        attempt, settings = self._duty.attempt(), self._duty.plan.settings
        scope = self._scope(attempt.notes)
        compose = prompts.for_worker if self._task else prompts.for_fixer
        prompt = self._duty.world.read(lambda tx: compose(tx, self._duty.plan, attempt, scope))
        return Briefing(settings.worker, prompt, settings.stall, scope)


def _read_report(outcome: Outcome) -> tuple[WorkReport, Failure | None]:
    if outcome.report is None:
        return WorkReport(), None
    from ..ports.formats.reports import read_work_report

    try:
        return read_work_report(outcome.report), None
    except InvalidReport as error:
        return WorkReport(), Failure(f"The agent {error}")
