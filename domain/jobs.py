"""What actors hand to an executor, and what comes back. Commits and text only: no path and no pid."""

from collections.abc import Mapping
from dataclasses import field
from enum import StrEnum
from typing import NamedTuple

from .agents import Agent
from .plan import Step, Workshop
from .prompts import Layer
from .records import frozen
from .scope import Bounds
from .spending import Spend, Usage
from .standing import Standing
from .text import duration, one_line
from .work import Snapshot


class JobId(NamedTuple):
    """The steps of one attempt run one after another, in the same worktree."""

    run: str
    attempt: int
    step: int

    def __str__(self) -> str:
        return f"{self.run}/{self.attempt}/{self.step}"


class Access(StrEnum):
    EDIT = "edit"
    READ = "read"
    CHECK = "check"  # what it leaves behind is thrown away


class Setup(StrEnum):
    REQUIRED = "required"
    TRY = "try"  # the job runs even if setup fails
    SKIP = "skip"


@frozen
class Briefing:
    agent: Agent
    prompt: str
    stall: float
    bounds: Bounds = field(default_factory=lambda: Bounds(()))
    output: str | None = None  # the type of report that it owes
    allowance: Spend = field(default_factory=Spend)  # a time in it is shorter than the job's `wall`
    session: str | None = None  # to resume
    may_ask: bool = False  # whether it may break off to ask a person
    permitted: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    layers: tuple[Layer, ...] = ()  # of the prompt


@frozen
class Job:
    id: JobId
    commit: str
    access: Access
    program: Briefing | Step
    wall: float
    labels: Mapping[str, str]  # each becomes a COHORTE_* variable
    workshop: Workshop = field(default_factory=Workshop)
    setup: Setup = Setup.REQUIRED
    for_gate: bool = False  # in a worktree that no agent has used, so that their ignored files cannot prop it up


class Presence(StrEnum):
    ABSENT = "absent"  # never started
    RUNNING = "running"
    ENDED = "ended"


class Ending(StrEnum):
    EXITED = "exited"
    REPORTED = "reported"  # gave its final report, then fell silent without exiting
    STOPPED = "stopped"
    STALLED = "stalled"
    TIMED_OUT = "timed_out"
    UNSTARTABLE = "unstartable"
    UNPREPARED = "unprepared"  # setup failed, and it never started
    UNSAVED = "unsaved"  # git could not take what it left
    LOST = "lost"  # its runner died and left no record
    NO_ROOM = "no_room"  # it failed while the disk was nearly full


@frozen
class Progress:
    """Something that a job did, with none of its content."""

    kind: str
    data: Mapping[str, object] = field(default_factory=dict[str, object])


@frozen
class Outcome:
    ending: Ending
    exit_code: int | None = None  # negative: the signal that killed it
    seconds: float = 0
    output: str = ""  # the end of it
    report: str | None = None
    snapshot: Snapshot | None = None
    rewrote: tuple[str, ...] = ()  # tracked files that a check changed; those changes are thrown away
    masked: tuple[str, ...] = ()  # files of its work in which a secret was replaced
    standing: Standing = field(default_factory=Standing)
    usage: Usage | None = None  # what a command agent reported; a driver tells its own as it goes
    log: str = ""  # of a V3 check that said more than `output` holds: a longer end of it

    @property
    def succeeded(self) -> bool:
        return self.ending is Ending.REPORTED or (self.ending is Ending.EXITED and self.exit_code == 0)

    @property
    def own_exit_code(self) -> int | None:
        """None unless it ended by itself."""
        return self.exit_code if self.ending is Ending.EXITED else None

    @property
    def cut_short(self) -> bool:
        return self.ending in (Ending.STOPPED, Ending.LOST, Ending.NO_ROOM)

    @property
    def last_words(self) -> str:
        return one_line(self.output.strip().rpartition("\n")[2][-1000:], 200)

    def describe(self, who: str) -> str:
        code = self.exit_code or 0
        exited = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        how = {
            Ending.EXITED: exited,
            Ending.REPORTED: "reported and did not exit",
            Ending.STOPPED: "was stopped",
            Ending.STALLED: "was stopped for giving no output and changing no file (`stall`)",
            Ending.TIMED_OUT: f"was stopped after {duration(self.seconds)} (`wall`, or its `timeout`)",
            Ending.UNSTARTABLE: "could not be started",
            Ending.UNPREPARED: "did not start, because setup failed, or a secret or a sandbox is missing",
            Ending.UNSAVED: "left files that git could not save",
            Ending.LOST: "lost its runner or its worktree",
            Ending.NO_ROOM: "failed while the disk was nearly full",
        }
        return f"{who} {how[self.ending]}"
