"""The rules of a claim: who is asking, which task is theirs, and what may be taken."""

import contextlib
import os
import threading
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

from ...domain import limits, states
from ...domain.claims import Claim, shared_entry
from ...domain.documentation import DOCS_TASK
from ...domain.errors import CohorteError, NotFound, Refusal, UsageError
from ...domain.outline import Status
from ...domain.plan import TaskKey
from ...domain.scope import spoken
from ...domain.states import RunState, TaskState
from ...domain.text import listing, one_line, seconds_in
from ...storage import claims, handwork, rows, runs
from ...storage.database import Tx
from ...storage.handwork import Handwork
from ...supervisor.link import connect
from ..context import Context, option
from .board import Board, Card, no_plan
from .desk import AGENT, Desk, name_of
from .standing import Standing

CLAIM = "COHORTE_CLAIM"  # FEATURE/TASK@FENCE
DEFAULT_TERM = 3600.0


@dataclass(frozen=True)
class PlanRequest:
    feature: str | None = option(None, "only this feature, or plan file", metavar="FEATURE")


@dataclass(frozen=True)
class AgentRequest(PlanRequest):
    agent: str | None = option(None, f"who you are; by default {AGENT}, or your user name", metavar="NAME")


@dataclass(frozen=True)
class TaskRequest(AgentRequest):
    task: str | None = option(
        None, "FEATURE/TASK, or an id; by default your current task", metavar="TASK", positional=True
    )


@dataclass(frozen=True)
class HolderRequest(TaskRequest):
    fence: int | None = option(None, "your claim's fence; refused if it is no longer current", metavar="N")


class Hand(NamedTuple):
    """Who asks, and about which task."""

    board: Board
    card: Card
    name: str
    is_named: bool = True
    fence: int | None = None

    @property
    def desk(self) -> Desk:
        return self.board.desk

    def standing(self, tx: Tx) -> Standing:
        return Standing(self.board, tx)


def hand_for(context: Context, request: TaskRequest, changes: bool = True) -> Hand:
    name, fence = name_of(request.agent), getattr(request, "fence", None)
    board = Board(Desk(context, changes), request.feature)
    exported, _, its_fence = os.environ.get(CLAIM, "").rpartition("@")
    if request.task is not None:
        card = board.card(request.task)
    else:
        card = board.desk.database.read(lambda tx: _current(Standing(board, tx), name, exported))
    board.desk.plan = card.plan.path
    if fence is None and exported == str(card.key) and its_fence.isdecimal():
        fence = int(its_fence[:18])
    return Hand(board, card, name, bool(request.agent or os.environ.get(AGENT, "").strip()), fence)


def _current(standing: Standing, name: str, exported: str) -> Card:
    board, root = standing.board, standing.board.desk.project.root
    if board.desk.begun_here:
        return board.card(str(board.desk.begun_here.key))
    cards = {card.key: card for card in board.chosen} if board.named else board.cards
    own = [cards[key] for key, claim in standing.claims.items() if claim.owner == name and key in cards]
    if exported and ((card := board.card(exported)) in own or not own or standing.status(card) is not Status.DONE):
        return card
    started = [card for card in cards.values() if standing.status(card) is Status.IN_PROGRESS]
    started = [card for card in started if card in own or card.key not in standing.claims]
    for found in ([card for card in own if card in started], own, started):
        if len(found) == 1:
            return found[0]
        if found:
            problem = f"You have several tasks in hand: {listing([str(card.key) for card in found])}."
            raise Refusal(problem, "Name one.", code="AMBIGUOUS_TASK", details={"tasks": [str(c.key) for c in found]})
    past = [each for each in standing.records.values() if (each.owner, each.place) == (name, root)]
    if past := [each for each in past if each.key in cards and each.status != Status.PENDING]:
        return cards[max(past, key=lambda each: each.moved_at).key]
    if not board.plans and not board.unreadable:
        raise no_plan()
    raise NotFound(f"{name} has no current task.", "Name one, or take one with `cohorte task claim-next`.")


def seconds_of(given: str | None, flag: str = "--ttl") -> float | None:
    try:
        seconds = None if given is None else seconds_in(given if given.strip()[-1:].isalpha() else f"{given.strip()}m")
    except ValueError as error:
        raise UsageError(f"{flag} {error}.", "A bare number is minutes.") from None
    if seconds and seconds > limits.CLAIM_SECONDS:
        raise UsageError(f"{flag} is over the limit of {limits.CLAIM_SECONDS // 86400} days.", "Give a shorter time.")
    return seconds


def check_fence(hand: Hand, current: int | None) -> None:
    if hand.fence is not None and hand.fence != current:
        raise Refusal(
            f"Fence {hand.fence} of {hand.card.key} is stale: that claim has ended, or was taken over.",
            f"See `cohorte task state`. If the task is free, claim it again, and unset {CLAIM}.",
            code="STALE_FENCE",
            details={"task": str(hand.card.key), "fence": hand.fence},
        )


def own_claim(standing: Standing, hand: Hand) -> Claim | None:
    """None if no one holds the task. Someone who gives no name is known by the fence, or by the task's worktree."""
    claim, here = standing.claims.get(hand.card.key), hand.desk.begun_here
    check_fence(hand, claim and claim.fence)
    is_known = not hand.is_named and (hand.fence is not None or bool(here and here.key == hand.card.key))
    if claim and claim.owner != hand.name and not is_known:
        raise _held(standing, hand.card, claim)
    return claim


def why_held(card: Card, claim: Claim) -> str:
    if claim.key == card.key:
        return f"{claim.owner} holds it"
    entry = one_line(spoken(shared_entry(claim.reservation, card.reservation) or ""))
    return f"{claim.owner} holds {claim.key}, which overlaps it in {entry}"


def _held(standing: Standing, card: Card, claim: Claim) -> Refusal:
    advice = "Take another with `cohorte task claim-next`, or take it over with `cohorte task claim TASK --force`."
    if claim.key == card.key:
        advice += " If you are that agent, pass its name with --agent."
    details = {"task": str(claim.key), "owner": claim.owner, "expired": not claim.is_live(standing.tx.now)}
    return Refusal(f"{card.key} is not free: {why_held(card, claim)}.", advice, code="CLAIM_HELD", details=details)


def seize(standing: Standing, hand: Hand, term: float | None, force: bool = False, ticked: bool = False) -> Claim:
    """The asker's claim, renewed or new. `ticked` allows a task that only its plan file calls done."""
    tx, card, desk = standing.tx, hand.card, hand.desk
    claim = standing.claims.get(card.key)
    # With another fence it is the claim of someone else who has this name.
    if claim and claim.owner == hand.name and hand.fence in (None, claim.fence):
        return claim if claim.is_kept else claims.renew(tx, claim, term or claim.term)
    _refuse_unless_open(standing, card, force, ticked)
    others = standing.claims_in_the_way(card)
    if not force and (live := [each for each in others if each.is_live(tx.now)]):
        raise _held(standing, card, live[0])
    for other in others:
        if not other.is_live(tx.now):
            claims.end(tx, other, "claim.expired", by=hand.name)
            desk.warnings.append(f"The claim of {other.owner} on {other.key} had expired, and is now ended.")
        elif other.key == card.key:
            claims.end(tx, other, "claim.forced", by=hand.name)
            desk.warnings.append(f"FORCED: {card.key} was taken from {other.owner}, whose fence is now stale.")
        else:
            claims.announce_overlap(tx, card.key, other, hand.name)
            desk.warnings.append(f"FORCED: {why_held(card, other)}. You both hold those paths now.")
    term = term or desk.workflow_of(card.plan.path).agents.ttl or DEFAULT_TERM
    claim, old = claims.take(tx, card.key, hand.name, term, card.reservation), standing.records.get(card.key)
    status = Status.PENDING if ticked else standing.status(card)
    record = Handwork(card.key, status, hand.name, claim.fence, desk.project.root, desk.home, card.plan.label)
    is_there = old and (old.status != Status.PENDING or old.place == desk.project.root)
    if old and old.branch and is_there and not old.work:  # its work goes on where it is
        record = record._replace(place=old.place, home=old.home, branch=old.branch, trunk=old.trunk, base=old.base)
    handwork.put(tx, record._replace(marked=not record.branch and (ticked or status is card.item.status)))
    if not record.branch and (
        away := [str(each.key) for each in standing.required(card) if standing.is_on_a_branch(each)]
    ):
        desk.warnings.append(f"The work of {listing(away)} has not landed. `cohorte fleet begin` starts from it.")
    return claim


def refuse_unless_free(standing: Standing, card: Card) -> None:
    """For work that is not taken by a claim, so whose it is makes no difference."""
    _refuse_unless_open(standing, card, force=False, ticked=False)
    if held := next((each for each in standing.claims_in_the_way(card) if each.is_live(standing.tx.now)), None):
        advice = f"Wait for that claim to end, or end it with `cohorte task release {held.key}`."
        raise Refusal(f"{card.key} is not free: {why_held(card, held)}.", advice, code="CLAIM_HELD")


def _refuse_unless_open(standing: Standing, card: Card, force: bool, ticked: bool) -> None:
    record = standing.records.get(card.key)
    awaits_merge = record and record.branch and not record.work and standing.in_run(card) is not TaskState.MERGED
    if standing.status(card) is Status.DONE and not ticked and (not awaits_merge or standing.has_landed(card.key)):
        raise Refusal(f"{card.key} is done already.", "`cohorte task ready` lists what is not.", code="TASK_FINISHED")
    if why := standing.fleet_in_the_way(card):
        advice = "Take another with `cohorte task claim-next`, or tell its agent something with `cohorte fleet steer`."
        raise Refusal(f"{card.key} is not free: {why}.", advice, code="CLAIM_HELD", retryable=True)
    if card.item.status is Status.SHELVED:
        advice = f"Reopen it in {card.plan.label}."
        raise Refusal(f"{card.key} is cancelled, deferred or held.", advice, code="TASK_NOT_READY")
    if unmet := standing.unmet(card):
        if not force:
            advice = "Finish that first, or claim this task with --force."
            raise Refusal(f"{card.key} requires {listing(unmet)}.", advice, code="TASK_NOT_READY")
        standing.board.desk.warnings.append(f"FORCED: {card.key} requires {listing(unmet)}.")


def record_of(tx: Tx, key: TaskKey) -> Handwork:
    """Every claimed task has one."""
    record = handwork.find(tx, key)
    assert record
    return record


def let_go(tx: Tx, claim: Claim, event: str = "claim.released", **data: str) -> None:
    claims.end(tx, claim, event, None, **data)
    # Whoever did this must not be told next that the run waits, before its fleet has looked.
    if (
        (claim.is_kept or claim.key.task == DOCS_TASK)
        and (run := rows.live_fleet_run(tx))
        and run.state is RunState.WAITING
    ):
        runs.move_run(tx, run.id, states.RESUME_RUN)


def wake_the_fleet(desk: Desk) -> None:
    if desk.project.supervisor_pid() and (link := connect(desk.project, 2)):
        link.close()


@contextlib.contextmanager
def kept_alive(desk: Desk, claim: Claim) -> Generator[None]:
    """A claim does not expire while its owner's command runs."""
    over = threading.Event()

    def beat() -> None:
        with contextlib.suppress(CohorteError), contextlib.closing(desk.project.open_database()) as database:
            while not over.wait(max(0.1, min(claim.term / 3, 60))):
                database.write(renew)

    def renew(tx: Tx) -> None:
        if (now := claims.find(tx, claim.key)) and now.fence == claim.fence:
            claims.renew(tx, now, now.term)

    (thread := threading.Thread(target=beat, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()
