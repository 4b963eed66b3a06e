"""The table of operations. Each is declared once: a function from a typed request to a typed result.

Front ends are views of this table. It imports an operation's module only when that one is called.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

from ..supervisor.project import Project


class Context:
    """Where an operation runs, and where it sends what it has to say before its result."""

    def __init__(
        self,
        cwd: str | None = None,
        data_dir: str | None = None,
        emit: Callable[[object], None] = lambda _: None,
        confirm: Callable[[str], bool] | None = None,  # None: there is no one to ask
    ) -> None:
        self._cwd, self.data_dir, self.emit, self.confirm = cwd, data_dir, emit, confirm

    @property
    def cwd(self) -> str:
        return self._cwd or os.getcwd()

    @cached_property
    def project(self) -> Project:
        return Project.find(self.cwd, self.data_dir)


class Operation(NamedTuple):
    module: str
    function: str
    summary: str
    streams: bool = False  # what it emits is its output, and it has no result

    def load(self) -> tuple[type[Any], Callable[[Context, Any], Any]]:
        function = getattr(import_module(f".{self.module}", __package__), self.function)
        return function.__annotations__["request"], function


OPERATIONS = {
    "fleet up": Operation("up", "up", "Run features with a fleet of agents, or resume a run."),
    "fleet status": Operation("status", "status", "Show what has landed, what runs and what needs you."),
    "fleet wait": Operation("waiting", "wait", "Block until the run ends, waits, or loses its supervisor."),
    "fleet logs": Operation("logs", "logs", "Show the output of agents and checks.", streams=True),
    "fleet tree": Operation("tree", "tree", "Show the run's actors and what each is doing."),
    "fleet runs": Operation("runs", "runs", "List this repository's runs."),
    "fleet pause": Operation("control", "pause", "Start nothing new."),
    "fleet resume": Operation("control", "resume", "Go on, and try again whatever was waiting."),
    "fleet down": Operation("control", "down", "Stop the run and keep its work."),
    "events": Operation("events", "events", "Print the event log.", streams=True),
    "init": Operation("init", "init", "Discover a project, and write its cohorte.toml."),
    "config show": Operation("configuration", "show", "Show every setting, and where it comes from."),
    "config get": Operation("configuration", "get", "Print one setting."),
    "config set": Operation("configuration", "set_value", "Change one setting, keeping comments."),
    "config check": Operation("configuration", "check", "Check the config and the specs."),
    "config migrate": Operation("configuration", "migrate", "Bring the config to today's format, after a backup."),
    "schemas": Operation("schemas", "schemas", "Write JSON Schemas of the config and specs, for editors."),
    "demo": Operation("demo.show", "demo", "Watch a small fleet survive kill -9. Needs no key or network."),
}


def option(default: Any, meaning: str, **presentation: Any) -> Any:
    """A field of a request. `presentation` may hold `metavar`, `short`, `positional` and `bare`, its value when it is
    given with none.
    """
    return field(default=default, metadata={"meaning": meaning, **presentation})


@dataclass(frozen=True)
class RunRequest:
    run: str | None = option(None, "the run to act on; by default the latest", metavar="RUN")
