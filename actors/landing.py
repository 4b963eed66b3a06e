"""One feature's way through the gate: make the commit that would land, check it, and move the destination to it."""

from functools import partial

from ..domain import commits, limits, refs, states
from ..domain.jobs import Access
from ..domain.plan import Argv
from ..domain.states import AttemptState
from ..domain.text import listing
from ..domain.work import Failure, Notes, Problem
from ..ports.repository import Obstacle
from ..storage import attempts, runs
from ..storage.database import Tx
from . import consequences
from .duty import Duty, lacks_a_tool
from .joining import join
from .journal import RefMove


class Landing:
    def __init__(self, duty: Duty) -> None:
        self._duty, self._repository = duty, duty.world.repository
        self._attempt = duty.attempt()
        self._feature = duty.plan.features[self._attempt.feature]
        assert self._feature.destination
        self._destination, self._base = self._feature.destination, duty.plan.settings.base

    async def run(self) -> None:
        key = f"land {self._attempt.id}"
        if not self._attempt.active:
            return
        if landed := await self._duty.journal.moved_to(key):
            await self._duty.write(partial(self._record_landing, commit=landed))
            return
        if not await self._duty.has_starting_point() and not await self._propose():
            return
        attempt = self._duty.attempt()
        assert attempt.base and attempt.seed
        tree = await self._repository.tree_of(attempt.seed)
        for name, command in self._duty.plan.settings.checks.items():
            if not await self._passes(name, command, tree):
                return
        if self._duty.stopping:
            await self._step_back("The run was stopped")
            return
        is_new = self._destination != self._base and await self._repository.resolve(self._destination) is None
        move = RefMove(self._destination, None if is_new else attempt.base, attempt.seed)
        result = await self._duty.journal.land(key, move, then=partial(self._record_landing, commit=attempt.seed))
        if isinstance(result, Obstacle):
            await self._duty.keep(attempt.seed)  # the integrator measures the obstacle against it
            await self._step_back("Something is in the way", wait=result.reason)
        elif not result:
            await self._step_back(f"{refs.short_ref(self._destination)} moved meanwhile")

    async def _propose(self) -> bool:
        onto = await self._repository.resolve(self._destination) or await self._repository.resolve(self._base)
        if onto is None:
            gone = f"The base branch {refs.short_ref(self._base)} is gone"
            await self._step_back(gone, wait=f"{gone}. Bring it back.", by_hand=True)
            return False
        feature = self._duty.world.feature(self._attempt.run, self._attempt.feature)
        (tree, conflicts), parents, carried = await join(self._repository, feature, onto)
        if conflicts:
            summary = f"It conflicts with {refs.short_ref(self._destination)} in {listing(conflicts)}"
            await self._duty.write(partial(self._send_back, problem=Problem(summary, onto=onto)))
            return False
        side = feature.head
        if side not in parents:
            side = await self._repository.commit(tree, parents, commits.message(self._feature.title, carried))
        commit = await self._repository.commit(tree, [onto, side], commits.landing_message(self._feature))
        await self._duty.write(lambda tx: attempts.set_start(tx, self._attempt.id, onto, commit, Notes()))
        return True

    async def _passes(self, name: str, command: Argv, tree: str) -> bool:
        attempt = self._duty.attempt()
        assert attempt.seed
        if self._duty.world.read(lambda tx: attempts.has_passed(tx, attempt.run, tree, command)):
            return True
        outcome = await self._duty.perform(attempt.seed, Access.GATE, command, labels={"CHECK": name})
        summary = outcome.describe(f"The check `{name}`")
        if outcome.cut_short:
            await self._step_back(summary)
            return False
        if lacks_a_tool(outcome, command):
            await self._step_back(summary, wait=f"{summary} ({outcome.last_words}). Install it.", by_hand=True)
            return False

        def record(tx: Tx) -> None:
            kind = "check.passed" if outcome.succeeded else "check.failed"
            attempts.announce(tx, attempt, kind, check=name, commit=attempt.seed, seconds=round(outcome.seconds, 3))
            if outcome.succeeded:
                attempts.record_pass(tx, attempt.run, tree, command)
                attempts.next_step(tx, attempt.id)
            else:
                self._send_back(tx, Problem(summary, outcome.output, attempt.base), outcome.last_words)

        await self._duty.write(record)
        return outcome.succeeded

    def _record_landing(self, tx: Tx, commit: str) -> None:
        run, feature = self._attempt.run, self._feature.id
        attempts.move(tx, self._attempt.id, states.PASS_ATTEMPT)
        runs.set_landed(tx, run, feature, self._destination, commit)
        runs.move_feature(tx, run, feature, states.LAND_FEATURE, commit=commit, ref=self._destination)

    def _send_back(self, tx: Tx, problem: Problem, quote: str = "") -> None:
        attempts.move(tx, self._attempt.id, states.FAIL_ATTEMPT, reason=problem.summary)
        consequences.call_fixer(tx, self._duty.plan, self._attempt.run, self._feature.id, problem, quote)

    async def _step_back(self, cause: str, wait: str | None = None, by_hand: bool = False) -> None:
        """The feature is not at fault. It keeps its place in the queue, or waits."""
        attempt = self._duty.attempt()
        rounds = 1 + sum(each.state is AttemptState.INTERRUPTED for each in self._duty.history())
        if rounds % limits.GATE_ROUNDS == 0:
            wait, by_hand = f"It went through the gate {rounds} times and could not land. {wait or cause + '.'}", True

        def record(tx: Tx) -> None:
            consequences.attempt_excused(tx, attempt, Failure(cause, final=by_hand), None, attempt.notes)
            if wait:
                reason = waiting_reason(wait, by_hand)
                runs.move_feature(tx, attempt.run, attempt.feature, states.HOLD_FEATURE, reason)
            else:
                runs.move_feature(tx, attempt.run, attempt.feature, states.REQUEUE_FEATURE)

        await self._duty.write(record)


def waiting_reason(obstacle: str, by_hand: bool = False) -> str:
    return f"{obstacle} {'Then run `cohorte fleet resume`.' if by_hand else 'It then lands by itself.'}"
