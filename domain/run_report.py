"""A run's report, in no format yet. Every string in it is plain text, which a format must keep as such."""

import re
from typing import Literal, NamedTuple

Tone = Literal["good", "bad", "warn", "live", "quiet"]

_TONES: dict[Tone, tuple[str, ...]] = {
    "good": ("done", "landed", "merged", "succeeded", "verified", "passed", "approved", "fixed"),
    "bad": ("blocked", "failed", "changes", "critical", "high"),
    "warn": ("waiting", "paused", "stopped", "interrupted", "unverified", "flaky", "parked", "medium", "drift"),
    "live": ("running", "reviewing", "fixing", "queued", "landing", "delivering", "working", "verifying", "ready"),
}
_TONE_OF: dict[str, Tone] = {word: tone for tone, words in _TONES.items() for word in words}
# So that colour never stands alone.
SIGNS: dict[Tone, str] = {"good": "✓", "bad": "✗", "warn": "!", "live": "●", "quiet": "○"}


class Code(NamedTuple):
    text: str


class Link(NamedTuple):
    text: str
    url: str

    @property
    def can_be_followed(self) -> bool:
        return bool(re.fullmatch(r"https?://[\w.:\[\]-]+/[\w./%~+-]*", self.url, re.ASCII))


Line = tuple[str | Code | Link, ...]


class Entry(NamedTuple):
    state: str  # a word or two
    line: Line
    notes: tuple[Line, ...] = ()
    output: str = ""
    commands: tuple[tuple[str, str], ...] = ()  # what each does, and its text


class Section(NamedTuple):
    title: str
    entries: tuple[Entry, ...]
    remark: str = ""  # it stands under the entries, or in their place
    is_folded: bool = False
    is_evidence: bool = True  # or else it only says how the work went


class Chapter(NamedTuple):
    """One feature."""

    id: str
    title: str
    state: str
    result: Line
    proven: str
    cost: str
    lead: tuple[Line, ...]
    sections: tuple[Section, ...]


class Bar(NamedTuple):
    start: float  # in seconds since the run began, as are all times here
    end: float
    kind: Literal["agent", "check", "queue", "failed"]
    label: str


class Moment(NamedTuple):
    time: float
    kind: Literal["crash", "adoption", "landing"]
    text: str
    lane: str = ""


class Course(NamedTuple):
    seconds: float
    lanes: tuple[tuple[str, tuple[Bar, ...]], ...]
    moments: tuple[Moment, ...]
    remark: str = ""


class Figure(NamedTuple):
    name: str
    value: str
    note: str


class Report(NamedTuple):
    project: str
    run: str
    state: str
    outcome: str
    about: str
    figures: tuple[Figure, ...]
    needs: Section
    chapters: tuple[Chapter, ...]
    course: Course
    left_out: str = ""  # of one that is abridged


def tone_of(state: str) -> Tone:
    return _TONE_OF.get(state, "quiet")


def prose(text: str) -> Line:
    """For cohorte's own sentences, which put names and commands in backticks."""
    parts = re.split(r"(?<!`)`([^`\n]++)`(?!`)", text)
    return tuple(Code(part) if index % 2 else part for index, part in enumerate(parts) if part)
