"""The plans that a command means, and what their repository says of them. Looking creates nothing."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ...domain.errors import NotFound, Refusal, UsageError
from ...domain.outline import Outline, Status
from ...domain.text import did_you_mean, listing, one_line
from ...ports.formats.config import read_config
from ...ports.formats.plans.kvx_workflow import Workflow, read_workflow
from ...ports.formats.plans.modes import WORKFLOW
from ...ports.git import objects
from ...ports.git.process import Git, GitError
from ..record import Record
from ..specs import FoundPlan, SpecFolder

OWN_FORMATS = ("toml", "kvx")  # those that are edited and rendered
NAMED = "a feature's name, or the path of a plan file or its folder"


def choice(given: str, choices: tuple[str, ...], what: str) -> str:
    if given.lower() not in choices:
        advice = f"{did_you_mean(given, choices)}Give one of: {', '.join(choices)}."
        raise UsageError(f"There is no {what} `{one_line(given)}`.", advice)
    return given.lower()


class Survey:
    def __init__(self, cwd: str) -> None:
        self.folder = SpecFolder.around(cwd)
        self.root = self.folder.root
        self.git = Git(["-C", str(self.root)]) if os.path.exists(self.root / ".git") else None
        self.workflow_path = self.root / self.folder.kvx_place / WORKFLOW
        self._homes: dict[Path, Survey] = {self.root: self}

    @cached_property
    def workflow(self) -> Workflow | None:
        path = self.workflow_path
        return read_workflow(path, self.folder.label(path)) if path.exists() else None

    def named(self, names: Sequence[str]) -> list[FoundPlan]:
        """All, if none is named."""
        if not names:
            return self.folder.all_plans()
        return list({plan.address: plan for name in names for plan in self.folder.plans(name)}.values())

    def active(self) -> list[FoundPlan]:
        """The feature that workflow.kvx calls active, if it is there."""
        name = self.workflow.active_feature if self.workflow else ""
        paths = (path for path in self.folder.imported if path == self.root / self.folder.kvx_place / name / "spec.kvx")
        return [plan for path in paths for plan in self.folder.read(path)]

    def one(self, name: str | None, formats: Sequence[str] = (), flag: str = "") -> FoundPlan:
        """The named feature; else the active one, or the only one of these formats."""
        if name:
            return self.folder.plan(name)
        found = self.active() or [each for each in self.named(()) if not formats or each.reading.format in formats]
        if not found:
            raise NotFound("There is no plan here.", "Start one with `cohorte spec new NAME`, or give a plan's path.")
        if len(found) > 1:
            names = listing([each.outline.id for each in found], 20)
            advice = f"Add `{flag}NAME`, with one of: {names}."
            raise Refusal(f"There are {len(found)} features, and none was named.", advice)
        return found[0]

    def home_of(self, plan: FoundPlan) -> "Survey":
        """A plan that is named by its path may lie in another repository, or in none."""
        other = Survey(str(plan.path.parent))
        is_here = not other.git and plan.path.is_relative_to(self.root)
        return self if is_here else self._homes.setdefault(other.root, other)

    @cached_property
    def files(self) -> list[str] | None:
        """Those that git tracks, or would. None outside a repository."""
        with contextlib.suppress(GitError, OSError):
            return self.git and self.git("ls-files", "-z", "--cached", "--others", "--exclude-standard").fields
        return None

    @cached_property
    def record(self) -> Record | None:
        """None where nothing can have landed."""
        base, to_branches = None, False
        with contextlib.suppress(Refusal):  # reading a plan needs no config
            fleet = read_config(self.root).fleet
            base, to_branches = fleet.base, fleet.land != "base"
        with contextlib.suppress(Refusal, GitError, OSError):
            for ref in [f"refs/heads/{base.removeprefix('refs/heads/')}", "HEAD"] if base else ["HEAD"]:
                if self.git and objects.resolve(self.git, ref):
                    return Record(self.git, ref, to_branches)
        return None

    def progress(self, plan: FoundPlan) -> Outline:
        """With the tasks that have landed as done, whatever their marks."""
        record, outline = self.home_of(plan).record, plan.outline
        if not record or not record.tasks_of(outline.id):
            return outline
        unmarked = [task.id for task in outline.tasks if task.status is not Status.DONE]
        landed = record.same_work(plan.feature(), unmarked)
        tasks = (replace(task, status=Status.DONE) if task.id in landed else task for task in outline.tasks)
        return replace(outline, tasks=tuple(tasks))
