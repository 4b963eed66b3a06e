"""`specs/<feature>.toml`, compiled to a feature of a plan."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, WithJsonSchema

from ...domain import limits, scope
from ...domain.compiling import digest_of, docs_stage
from ...domain.documentation import DOCS_TASK, Documentation
from ...domain.handouts import handouts_of
from ...domain.outline import Item, Outline, Status
from ...domain.plan import Feature, Task
from ...domain.validation import check_feature
from .docs_table import DocsTable
from .documents import Command, Paths, Table, Title, read_toml, validate
from .staff_tables import FeatureRoles, SpendTable, TermsTable, no_caps


def _not_empty(entries: list[str]) -> list[str]:
    if not entries:
        raise ValueError("is empty, so the task could change nothing; leave it out to allow anything")
    return entries


def status_word(written: object) -> object:
    """`In Progress` is `in_progress`. What names no status is left as it is, to be refused."""
    word = re.sub("[ -]", "_", written.strip(" ").lower()) if isinstance(written, str) and written.isascii() else None
    return word if word in tuple(Status) else written


_ANY_CASE = re.sub("[a-z]", lambda each: f"[{each[0]}{each[0].upper()}]", "|".join(Status)).replace("_", "[ _-]")
_StatusWord = Annotated[
    Literal["pending", "in_progress", "implemented", "done", "shelved"],
    BeforeValidator(status_word),
    WithJsonSchema({"type": "string", "anyOf": [{"enum": [*map(str, Status)]}, {"pattern": f"^ *(?:{_ANY_CASE}) *$"}]}),
]


class _Work(Table):
    title: Title = Field(description="The subject of the task's commit.")
    do: str = Field("", description="The instructions for its agent.")
    requires: list[str] = Field(default_factory=list[str], description="Tasks of this feature that must merge first.")
    touches: Annotated[Paths, AfterValidator(_not_empty)] | None = Field(
        None,
        description="The paths, folders and globs that it may change. Without it: anything, and it runs alone.",
        json_schema_extra={"minItems": 1},
    )
    verify: Command | None = Field(None, description="A command that must exit 0 on its work.")
    criteria: list[str] = Field(default_factory=list[str], description="The keys of [criteria] that it is to meet.")
    status: _StatusWord = Field(
        "pending", description="How far it has got. A task that is done or shelved does not run."
    )
    wave: int | None = Field(None, ge=0, le=10**9, description="Work by hand takes the lowest wave first.")
    symbols: list[str] = Field(
        default_factory=list[str], description="Names that it is to define or change. Each must exist when it is done."
    )
    priority: int = Field(0, ge=-(10**9), le=10**9, description="Among tasks that are otherwise equal, higher first.")
    group: str = Field("", description="Its phase. Small tasks share an attempt only within one.")
    context: str = Field("", description="Told to its agent after `do`. No path is predicted from it.")
    skills: list[Title] = Field(default_factory=list[str], description="Skills that its agent is to follow.")
    contexts: list[Title] = Field(default_factory=list[str], description="Contexts that its agent is told.")


class _Task(TermsTable, _Work):
    pass


class StageTable(DocsTable):
    status: _StatusWord = Field("pending", description="How far it has got, as for a task.")

    def compiled(self) -> Documentation:
        return replace(super().compiled(), status=self.status)


# What `check_feature` asks of all but drafts, as far as JSON Schema can say it.
_NAME = r"^(?![.-])(?!.*\.\.)(?!.*\.(?:lock)?$)[^\x00-\x2c/\x3a-\x40\x5b-\x5e`\x7b-\x7f]+$"
_RUNNABLE: dict[str, Any] = {
    "if": {"properties": {"draft": {"const": True}}, "required": ["draft"]},
    "else": {
        "required": ["tasks"],
        "properties": {
            "tasks": {"minProperties": 1, "propertyNames": {"pattern": _NAME, "maxLength": limits.NAME_BYTES}}
        },
    },
}


class _Spec(Table):
    model_config = ConfigDict(json_schema_extra=_RUNNABLE)

    title: Title = Field(description="The subject of the feature's commit.")
    goal: str = Field("", description="What the feature is for. Every agent is told.")
    requires: list[str] = Field(default_factory=list[str], description="Features that must land first.")
    draft: bool = Field(False, description="true: left out of --all, and refused if named.")
    predict: bool = Field(
        False,
        description="true: a task without `touches` reserves the paths that it names, and small ones are grouped.",
    )
    companions: list[Annotated[str, Field(pattern=r"^[^\x00]+$")]] = Field(
        default_factory=list[str], description="Documents for its agents, as paths from this file's folder."
    )
    skills: list[Title] = Field(default_factory=list[str], description="Skills that all its agents are given.")
    contexts: list[Title] = Field(default_factory=list[str], description="Contexts that all its agents are told.")
    criteria: dict[str, str] = Field(
        default_factory=dict[str, str], description="Named statements that the reviewer judges the feature by."
    )
    tasks: dict[str, _Task] = Field(default_factory=dict[str, _Task], description="The tasks, by name.")
    roles: FeatureRoles = Field(default_factory=FeatureRoles.blank, description="Its terms, over those of the config.")
    budget: SpendTable = Field(default_factory=no_caps, description="Caps on the whole feature, over the config's.")
    documentation: StageTable | None = Field(None, description="Its docs stage: one last task before review.")


SPEC_MODEL: type[Table] = _Spec


class Spec(NamedTuple):
    feature: Feature
    draft: bool
    marks: Mapping[str, Status]  # of the tasks that are not pending
    is_imported: bool = False  # it asks for what the plans of other tools get: predictions, or documents


def read_spec(path: Path, label: str) -> Spec:
    spec = validate(_Spec, read_toml(path, label), label)
    tasks = tuple(_compile(name, task) for name, task in spec.tasks.items())
    tasks += docs_stage(_outline(path.stem, spec)) if spec.documentation else ()
    goal, requires = spec.goal.strip(), _distinct(spec.requires)
    feature = Feature(path.stem, spec.title, tasks, goal, requires, spec.criteria, source=label)
    feature = replace(feature, handouts=handouts_of(spec.skills, spec.contexts))
    digest = digest_of(feature)
    feature = replace(feature, digest=digest, roles=spec.roles.terms(), budget=spec.budget.compiled())
    if not spec.draft:
        check_feature(feature)
    marks = {name: Status(task.status) for name, task in spec.tasks.items() if task.status != Status.PENDING}
    if spec.documentation and feature.documentation and spec.documentation.status != Status.PENDING:
        marks[DOCS_TASK] = Status(spec.documentation.status)
    return Spec(feature, spec.draft, marks, spec.predict or bool(spec.companions))


def outline_of(name: str, document: Mapping[str, Any], label: str) -> Outline:
    """As it is written: its names and its `requires` are not checked."""
    return _outline(name, validate(_Spec, document, label))


def _outline(name: str, spec: _Spec) -> Outline:
    tasks = tuple(_item(_compile(key, task), task) for key, task in spec.tasks.items())
    given = (name, spec.title, tasks, spec.goal.strip(), _distinct(spec.requires), spec.criteria, spec.draft)
    outline = Outline(*given, roles=spec.roles.terms(), budget=spec.budget.compiled())
    outline = replace(outline, handouts=handouts_of(spec.skills, spec.contexts))
    stage = spec.documentation and spec.documentation.compiled()
    return replace(outline, companions=_distinct(spec.companions), predict=spec.predict, documentation=stage)


def _item(task: Task, table: _Task) -> Item:
    return Item(
        task.id,
        task.title,
        Status(table.status),
        task.do,
        task.requires,
        task.scope if table.touches else None,
        task.verify,
        task.criteria,
        group=table.group,
        wave=table.wave,
        priority=table.priority,
        terms=task.terms,
        kept={"symbols": _distinct(table.symbols)} if table.symbols else {},
        context=table.context.strip(),
        handouts=task.handouts,
    )


def _compile(name: str, task: _Task) -> Task:
    touches = _distinct(task.touches or [scope.ANYTHING])
    return Task(
        name,
        task.title,
        do=f"{task.do.strip()}\n\n{task.context.strip()}".strip(),
        requires=_distinct(task.requires),
        scope=touches,
        reservation=touches,
        verify=tuple(task.verify or ()),
        criteria=_distinct(task.criteria),
        terms=task.terms() if task.model_fields_set & TermsTable.model_fields.keys() else None,
        priority=task.priority,
        symbols=_distinct(task.symbols),
        handouts=handouts_of(task.skills, task.contexts),
    )


def _distinct(names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
