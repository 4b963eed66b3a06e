"""A rig is one agent's real binary with a scripted model behind it. Every rig runs the same scripts.

A script is a function from a `Turn` to one of the moves below. It runs on a server's thread, and may block.
"""

import contextlib
import threading
from dataclasses import dataclass
from importlib import import_module

API_KEY = "made-up-key-0123456789"
# What the model says that each reply used.
TOKENS_IN, TOKENS_OUT = 100, 10


@dataclass
class Turn:
    text: str  # the whole conversation as it was sent: prompts, steering, calls and their results
    step: int  # how many tool results it holds, those of a resumed session too
    is_review: bool  # a structured answer is owed
    cwd: str  # the worktree that the client is in now
    model: str | None = None


@dataclass
class Say:
    text: str = "Done."


@dataclass
class Write:
    """With the client's own file tool."""

    path: str  # from the worktree
    content: str = "x\n"


@dataclass
class Shell:
    command: str


@dataclass
class Answer:
    """Structured output, in whichever way the driver asks for it."""

    value: dict


@dataclass
class Report:
    """Ends the turn with these keys of a worker's report, in whichever way the driver asks for them."""

    keys: dict


@dataclass
class Refuse:
    """As the provider does: "login" (401), "limit" (with a reset time, if it has one), "overload", "error"."""

    cause: str
    resets_at: int | None = None


@dataclass
class Hang:
    """The stream begins, and never goes on."""


class Rig:
    """A context manager. Until it is left, `[agents.NAME]` can be `table`, with `env` in the environment."""

    table: dict
    env: dict
    counts_tokens = True  # every reply's tokens are told, even if the client is then killed
    knows_reset_time = True

    def __init__(self, site, script):
        self.site, self._script = site, script
        self.turns = []
        self.closed = threading.Event()  # what a hung stream waits for

    def play(self, turn):
        self.turns.append(turn)
        return self._script(turn)

    def is_client(self, process):
        """Whether this psutil process, a descendant of the runner, is the agent's own binary."""
        raise NotImplementedError

    def has_saved(self, word):
        """Whether the client's own record of its session holds this word yet."""
        files = (path for path in (self.site.folder / "home").rglob("*") if path.is_file())
        with contextlib.suppress(FileNotFoundError):
            return any(word.encode() in path.read_bytes() for path in files)


def rig_of(driver):
    return import_module(f".{driver}", __package__).RIG
