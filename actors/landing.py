"""A batch's way through the gate: make the commits that would land, check the last, and move the destination to it."""

from functools import partial

from ..domain import batching, states
from ..domain.refs import short_ref
from ..domain.staffing import LAST
from ..domain.states import Gate, Hold, Role
from ..domain.text import listing
from ..domain.work import Failure, Notes, Problem
from ..ports.repository import Obstacle
from ..storage import attempts, reviews, runs
from ..storage.attempts import Attempt
from ..storage.database import Tx
from . import consequences, grounding
from .batch import Batch
from .candidate import Proposal, Setback
from .checking import Red, first_red_check
from .duty import give_up_attempt, install_it
from .joining import Unstackable, stack
from .journal import RefMove
from .rebuilding import rebuild
from .world import World

_NEWER_BASE = "A check was red, and the remote has a newer base"


async def give_up_landing(world: World, attempt_id: int, reason: str) -> None:
    """In a batch nothing says whose fault it is, so each is tried alone."""
    batch = await Batch.take(world, attempt_id)
    if await _has_landed(batch):
        return
    if not batch.attempt().notes.riders:
        await give_up_attempt(world, attempt_id, reason)
    else:
        await batch.abort()
        alone = {each.id: Setback(reason.removesuffix("."), room=1) for each in batch.members()}
        await batch.write(partial(batch.disband, setbacks=alone))


async def _has_landed(batch: Batch) -> bool:
    attempt = batch.attempt()
    if landed := await batch.journal.moved_to(f"land {attempt.notes.leader or attempt.id}"):
        await batch.conclude()
    return bool(landed)


class Landing:
    def __init__(self, batch: Batch) -> None:
        self._batch, self._repository, self._settings = batch, batch.world.repository, batch.plan.settings
        self._attempt = batch.attempt()
        self._leader = batch.candidate(self._attempt.feature)
        self._destination, self._branch = self._leader.destination, self._leader.branch

    async def run(self) -> None:
        """Each step returns False once it has ended the attempts."""
        if not self._attempt.active or await _has_landed(self._batch):
            return
        for step in (self._assemble, self._passes_checks, self._is_reviewed, self._is_wanted, self._land):
            if not await step():
                return

    async def _assemble(self) -> bool:
        """No feature joins after a restart: a check of the batch as it stands may be running."""
        batch = self._batch
        if self._attempt.notes.leader:
            return await self._step_back(Setback("The first feature of its batch was blocked"))
        if self._attempt.notes.riders:
            if await batch.journal.was_launched(self._attempt.job) or await self._repository.resolve(self._tip()):
                return await self._rebuild()
            return await self._step_back(Setback("Git pruned the commits of its batch"))
        if await batch.has_starting_point():
            return await self._rebuild()
        if not await self._propose():
            return False
        passed_over: set[str] = set()
        while await self._rebuild():
            if not await batch.admit_next(passed_over):
                return True
        return False

    def _tip(self) -> str:
        seed = self._batch.members()[-1].seed
        assert seed
        return seed

    async def _propose(self) -> bool:
        if edited := await self._leader.edited():
            return await self._step_back(edited)
        existing = await self._repository.resolve(self._destination)
        tip = existing or await self._repository.resolve(self._settings.base)
        feature = self._leader.feature
        if feature.is_followed and (merged := await self._leader.with_others_commits()):
            return await self._take_in(*merged)
        if tip is None:
            gone = f"The base branch {short_ref(self._settings.base)} is gone"
            return await self._step_back(Setback(gone, Hold.PERSON, f"{gone}. Bring it back."))
        try:  # on top of what it requires, so that the landing, and a revert of it, hold only its own work
            if feature.is_followed:
                onto = await grounding.ground(self._batch.world, self._batch.run, feature) or tip
            else:
                onto = await stack(self._repository, self._settings, feature, tip)
        except Unstackable as conflict:
            advice = f"{conflict} Merge that branch."
            return await self._step_back(Setback("What it requires conflicts", Hold.PERSON, advice))
        proposal = await self._leader.propose(onto)
        if isinstance(proposal, Problem):
            return await self._send_back(proposal)
        is_new = existing is None and self._destination != self._settings.base
        notes = proposal.with_marks(Notes(stale=proposal.stale, tip=tip, is_new=is_new))
        await self._batch.write(lambda tx: attempts.set_start(tx, self._attempt.id, onto, proposal.commit, notes))
        return True

    async def _take_in(self, head: str, conflicts: tuple[str, ...]) -> bool:
        def record(tx: Tx) -> None:
            runs.set_head(tx, self._batch.run, self._attempt.feature, head)
            if conflicts:
                summary = f"It conflicts with commits on {self._branch} in {listing(conflicts)}"
                problem = Problem(summary, conflicts=conflicts)
                self._leader.record_fault(tx, attempts.get(tx, self._attempt.id), problem, "")
            else:
                self._batch.disband(tx, {self._attempt.id: Setback(f"{self._branch} has commits to take in")})

        await self._batch.write(record)
        return False

    async def _rebuild(self) -> bool:
        """The shared files of the last member."""
        batch = self._batch
        while (last := batch.members()[-1]).notes.stale:
            assert last.base and last.seed
            entry, *rest = last.notes.stale
            result = await rebuild(batch, last.seed, entry)
            if not isinstance(result, Failure):
                made = Proposal(result, ()) if rest else await batch.candidate(last.feature).landing(last.base, result)
                await batch.write(partial(self._record_rebuilt, member=last, made=made))
            elif result.lost:
                return await self._break_off(result.summary)
            elif last.notes.leader:
                await batch.write(partial(batch.drop_last, setback=Setback(result.summary, room=1)))
            else:
                return await self._send_back(Problem(result.summary, result.output, last.base), result.quote)
        return True

    def _record_rebuilt(self, tx: Tx, member: Attempt, made: Proposal) -> None:
        assert member.base
        attempts.set_start(tx, member.id, member.base, made.commit, made.with_marks(member.notes.rebuilt()))
        attempts.next_step(tx, self._attempt.id)

    async def _passes_checks(self) -> bool:
        size = len(self._batch.members())
        match await first_red_check(self._batch, self._tip()):
            case None:
                return True
            case Red(failure=Failure(lost=True) as failure):
                return await self._break_off(failure.summary)
            case Red(failure, check, lacks_a_tool=True) if size == 1 or not self._settings.checks[check].paths:
                advice = f"{failure.summary} ({failure.quote}). {install_it(self._settings)}."
                return await self._step_back(Setback(failure.summary, Hold.PERSON, advice))
            case Red(failure) if size > 1:
                cause = f"{failure.summary}, in a batch of {size}"
                return await self._step_back(Setback(cause, room=batching.room_after_red(size)))
            case Red(failure, check, on_the_base):
                batch = self._batch
                problem = Problem(failure.summary, failure.output, batch.attempt().base)
                if not on_the_base and await self._has_a_newer_base():
                    return await self._step_back(Setback(_NEWER_BASE, room=batching.FULL_ROOM))
                if not on_the_base:
                    return await self._send_back(problem, failure.quote)
                await batch.write(lambda tx: runs.set_problem(tx, batch.run, self._attempt.feature, problem))
                reason = (
                    f"{failure.summary}, and `{check}` is red on {self._what_to_mend()}; or call a fixer anyway with "
                    "`cohorte fleet resume --fix`."
                )
                cause = f"`{check}` is red on the base"
                return await self._step_back(Setback(cause, Hold.BASE, reason, failure.quote, batching.FULL_ROOM))

    async def _has_a_newer_base(self) -> bool:
        """The fault may have been mended on the remote. Never twice in a row, or a busy base would keep fixers away."""
        world, run, feature, onto = self._batch.world, self._batch.run, self._leader.feature, self._batch.attempt().base
        if not (feature.is_followed and onto):
            return False
        earlier = world.read(lambda tx: attempts.history(tx, run, feature.id, Role.GATE))[-2:-1]
        if any(each.notes.failure and each.notes.failure.summary == _NEWER_BASE for each in earlier):
            return False
        await grounding.fetch_base_again(world, feature)
        return await grounding.is_behind(world, run, feature, onto)

    def _what_to_mend(self) -> str:
        if required := [short_ref(ref) for ref in self._leader.feature.stacked_on]:
            together = f"{short_ref(self._settings.base)} with {listing(required)}"
            return f"{together} too. Mend that, and run `cohorte fleet resume`"
        base = f"the remote's {self._leader.meets}" if self._leader.feature.is_followed else self._branch
        return f"{base} alone too. Mend {base}, and it lands by itself"

    async def _is_reviewed(self) -> bool:
        """A feature that is checked first goes from here to its reviewers, and comes back."""
        run, feature = self._batch.run, self._leader.feature
        if not (feature.standard and feature.standard.reviewed):
            return True
        due = self._batch.world.read(lambda tx: reviews.next_due(tx, run, feature.id))
        if not due or due.reviewer == LAST:  # that one leaves no verdict here, and only its approval queues a feature
            return True

        def record(tx: Tx) -> None:
            attempts.move(tx, self._attempt.id, states.PASS_ATTEMPT)
            runs.move_feature(tx, run, feature.id, states.REVIEW_FEATURE)

        await self._batch.write(record)
        return False

    async def _is_wanted(self) -> bool:
        """Whether each member is as its spec says, and approved."""
        members = {each.id: self._batch.candidate(each.feature) for each in self._batch.members() if each.active}
        edited: dict[int, Setback] = {}
        asks: dict[int, dict[Gate, str]] = {}
        for number, member in members.items():
            if setback := await member.edited():
                edited[number] = setback
            elif questions := await member.questions():
                asks[number] = questions

        def record(tx: Tx) -> bool:
            waits = {n: members[n].ask(tx, questions) for n, questions in asks.items() if attempts.get(tx, n).active}
            if held := edited | {number: setback for number, setback in waits.items() if setback}:
                self._batch.disband(tx, held)
            return not held

        return not (edited or asks) or await self._batch.write(record)

    async def _land(self) -> bool:
        batch, leader = self._batch, self._batch.attempt()
        owes_marks = bool(await batch.owed_marks())
        if batch.stopping:
            return await self._break_off("It was stopped")
        move = RefMove(self._destination, None if leader.notes.is_new else leader.notes.tip, self._tip())
        result = await batch.journal.land(f"land {leader.id}", move, then=None if owes_marks else batch.record_landing)
        if isinstance(result, Obstacle):
            return await self._wait_for(result)
        if result and owes_marks:
            await batch.conclude()
        return result or await self._step_back(Setback(f"{self._branch} moved meanwhile"))

    async def _wait_for(self, obstacle: Obstacle) -> bool:
        """Only the members that it hinders wait; all of them, if git does not tell which."""
        if hindered := await self._batch.hindered_by_marks():  # they go through again, without them
            return await self._disband({each.id: Setback("Its plan file was changed meanwhile") for each in hindered})
        members, held = self._batch.members(), dict[int, Obstacle]()
        for each in members if len(members) > 1 else ():
            if own := await self._repository.obstacle(self._destination, *own_change(each)):
                held[each.id] = own
        held = held or {each.id: obstacle for each in members}
        for each in members:
            if each.id in held and each.seed:  # the integrator measures the obstacle against it
                await self._batch.journal.keep(consequences.kept_ref_of(each), each.seed)
        waits = {n: Setback(own.reason.removesuffix("."), Hold.CHECKOUT, in_the_way(own)) for n, own in held.items()}
        return await self._disband(waits)

    async def _send_back(self, problem: Problem, quote: str = "") -> bool:
        """Only a feature that is alone."""
        await self._batch.write(
            lambda tx: self._leader.record_fault(tx, attempts.get(tx, self._attempt.id), problem, quote)
        )
        return False

    async def _break_off(self, cause: str) -> bool:
        return await self._disband(
            {each.id: Setback(cause) for each in self._batch.withdrawn() or self._batch.members()}
        )

    async def _step_back(self, setback: Setback) -> bool:
        return await self._disband({each.id: setback for each in self._batch.members()})

    async def _disband(self, setbacks: dict[int, Setback]) -> bool:
        await self._batch.write(partial(self._batch.disband, setbacks=setbacks))
        return False


def own_change(attempt: Attempt) -> tuple[str | None, str]:
    """The commits between which one member changes the destination."""
    assert attempt.seed
    return attempt.base if attempt.notes.leader else attempt.notes.tip, attempt.seed


def in_the_way(obstacle: Obstacle) -> str:
    return f"{obstacle.reason} It then lands by itself."
