"""What discovery finds."""

import re
from dataclasses import dataclass, field
from typing import Literal

Section = Literal["setup", "checks", "union", "protect", "rebuild"]


@dataclass(frozen=True)
class Setting:
    """One entry proposed for the config."""

    section: Section
    name: str  # of a step or a check; in [files], a path
    source: str  # the file it was learnt from
    argv: tuple[str, ...] = ()
    cwd: str = "."
    paths: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict[str, str])
    off: str | None = None  # why it is written as a comment

    @property
    def id(self) -> str:
        return f"{self.section}.{self.name}"


@dataclass(frozen=True)
class Surface:
    """A member of a workspace."""

    path: str
    source: str


@dataclass(frozen=True)
class Component:
    """A project or a workspace of one ecosystem. Its checks rely on its setup."""

    ecosystem: str
    tool: str
    folder: str
    source: str
    surfaces: tuple[Surface, ...]
    settings: tuple[Setting, ...]


@dataclass(frozen=True)
class InstalledAgent:
    name: str
    path: str
    built_in: bool


@dataclass(frozen=True)
class Findings:
    components: tuple[Component, ...]
    files: tuple[Setting, ...]
    agents: tuple[InstalledAgent, ...]
    warnings: tuple[str, ...]

    @property
    def settings(self) -> list[Setting]:
        return [*(setting for component in self.components for setting in component.settings), *self.files]


def step_name(folder: str, name: str) -> str:
    """It depends on nothing else in the repository, so it is the same when more projects appear."""
    return "-".join(filter(None, [re.sub(r"[^A-Za-z0-9_]+", "-", folder).strip("-"), name]))
