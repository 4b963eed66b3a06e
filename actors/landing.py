"""One feature's way through the gate: make the commit that would land, check it, and move the destination to it."""

from dataclasses import replace
from functools import partial

from ..domain import limits, states
from ..domain.refs import short_ref
from ..domain.scope import Scope
from ..domain.states import AttemptState, Gate, Hold
from ..domain.text import listing
from ..domain.work import Failure, Notes, Problem
from ..ports.repository import Obstacle
from ..storage import approvals, attempts, runs
from ..storage.approvals import Question
from ..storage.database import Tx
from . import consequences, failing
from .checking import Red, first_red_check
from .duty import Duty
from .inspection import signs_of_tampering
from .joining import Joiner, Unstackable, stack
from .journal import RefMove
from .rebuilding import rebuild


class Landing:
    def __init__(self, duty: Duty) -> None:
        self._duty, self._repository, self._settings = duty, duty.world.repository, duty.plan.settings
        self._attempt = duty.attempt()
        self._feature = duty.plan.features[self._attempt.feature]
        self._row = duty.world.feature(duty.run, self._feature.id)
        self._joiner = Joiner(self._repository, self._settings, self._row)
        assert self._feature.destination
        self._destination, self._branch = self._feature.destination, short_ref(self._feature.destination)

    async def run(self) -> None:
        """Each step returns False once it has ended the attempt."""
        if not self._attempt.active:
            return
        if landed := await self._duty.journal.moved_to(f"land {self._attempt.id}"):
            await self._duty.write(partial(self._record_landing, commit=landed))
            return
        if not await self._duty.has_starting_point() and not (await self._is_as_specified() and await self._propose()):
            return
        for step in (self._rebuild, self._passes_checks, self._is_as_specified, self._is_approved, self._land):
            if not await step():
                return

    async def _is_as_specified(self) -> bool:
        if self._row.pinned or not await self._duty.world.was_edited(self._feature):
            return True
        name = self._feature.id
        advice = f"Run `cohorte fleet update {name}` to follow the edit, or `cohorte fleet resume` to land it as it is."
        return await self._step_back("Its spec was edited", Hold.SPEC, f"{self._feature.source} was edited. {advice}")

    async def _propose(self) -> bool:
        existing = await self._repository.resolve(self._destination)
        tip = existing or await self._repository.resolve(self._settings.base)
        if tip is None:
            gone = f"The base branch {short_ref(self._settings.base)} is gone"
            return await self._step_back(gone, Hold.PERSON, f"{gone}. Bring it back.")
        try:  # on top of what it requires, so that the landing, and a revert of it, hold only its own work
            onto = await stack(self._repository, self._settings, self._feature, tip)
        except Unstackable as conflict:
            return await self._step_back("What it requires conflicts", Hold.PERSON, f"{conflict} Merge that branch.")
        merge, parents, _ = await self._joiner.join(onto)
        if merge.conflicts:
            return await self._send_back(
                Problem(f"It conflicts with {self._branch} in {listing(merge.conflicts)}", onto=onto)
            )
        if stale := tuple(dict.fromkeys((*merge.stale, *self._feature.stale))):
            commit = await self._repository.commit(merge.tree, parents, "Merge, with shared files to rebuild\n")
        else:
            commit = await self._joiner.landing(self._feature, onto, merge.tree)
        notes = Notes(stale=stale, tip=tip, is_new=existing is None and self._destination != self._settings.base)
        await self._duty.write(lambda tx: attempts.set_start(tx, self._attempt.id, onto, commit, notes))
        return True

    async def _rebuild(self) -> bool:
        while (attempt := self._duty.attempt()).notes.stale:
            assert attempt.base and attempt.seed
            entry, *rest = attempt.notes.stale
            result = await rebuild(self._duty, attempt.seed, entry)
            if isinstance(result, Failure):
                if result.lost:
                    return await self._step_back(result.summary)
                return await self._send_back(Problem(result.summary, result.output, attempt.base), result.quote)
            commit = result if rest else await self._joiner.landing(self._feature, attempt.base, result)
            await self._duty.advance(attempt.base, commit, None, attempt.notes.rebuilt())
        return True

    async def _passes_checks(self) -> bool:
        match await first_red_check(self._duty):
            case None:
                return True
            case Red(failure=Failure(lost=True) as failure):
                return await self._step_back(failure.summary)
            case Red(failure=failure, lacks_a_tool=True):
                return await self._step_back(
                    failure.summary, Hold.PERSON, f"{failure.summary} ({failure.quote}). Install it."
                )
            case Red(failure=failure, check=check, on_the_base=on_the_base):
                problem = Problem(failure.summary, failure.output, self._duty.attempt().base)
                if not on_the_base:
                    return await self._send_back(problem, failure.quote)
                await self._duty.write(lambda tx: runs.set_problem(tx, self._duty.run, self._feature.id, problem))
                reason = (
                    f"{failure.summary}, and `{check}` is red on {self._branch} alone too. Mend {self._branch}, and it "
                    "lands by itself; or call a fixer anyway with `cohorte fleet resume --fix`."
                )
                return await self._step_back(f"`{check}` is red on the base", Hold.BASE, reason, failure.quote)

    async def _is_approved(self) -> bool:
        feature, gates = self._feature, self._settings.approve
        asks: dict[Gate, str] = {}
        if Gate.TAMPERING in gates:
            named = {entry for task in feature.tasks for entry in task.scope}
            signs = await signs_of_tampering(self._repository, self._duty.plan, self._row)
            if unnamed := [f"{sign.path}: {sign.what}" for sign in signs if sign.path not in named]:
                asks[Gate.TAMPERING] = f"It may have weakened its own tests or checks: {listing(unnamed, 20)}"
        if Gate.COVERAGE in gates and feature.uncovered_criteria:
            asks[Gate.COVERAGE] = f"No task covers the criteria {listing(feature.uncovered_criteria, 20)}"
        if Gate.SCOPE in gates and (paths := await self._unapproved_paths()):
            asks[Gate.SCOPE] = f"Beyond its `touches` it changes {listing(paths, 20)}"
        if Gate.LAND in gates:
            asks[Gate.LAND] = f"It has passed its checks, and is ready to land on {self._branch}"
        if not asks:
            return True

        def ask(tx: Tx) -> bool:
            questions = (
                Question(self._duty.run, feature.id, "", gate, f"{self._row.head} {why}", why)
                for gate, why in asks.items()
            )
            pending = list(filter(None, (approvals.ask(tx, question, self._settings.expire) for question in questions)))
            if pending:
                reason = f"{approvals.asking(pending)} See `cohorte fleet diff {feature.id}`."
                self._record_step_back(tx, "It needs approval", Hold.APPROVAL, reason)
            return not pending

        return await self._duty.write(ask)

    async def _unapproved_paths(self) -> list[str]:
        """From the diff, since a fixer, an earlier run or a person may have brought them."""
        assert self._row.base and self._row.head
        merged = self._duty.world.read(lambda tx: attempts.succeeded(tx, self._duty.run, self._feature.id))
        approved = {path for each in merged if each.task for path in each.notes.granted}
        reasons = {path: why for each in merged for path, why in each.notes.granted.items()}
        planned = Scope([*self._feature.scope, *self._settings.files.shared])
        changed = (change.path for change in await self._repository.changes(self._row.base, self._row.head))
        beyond = (path for path in changed if path not in approved and not planned.covers(path))
        return [f"{path} ({reasons[path]})" if path in reasons else path for path in beyond]

    async def _land(self) -> bool:
        attempt = self._duty.attempt()
        assert attempt.base and attempt.seed
        if self._duty.stopping:
            return await self._step_back("It was stopped")
        move = RefMove(self._destination, None if attempt.notes.is_new else attempt.notes.tip, attempt.seed)
        record = partial(self._record_landing, commit=attempt.seed)
        result = await self._duty.journal.land(f"land {attempt.id}", move, then=record)
        if isinstance(result, Obstacle):
            await self._duty.keep(attempt.seed)  # the integrator measures the obstacle against it
            return await self._step_back(result.reason.removesuffix("."), Hold.CHECKOUT, in_the_way(result))
        return result or await self._step_back(f"{self._branch} moved meanwhile")

    def _record_landing(self, tx: Tx, commit: str) -> None:
        run, feature = self._attempt.run, self._feature.id
        attempts.move(tx, self._attempt.id, states.PASS_ATTEMPT)
        runs.set_landed(tx, run, feature, self._destination, commit)
        reverted = bool(self._feature.reverts)
        runs.move_feature(tx, run, feature, states.LAND_FEATURE, commit=commit, ref=self._destination, revert=reverted)

    async def _send_back(self, problem: Problem, quote: str = "") -> bool:
        def record(tx: Tx) -> None:
            attempt = attempts.get(tx, self._attempt.id)
            attempts.set_work(
                tx, attempt.id, None, replace(attempt.notes, failure=Failure(problem.summary, problem.output))
            )
            attempts.move(tx, attempt.id, states.FAIL_ATTEMPT, reason=problem.summary)
            consequences.call_fixer(tx, self._duty.plan, attempt.run, self._feature.id, problem, quote)

        await self._duty.write(record)
        return False

    async def _step_back(self, cause: str, hold: Hold | None = None, reason: str = "", quote: str = "") -> bool:
        await self._duty.write(lambda tx: self._record_step_back(tx, cause, hold, reason, quote))
        return False

    def _record_step_back(self, tx: Tx, cause: str, hold: Hold | None, reason: str, quote: str = "") -> None:
        """The feature is not at fault. It keeps its place in the queue, or waits."""
        attempt = attempts.get(tx, self._attempt.id)
        run, feature = attempt.run, attempt.feature
        history = attempts.history(tx, run, feature, attempt.role)
        rounds = 1 + sum(each.state is AttemptState.INTERRUPTED for each in history)
        if rounds % limits.GATE_ROUNDS == 0 and hold in (None, Hold.CHECKOUT):
            hold, reason = Hold.PERSON, f"It went through the gate {rounds} times and could not land. {reason or cause}"
        output = attempt.notes.failure.output if attempt.notes.failure else ""
        failing.attempt_excused(tx, attempt, Failure(cause, output), None, attempt.notes)
        if hold:
            resume = " Then run `cohorte fleet resume`." if hold is Hold.PERSON else ""
            runs.hold_feature(tx, run, feature, hold, reason + resume, quote)
        else:
            runs.move_feature(tx, run, feature, states.REQUEUE_FEATURE)


def in_the_way(obstacle: Obstacle) -> str:
    return f"{obstacle.reason} It then lands by itself."
