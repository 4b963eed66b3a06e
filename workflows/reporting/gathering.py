"""What a report says of the run as a whole."""

import re
import time
from collections.abc import Callable
from typing import Any, cast

from ...actors.evidence import Evidence
from ...domain.run_report import Code, Entry, Figure, Line, Link, Report, Section, prose
from ...domain.text import counted, duration, listing
from ...ports.local.secrets import MASK, masker
from ...storage.database import Database
from ..context import Context
from ..watching.board import board
from ..watching.shapes.board import Board
from ..watching.shapes.common import Need, ViewRequest
from .chapters import Chronicler, cost_of, finding_line, tail
from .course import course_of

_ENDINGS = {
    "running": "It is still running",
    "paused": "It is paused",
    "waiting": "It waits for you",
    "interrupted": "Its supervisor died",
    "stopped": "It was stopped",
}
# A token in an address, such as the feed's or the dashboard's, and a password in one.
_ADDRESS_SECRETS = re.compile(
    r"\b(?:wss?|https?)://[^\s?]{0,300}\?\S{0,300}?token=\S*|(?<=://)[^\s/@:]{0,99}:[^\s/@]{1,300}(?=@)"
)


def gather_report(context: Context, database: Database, run: str) -> Report:
    seen = board(context, ViewRequest(run))
    chapters, proofs = database.read(lambda tx: Chronicler(tx, context.project.jobs, seen).tell())
    needs = Section("Needs you", tuple(map(_need, seen.needs)), "" if seen.needs else "Nothing waits for you.")
    head = (seen.project.name, run, seen.run.state, _outcome(seen), _about(seen), _figures(seen, proofs))
    address = context.project.saved_feed_address()
    mask = masker(address[1:] if address else ())
    report = Report(*head, needs, chapters, course_of(context, database, seen))
    return _throughout(report, lambda text: mask(_ADDRESS_SECRETS.sub(MASK.decode(), text)))


def _outcome(seen: Board) -> str:
    counts = seen.run.features
    rest = [f"{counts[state]} {state}" for state in ("blocked", "cancelled") if counts.get(state)]
    landed = f"{counts.get('landed', 0)} of {counted(len(seen.features), 'feature')} landed"
    return ". ".join(filter(None, (", ".join([landed, *rest]), _ENDINGS.get(seen.run.state)))) + "."


def _about(seen: Board) -> str:
    def clock(seconds: float) -> str:
        return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(seconds))

    run = seen.run
    end = f"ended {clock(run.ended_at)}" if run.ended_at else f"unfinished as of {clock(seen.now)}"
    return f"Started {clock(run.started_at)}, {end}. {run.reason or ''}".rstrip()


def _figures(seen: Board, proofs: list[Evidence]) -> tuple[Figure, ...]:
    run, criteria = seen.run, [each for proof in proofs for each in proof.criteria]
    verified, unpriced = sum(each.is_verified for each in criteria), sum(proof.unpriced for proof in proofs)
    left = ", ".join(f"{count:,} {state}" for state, count in run.tasks.items() if count and state != "merged")
    caps = [f"budget ${each.cap.cost:,.2f}" for each in seen.budgets if not each.feature and each.cap.cost is not None]
    tokens = "tokens unknown" if run.spend.tokens is None else f"{run.spend.tokens:,} tokens"
    silent = [f"{counted(unpriced, 'attempt')} gave no cost"] if unpriced else []
    proven = f"{len(criteria) - verified} unverified" if criteria else "the specs have none"
    return (
        Figure("Tasks merged", f"{run.tasks.get('merged', 0):,} of {sum(run.tasks.values()):,}", left or "none left"),
        Figure("Criteria verified", f"{verified:,} of {len(criteria):,}", proven),
        Figure("Estimated cost", cost_of(run.spend.cost, unpriced), ", ".join([*caps, tokens, *silent])),
        Figure(
            "Time" if run.ended_at else "Time so far",
            duration(max(0, (run.ended_at or seen.now) - run.started_at)),
            f"up to {counted(seen.slots, 'agent')} at once",
        ),
    )


def _need(need: Need) -> Entry:
    work = "/".join(filter(None, (need.feature, need.task)))
    notes: list[Line] = [prose(need.summary)]
    notes += (
        (f"{each.severity} finding: ", *finding_line(each.path, each.line, each.message)) for each in need.findings
    )
    notes += [(f"Changed: {listing(need.files, 10)}",)] if need.files else []
    notes += ((Link(each.label, each.url),) for each in need.actions if each.url)
    commands = tuple((each.label, each.command) for each in need.actions if each.command)
    state = need.kind if need.kind in ("blocked", "interrupted") else "waiting"
    line = (*prose(need.title), *((" ", Code(work)) if work not in need.title else ()))
    return Entry(state, line, tuple(filter(None, notes)), tail(need.output), commands)


def _throughout(value: Any, change: Callable[[str], str]) -> Any:
    """Before any text is escaped, which would hide a secret from the mask."""
    if isinstance(value, str):
        return change(value)
    if not isinstance(value, tuple):
        return value
    whole = cast(tuple[Any, ...], value)
    return getattr(whole, "_make", tuple)(_throughout(each, change) for each in whole)
