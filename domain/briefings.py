"""What an agent is told of the code: the question, and its answer."""

from collections.abc import Mapping
from typing import NamedTuple

from .records import record

# What a layer costs beyond its entries: a heading, a lead, a fence and the counts of what was left out.
FRAME_TOKENS = 90


class Span(NamedTuple):
    """Someone's work, as two commits or trees."""

    whose: str
    old: str
    new: str
    paths: tuple[str, ...]  # paths, or entries of a scope


@record
class Entry:
    """A symbol or a file, and why it is named."""

    name: str  # empty for a file, or its top level
    path: str
    line: int = 0  # of its definition; for a caller, of the call
    signature: str = ""
    of: str = ""  # the symbol that it calls, is called by or tests; or the task that produced it
    how: str = ""  # `added`, `removed`, `signature` or `body`; for a caller at risk, that of what it calls
    detail: str = ""  # a source, a first line of documentation, an earlier signature, or a remark
    is_guess: bool = False

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


@record
class CodeBriefing:
    symbols: tuple[Entry, ...] = ()
    undefined: tuple[Entry, ...] = ()  # declared, and still to be written
    definitions: tuple[Entry, ...] = ()
    callers: tuple[Entry, ...] = ()
    callees: tuple[Entry, ...] = ()
    outline: tuple[Entry, ...] = ()
    matches: tuple[Entry, ...] = ()
    produced: tuple[Entry, ...] = ()
    changed: tuple[Entry, ...] = ()
    at_risk: tuple[Entry, ...] = ()
    tests: tuple[Entry, ...] = ()
    omitted: Mapping[str, int] | None = None  # by the names above
    lack: str = ""  # why the graph gave nothing, or not all


# The sections of each placeholder.
LAYERS = {
    "produced": ("produced",),
    "code": ("symbols", "undefined", "definitions", "callers", "callees", "outline", "matches"),
    "callers": ("changed", "at_risk"),
    "tests": ("tests",),
}


@record
class Orientation:
    """The question. Only the `layers` that are named are worked out."""

    commit: str
    layers: tuple[str, ...]
    tokens: int | None  # None: no limit
    symbols: tuple[str, ...] = ()
    touches: tuple[str, ...] = ()
    words: str = ""
    prerequisites: tuple[Span, ...] = ()
    change: Span | None = None  # that is to be reviewed or mended

    @property
    def paths(self) -> tuple[str, ...]:
        spans = (*self.prerequisites, *([self.change] if self.change else ()))
        return ("**",) if self.symbols else (*self.touches, *(path for span in spans for path in span.paths))

    def empty(self) -> CodeBriefing:
        return CodeBriefing()


_HOW = {"added": "added", "removed": "removed", "signature": "new signature", "body": "changed"}
_WHY_AT_RISK = {"removed": "is gone", "signature": "has a new signature", "body": "has changed"}


def line_of(section: str, entry: Entry) -> str:
    """As a prompt has it. The budget is spent on this very text."""
    who, guess = entry.name or "the top level", " (a guess)" * entry.is_guess
    match section:
        case "undefined":
            return f"{entry.name}: not defined yet"
        case "definitions":
            return "\n".join(f"  | {line}".rstrip() for line in entry.detail.split("\n"))
        case "callers":
            return f"  called by {who}, {entry.place}{guess}{entry.detail}"
        case "callees":
            return f"  calls {entry.name}, {entry.place}{guess}: {entry.signature}"
        case "produced" | "changed":
            was = f"  (was: {entry.detail})" if entry.detail else ""
            whose = f"{entry.of}: " if entry.of else ""
            return f"{whose}{_HOW[entry.how]} {entry.name}, {entry.place}: {entry.signature}{was}"
        case "at_risk":
            return f"{who}, {entry.place}{guess}, calls {entry.of}, which {_WHY_AT_RISK[entry.how]}{entry.detail}"
        case "tests":
            return f"{entry.place}{f' {entry.name}' * bool(entry.name)}{guess}: {entry.detail} {entry.of}"
        case _:
            return f"{entry.name}, {entry.place}: {entry.signature}" + f"  # {entry.detail}" * bool(entry.detail)
