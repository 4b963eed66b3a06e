"""`specs/<feature>.toml`, compiled to a feature of a plan."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from ...domain import scope
from ...domain.plan import Feature, Task
from ...domain.validation import check_feature
from .documents import Command, Paths, Table, Title, read_toml, validate


def _not_empty(entries: list[str]) -> list[str]:
    if not entries:
        raise ValueError("is empty, so the task could change nothing; leave it out to allow anything")
    return entries


class _Task(Table):
    title: Title
    do: str = ""
    requires: list[str] = Field(default_factory=list[str])
    touches: Annotated[Paths, AfterValidator(_not_empty)] | None = None
    verify: Command | None = None
    criteria: list[str] = Field(default_factory=list[str])


class _Spec(Table):
    title: Title
    goal: str = ""
    requires: list[str] = Field(default_factory=list[str])
    draft: bool = False
    criteria: dict[str, str] = Field(default_factory=dict[str, str])
    tasks: dict[str, _Task] = Field(default_factory=dict[str, _Task])


class Spec(NamedTuple):
    feature: Feature
    draft: bool


def read_spec(path: Path, label: str) -> Spec:
    spec = validate(_Spec, read_toml(path, label), label)
    tasks = tuple(_compile(name, task) for name, task in spec.tasks.items())
    goal, requires = spec.goal.strip(), _distinct(spec.requires)
    digest = _digest(spec, tasks)
    feature = Feature(path.stem, spec.title, tasks, goal, requires, spec.criteria, digest, label)
    if not spec.draft:
        check_feature(feature)
    return Spec(feature, spec.draft)


def _compile(name: str, task: _Task) -> Task:
    touches = _distinct(task.touches or [scope.ANYTHING])
    return Task(
        name,
        task.title,
        do=task.do.strip(),
        requires=_distinct(task.requires),
        scope=touches,
        reservation=touches,
        verify=tuple(task.verify or ()),
        criteria=_distinct(task.criteria),
    )


def _distinct(names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _digest(spec: _Spec, tasks: tuple[Task, ...]) -> str:
    """Of what the spec asks for, whatever its layout. It is written into history, so it must never change.

    Empty values are left out, so that a key added to the format alters no existing hash.
    """

    def given(**values: object) -> dict[str, object]:
        return {key: value for key, value in values.items() if value}

    asked = given(
        title=spec.title,
        goal=spec.goal.strip(),
        requires=sorted(set(spec.requires)),
        criteria=spec.criteria,
        tasks={
            task.id: given(
                title=task.title,
                do=task.do,
                requires=sorted(task.requires),
                touches=sorted(task.scope),
                verify=task.verify,
                criteria=sorted(task.criteria),
            )
            for task in tasks
        },
    )
    return sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()[:16]
