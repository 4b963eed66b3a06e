"""The task worker: one attempt at a task or a fix, from its starting point to a candidate in its scope."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..domain import states
from ..domain.jobs import Ending, Outcome, Setup
from ..domain.plan import Step, Task
from ..domain.reports import InvalidReport, WorkReport
from ..domain.states import AttemptState, Role
from ..domain.text import listing, one_line
from ..domain.work import PATHS_NOTED, Failure, Fault, Notes
from ..ports.syntax.catalog import language_of
from ..storage import attempts, runs
from ..storage.database import Tx
from . import consequences
from .bounding import Bounded, within_bounds
from .duty import Duty, failure_of
from .joining import Joiner
from .plain_step import PlainStep
from .vetting import Vetting

if TYPE_CHECKING:
    from .ticket_step import TicketStep


class TaskWorker:
    def __init__(self, duty: Duty) -> None:
        self._duty, self._repository, self._settings = duty, duty.world.repository, duty.plan.settings
        attempt = duty.attempt()
        self._task: Task | None = duty.plan.tasks[attempt.key] if attempt.task else None
        self._command: Step | None = None  # in place of an agent
        if self._task and not consequences.needs_an_agent(self._task, duty.history()):
            self._command = Step(self._task.command or ("true",))  # if a person has done it, only `verify` is left
        self._by_hand = bool(self._task and self._task.by_hand and self._command)
        self._feature = duty.plan.features[attempt.feature]
        self._vetting = Vetting(duty, attempt.id, self._task, has_an_agent=not self._command)

    async def run(self) -> None:
        if not await self._duty.has_starting_point():
            await self._choose_starting_point()
        if self._duty.attempt().state is AttemptState.WORKING:
            await self._work()
        await self._vetting.run()

    async def _choose_starting_point(self) -> None:
        attempt = self._duty.attempt()
        feature = self._duty.world.feature(attempt.run, attempt.feature)
        assert feature.head
        base = seed = feature.head
        notes, history = Notes(), self._duty.history()
        solved = max((each.id for each in history if each.state is AttemptState.SUCCEEDED), default=0)
        last = next((each for each in reversed(history) if each.candidate and each.id > solved), None)
        if last and last.base and last.candidate:
            notes = Notes(conflicts=last.notes.conflicts, stale=last.notes.stale, granted=last.notes.granted)
            if self._task is None or last.base == base:
                base, seed = last.base, last.candidate
            else:
                merge = await self._repository.merge(base, last.candidate, self._settings.files)
                seed = await self._repository.commit(merge.tree, [base], "The work of earlier attempts\n")
                notes = notes.after(merge.conflicts, merge.stale)
        elif self._task is None:
            problem = self._duty.world.read(lambda tx: runs.problem(tx, attempt.run, attempt.feature))
            notes = notes.after(problem.conflicts, ())
            if problem.onto:
                joined = await Joiner(self._repository, self._settings, feature).join(problem.onto)
                base = seed = await self._repository.commit(joined.merge.tree, joined.parents, "Merge, to be fixed\n")
                notes = notes.after(joined.merge.conflicts, joined.merge.stale)
        await self._duty.write(lambda tx: attempts.set_start(tx, attempt.id, base, seed, notes))

    async def _work(self) -> None:
        attempt, step = self._duty.attempt(), self._step()
        assert attempt.seed
        # Where earlier work may be what breaks setup, the agent has to get in to mend it.
        setup = Setup.REQUIRED if self._task and attempt.seed == attempt.base else Setup.TRY
        if not (outcome := await step.perform(attempt.seed, setup)):
            return
        failure = failure_of(outcome, "The command" if self._command else f"The {attempt.role}")
        if (snapshot := outcome.snapshot) is None:
            assert failure
            await (self._wait_for_a_person if outcome.ending is Ending.UNPREPARED else self._duty.fail)(failure)
            return
        report, unreadable = _read_report(outcome)
        work = await within_bounds(self._duty, attempt, snapshot, await step.changes(snapshot), report.also_touches)
        notes = replace(work.notes, note="Done by hand." if self._by_hand else report.note[:4000])
        failure = _as_reported(attempt.role, outcome, report, failure) or unreadable or await self._judge(work, report)
        candidate = None if work.is_empty else work.commit
        if await step.ends(outcome, report, candidate, failure):
            return
        if failure:
            await self._duty.keep(candidate and snapshot.commit)
            await self._duty.fail(failure, candidate, notes)
            return
        await self._duty.keep(snapshot.commit if self._duty.world.read(self._vetting.has_unheard_message) else None)
        await self._record(attempt.id, work, notes)

    def _step(self) -> "PlainStep | TicketStep":
        """It reads the attempt, so it is made once that has its starting point."""
        if self._task and self._feature.ticket:
            from .ticket_step import TicketStep

            return TicketStep(self._duty, self._feature.ticket, self._command)
        return PlainStep(self._duty, self._task, self._command)

    async def _record(self, attempt_id: int, work: Bounded, notes: Notes) -> None:
        may_drift = notes.granted or notes.set_aside or any(map(language_of, work.found.inside))
        if self._task and (self._task.symbols or may_drift):
            notes = replace(notes, unexamined=True)
        more_to_do = self._vetting.is_called_for(notes)

        def record_candidate(tx: Tx) -> None:
            attempts.set_work(tx, attempt_id, work.commit, notes)
            attempts.next_step(tx, attempt_id)
            self._vetting.move_on(tx, states.VERIFY_ATTEMPT if more_to_do else states.OFFER_ATTEMPT)

        await self._duty.write(record_candidate)

    async def _judge(self, work: Bounded, report: WorkReport) -> Failure | None:
        found, notes, ticked = work.found, work.notes, work.ticked
        if found.trespasses:
            undone = "These changes were undone:\n" + "\n".join(found.trespasses[:PATHS_NOTED])
            protected = any(map(self._settings.files.is_protected, found.trespasses))
            what = "Protected files, or files outside `touches`," if protected else "Files outside `touches`"
            return Failure(f"{what} were changed: {listing(found.trespasses)}", undone, fault=Fault.SCOPE)
        if not found.inside and report.status != "already_done" and not self._command and not self._may_stand():
            if ticked and not notes.set_aside:
                return Failure(f"Nothing was changed but the plan, {listing(ticked)}, which cohorte marks itself")
            aside = f"within `touches`; set aside: {listing(notes.set_aside)}"
            return Failure(
                f"Nothing was changed {aside if notes.set_aside else '(ignored files count only if staged)'}",
                fault=Fault.SCOPE if notes.set_aside else Fault.OUTPUT,
            )
        if notes.conflicts and (marked := await self._repository.with_markers(work.commit, notes.conflicts)):
            return Failure(f"Conflict markers remain in {listing(marked)}", fault=Fault.CONFLICT)
        return None

    def _may_stand(self) -> bool:
        attempt = self._duty.attempt()
        if self._task:
            return self._feature.may_change_nothing
        return self._duty.world.read(lambda tx: runs.problem(tx, *attempt[1:3])).may_stand

    async def _wait_for_a_person(self, failure: Failure) -> None:
        attempt = self._duty.attempt()
        reason = f"{failure.summary}. See `cohorte fleet logs {attempt.key}`, mend it, then run `cohorte fleet resume`."

        def record(tx: Tx) -> None:
            attempts.set_work(tx, attempt.id, None, replace(attempt.notes, failure=failure))
            attempts.move(tx, attempt.id, states.EXCUSE_ATTEMPT, reason=failure.summary)
            runs.move_task(tx, attempt.run, attempt.key, states.HOLD_TASK, reason, failure.quote)

        await self._duty.write(record)


def _as_reported(role: Role, outcome: Outcome, report: WorkReport, failure: Failure | None) -> Failure | None:
    if report.status == "cannot" and not outcome.cut_short and not outcome.standing.halt:
        return Failure(f"The {role} cannot do it", report.note, one_line(report.note, 1000), final=True)
    if outcome.masked and not failure:
        advice = "Code must read that value from the environment. Take [redacted] out again."
        return Failure(f"A secret was written into {listing(outcome.masked)}, and is now [redacted] there", advice)
    return failure


def _read_report(outcome: Outcome) -> tuple[WorkReport, Failure | None]:
    if outcome.report is None:
        return WorkReport(), None
    from ..ports.formats.reports import read_work_report

    try:
        return read_work_report(outcome.report), None
    except InvalidReport as error:
        return WorkReport(), Failure(f"The agent {error}", fault=Fault.OUTPUT)
