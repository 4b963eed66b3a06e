"""A plan: features of tasks, and the settings they run under. Every workflow compiles to one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from .scope import ANYTHING

Argv = tuple[str, ...]


class TaskKind(StrEnum):
    EDIT = "edit"  # an agent leaves a candidate commit
    READ = "read"  # an agent leaves a typed artifact, and the tree unchanged
    COMMAND = "command"  # a program runs; what it changes becomes a commit
    PERSON = "person"  # someone decides


class Driver(StrEnum):
    COMMAND = "command"
    CLAUDE = "claude"


@dataclass(frozen=True)
class Agent:
    name: str
    driver: Driver
    command: Argv = ()


@dataclass(frozen=True)
class Settings:
    base: str  # a full ref
    worker: Agent
    reviewer: Agent | None
    agents: int = 4
    retries: int = 2
    fix_cycles: int = 2
    stall: float = 600
    wall: float = 7200
    strict_scope: bool = False
    checks: Mapping[str, Argv] = field(default_factory=dict[str, Argv])
    prompts: Mapping[str, str] = field(default_factory=dict[str, str])


@dataclass(frozen=True)
class Task:
    id: str
    title: str
    kind: TaskKind = TaskKind.EDIT
    do: str = ""
    requires: tuple[str, ...] = ()
    scope: tuple[str, ...] = (ANYTHING,)  # enforced
    reservation: tuple[str, ...] = (ANYTHING,)  # only keeps others from starting
    verify: Argv = ()
    criteria: tuple[str, ...] = ()
    command: Argv = ()  # for a command task
    output: str = "answer"  # for a read task: the type of its artifact
    covers: tuple[str, ...] = ()  # small tasks folded into this one; each gets its trailer


@dataclass(frozen=True)
class Feature:
    id: str
    title: str
    tasks: tuple[Task, ...]
    goal: str = ""
    requires: tuple[str, ...] = ()
    criteria: Mapping[str, str] = field(default_factory=dict[str, str])
    digest: str = ""  # of what its source asks for
    source: str = ""
    destination: str | None = None  # a full ref; None for work that lands nowhere
    stacked_on: tuple[str, ...] = ()  # refs that hold required work which the base lacks


@dataclass(frozen=True)
class Plan:
    settings: Settings
    features: tuple[Feature, ...]


class TaskKey(NamedTuple):
    feature: str
    task: str

    def __str__(self) -> str:
        return f"{self.feature}/{self.task}"


class PlanIndex:
    """A plan with its look-ups, each built once."""

    def __init__(self, plan: Plan) -> None:
        self.settings = plan.settings
        self.features = {feature.id: feature for feature in plan.features}
        self.tasks = {TaskKey(feature.id, task.id): task for feature in plan.features for task in feature.tasks}

    @cached_property
    def task_dependants(self) -> Mapping[TaskKey, list[TaskKey]]:
        dependants: dict[TaskKey, list[TaskKey]] = {key: [] for key in self.tasks}
        for key, task in self.tasks.items():
            for required in task.requires:
                dependants[TaskKey(key.feature, required)].append(key)
        return dependants

    @cached_property
    def feature_dependants(self) -> Mapping[str, list[str]]:
        dependants: dict[str, list[str]] = {name: [] for name in self.features}
        for feature in self.features.values():
            for required in feature.requires:
                dependants[required].append(feature.id)
        return dependants

    def keys_of(self, feature: str) -> list[TaskKey]:
        return [TaskKey(feature, task.id) for task in self.features[feature].tasks]
