"""From an attempt's candidate to its offer: declared symbols, what needs approval, shared files, and `verify`."""

from dataclasses import replace

from ..domain import limits, states
from ..domain.agents import Driver
from ..domain.jobs import Access
from ..domain.plan import Step, Task
from ..domain.states import ApprovalState, AttemptState, Gate, Move
from ..domain.text import listing, one_line
from ..domain.work import Failure, Notes, sort_changes
from ..storage import approvals, attempts, messages, runs
from ..storage.approvals import Question
from ..storage.attempts import Attempt
from ..storage.database import Tx
from . import conforming, failing, needing
from .bounding import bounds_of, less
from .duty import Duty, failure_of, install_it, lacks_a_tool
from .rebuilding import rebuild


class Vetting:
    def __init__(self, duty: Duty, attempt_id: int, task: Task | None, has_an_agent: bool) -> None:
        self._duty, self._repository, self._settings = duty, duty.world.repository, duty.plan.settings
        self._id, self._task, self._has_an_agent = attempt_id, task, has_an_agent
        self._stage = (task or duty.plan.features[duty.attempt().feature]).documentation

    async def run(self) -> None:
        before = (self._conform, self._ask_for_paths, self._ask_about_drift, self._check_docs)
        for step in (*before, self._rebuild, self._verify):
            if self._duty.attempt().state is AttemptState.VERIFYING:
                await step()

    def is_called_for(self, notes: Notes) -> bool:
        """Or else the candidate can be offered as it is."""
        task = self._task
        if notes.stale or notes.granted or self._stage or (task and (task.verify or task.symbols)):
            return True
        return notes.unexamined and Gate.DRIFT in self._settings.approve

    async def _is_to_be_examined(self) -> bool:
        """Not again after a restart, while a later step's job runs."""
        attempt = self._duty.attempt()
        return attempt.notes.unexamined and not await self._duty.journal.was_launched(attempt.job)

    async def _conform(self) -> None:
        if await self._is_to_be_examined():
            if self._task and self._task.verify:  # or else nothing would look at the two together
                await conforming.catch_up(self._duty, self._has_an_agent)
            await conforming.require_symbols(self._duty)

    async def _ask_about_drift(self) -> None:
        if Gate.DRIFT in self._settings.approve and await self._is_to_be_examined():
            await conforming.ask_about_drift(self._duty, _park)

    async def _check_docs(self) -> None:
        if self._stage and not await self._duty.journal.was_launched(self._duty.attempt().job):
            from . import documenting

            check = documenting.check if self._task else documenting.check_fix
            if failure := await check(self._duty, self._stage):
                await self._give_back(failure)

    async def _ask_for_paths(self) -> None:
        """A fixer's requests are put when its feature lands, since only a task can wait without its slot."""
        attempt = self._duty.attempt()
        granted = attempt.notes.granted
        if not (self._task and granted and Gate.SCOPE in self._settings.approve):
            return
        assert attempt.base and attempt.candidate
        summary = f"It asks for {listing([f'{path} ({why})' for path, why in granted.items()], 20)}"
        question = Question(attempt.run, *attempt.key, Gate.SCOPE, "\0".join(sorted(granted)), summary)
        answer = self._duty.world.read(lambda tx: approvals.standing(tx, question))
        await self._duty.keep(attempt.candidate)
        if answer and answer.state is ApprovalState.DENIED:
            notes = replace(attempt.notes, granted={})
            changes = await self._repository.changes(attempt.base, attempt.candidate)
            found = sort_changes(changes, bounds_of(self._duty, self._task, notes))
            candidate = await less(self._duty, attempt.candidate, (*found.set_aside, *found.trespasses), attempt.base)
            await self._duty.keep(candidate, "-as-denied")
            failure = Failure(f"A person denied it {listing(list(granted))}", answer.note, one_line(answer.note))
            await self._duty.fail(failure, candidate, notes)
            return

        def ask(tx: Tx) -> None:
            if request := approvals.ask(tx, question, self._settings.expire):
                _park(tx, attempt, approvals.asking([request]))

        await self._duty.write(ask)

    async def _rebuild(self) -> None:
        while (attempt := self._duty.attempt()).notes.stale:
            assert attempt.base and attempt.seed and attempt.candidate
            result = await rebuild(self._duty, attempt.candidate, attempt.notes.stale[0])
            if isinstance(result, Failure):
                await self._give_back(result)
                return
            await self._duty.advance(attempt.base, attempt.seed, result, attempt.notes.rebuilt())

    async def _verify(self) -> None:
        attempt = self._duty.attempt()
        assert attempt.candidate
        if self._task and (verify := self._task.verify):
            step = Step(verify, runs_on=self._duty.engagement.agent.runs_on)
            outcome = await self._duty.perform(attempt.candidate, Access.CHECK, self._confined(step))
            if failure := failure_of(outcome, "`verify`"):
                await self._give_back(failure, needs_a_person=lacks_a_tool(outcome, verify))
                return

        def offer(tx: Tx) -> None:
            attempts.next_step(tx, attempt.id)
            self.move_on(tx, states.OFFER_ATTEMPT)

        await self._duty.keep(attempt.candidate if self._duty.world.read(self.has_unheard_message) else None)
        await self._duty.write(offer)

    def _confined(self, verify: Step) -> Step:
        """It runs what the agent wrote, so it must be no way out of the sandbox that the user asked for."""
        agent, checks = self._duty.engagement.agent, self._settings.checks.values()
        if agent.sandbox and agent.driver is not Driver.CODEX:  # Codex has one unasked, and needs no bubblewrap
            return verify.confined_like(agent)
        return replace(verify, sandbox=bool(checks) and all(check.sandbox for check in checks))

    async def _give_back(self, failure: Failure, needs_a_person: bool = False) -> None:
        """Where the agent is not at fault its work stands, and only the step that failed runs again."""
        attempt = self._duty.attempt()
        await self._duty.keep(attempt.candidate)
        await self._duty.keep(attempt.candidate if attempt.step > 1 else None, f"-step-{attempt.step}")
        excused = failure.lost and (self._duty.stopping or attempt.step <= limits.FREE_LOSSES)
        if self._task and (excused or needs_a_person):
            reason = (
                f"{failure.summary} ({failure.quote}). {install_it(self._settings)}, then run `cohorte fleet resume`."
            )
            await self._duty.write(lambda tx: _park(tx, attempt, reason if needs_a_person else None))
        else:
            await self._duty.fail(replace(failure, lost=excused), attempt.candidate)

    def move_on(self, tx: Tx, move: Move[AttemptState]) -> None:
        """A message that came too late for the agent is the next prompt of another, and costs no retry."""
        attempt = attempts.get(tx, self._id)
        if self.has_unheard_message(tx):
            excuse = Failure("A message came that the agent has yet to hear")
            failing.attempt_excused(tx, attempt, excuse, attempt.candidate, attempt.notes)
        else:
            attempts.move(tx, attempt.id, move)

    def has_unheard_message(self, tx: Tx) -> bool:
        attempt = attempts.get(tx, self._id)
        own = (each for each in messages.addressed_to(tx, attempt) if each.task == attempt.task and not each.is_notice)
        return self._has_an_agent and any(each.heard_by is None for each in own)


def _park(tx: Tx, attempt: Attempt, reason: str | None) -> None:
    """Frees the slot and keeps the candidate. With a reason, the task waits for a person."""
    attempts.next_step(tx, attempt.id)
    attempts.move(tx, attempt.id, states.PARK_ATTEMPT)
    if reason:
        runs.move_task(tx, attempt.run, attempt.key, states.HOLD_TASK, reason)
    else:
        needing.requeue(tx, attempt.run, attempt.key)
