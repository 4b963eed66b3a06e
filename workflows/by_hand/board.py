"""Every task of the project's plans, and what git says has landed."""

import os
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...domain.compiling import outgrows_its_docs, with_docs_reopened
from ...domain.documentation import DOCS_TASK
from ...domain.drift import plan_entries
from ...domain.errors import NotFound, Refusal
from ...domain.layering import layered
from ...domain.outline import Item, Status, held_back
from ...domain.plan import Task, TaskKey
from ...domain.predicting import Tree, with_its_symbols
from ...domain.refs import DELIVERY, short_ref
from ...domain.scope import Scope
from ...domain.text import did_you_mean, listing, one_line
from ...domain.validation import check_feature
from ...ports.formats.code_settings import kvx_folder
from ...ports.formats.plans.modes import WORKFLOW, Mode, read_mode
from ...ports.formats.rendering.mirrors import KIRO, mirror_folder
from ...ports.git import objects
from ...storage import rows, runs
from ...storage.database import Tx
from ...storage.handwork import Handwork
from ..importing import predicted
from ..record import Record
from ..specs import FoundPlan
from .desk import Desk
from .trunks import is_on_base


def no_plan() -> NotFound:
    advice = "Start one with `cohorte spec new NAME`, or name a plan file with --feature."
    return NotFound("There is no plan here.", advice)


class Card(NamedTuple):
    key: TaskKey
    plan: FoundPlan
    item: Item
    task: Task
    reservation: tuple[str, ...]
    wave: int
    mode: Mode
    is_shelved: bool  # it is, or it needs one that is

    @property
    def tags(self) -> list[TaskKey]:
        """All that its commits may be tagged with, the oldest first."""
        return [*self.item.former_keys, self.key]

    @property
    def plan_files(self) -> set[str]:
        """Those that carry its status."""
        label = self.plan.label
        if self.plan.reading.format not in ("toml", "kvx"):
            return {label}
        mirror = mirror_folder(label)
        return {label, f"{mirror}/tasks.md", f"{KIRO}/{os.path.basename(mirror)}/tasks.md"}

    @property
    def plan_entries(self) -> tuple[str, ...]:
        """Files that name its symbols, and define none."""
        return (*plan_entries(self.plan.label), *sorted(self.plan_files))


class Board:
    """What the files and git say. It is read before any transaction."""

    def __init__(self, desk: Desk, named: str | None = None) -> None:
        self.desk, self.read_at, self._specs = desk, time.time(), desk.specs()
        self.named = self._specs.plans(named) if named else []
        self.plans = {each.outline.id: each for each in self.named}
        self.unreadable: dict[str, Refusal] = {}
        usual = self._specs.all_files()
        for path in dict.fromkeys([*usual, *filter(Path.is_file, desk.database.read(self._others))]):
            try:
                for plan in self._specs.read(path):
                    self.plans.setdefault(plan.outline.id, plan)
            except Refusal as refusal:
                self.unreadable[path.stem if path.suffix == ".toml" else path.parent.name] = refusal
        self.cards: dict[TaskKey, Card] = {}
        self._landed = {name: self._landed_of(plan) for name, plan in self.plans.items()}
        for name, plan in list(self.plans.items()):
            try:
                self.cards |= {card.key: card for card in self._cards_of(plan)}
            except Refusal as refusal:
                if plan in self.named:
                    raise
                self.unreadable[name] = refusal
                del self.plans[name]
        desk.warnings += [f"Left out: {each.message}" for each in self.unreadable.values()]
        self.merged_by_a_person = self._merged_by_a_person()

    @cached_property
    def _base(self) -> str | None:
        named = f"refs/heads/{short_ref(self.desk.base_name)}" if self.desk.base_name else "HEAD"
        return objects.resolve(self.desk.home_git, named) or objects.resolve(self.desk.home_git, "HEAD")

    @cached_property
    def _records(self) -> list[Record]:
        """What has landed on the base, or in the main checkout: a worktree may lag behind it."""
        desk, config = self.desk, self.desk.config
        is_linked = os.path.isfile(os.path.join(desk.home, ".git"))
        tips = dict.fromkeys([self._base, objects.resolve(desk.home_git, "main-worktree/HEAD") if is_linked else None])
        to_branches, templates = bool(config and config.fleet.land != "base"), {DELIVERY}
        if to_branches and desk.workflow.roles:
            from ..kvx_settings import Underlay

            templates.add(
                Underlay(desk.home_git, Path(desk.home), Path(desk.home, kvx_folder(desk.home), WORKFLOW)).branches
            )
        return [Record(desk.home_git, tip, to_branches, template) for tip in tips if tip for template in templates]

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self.desk.home_git("ls-tree", "-rz", "--name-only", self._base).fields if self._base else [])

    def _landed_of(self, plan: FoundPlan) -> set[str]:
        records = (each for each in self._records if each.tasks_of(plan.outline.id))
        landed = {task for each in records for task in each.same_work(plan.feature(), plan.marks)}
        is_due = DOCS_TASK in landed and outgrows_its_docs(plan.feature(), plan.marks, landed)
        return landed - {DOCS_TASK} if is_due else landed

    def _merged_by_a_person(self) -> list[Handwork]:
        git, base = self.desk.home_git, self._base
        unsettled = (each for each in self.desk.known.values() if each.work and not each.taken_by and not each.on_base)
        found = (
            each for each in unsettled if any(each.key.task in r.tasks_of(each.key.feature) for r in self._records)
        )
        return [each for each in found if base and is_on_base(git, base, each)]

    def has_landed(self, key: TaskKey) -> bool:
        return key.task in self._landed.get(key.feature, ())

    def feature_has_landed(self, name: str) -> bool:
        return any(each.landings(name) for each in self._records)

    def delivered_to(self, name: str) -> str | None:
        """The branch on which a feature has landed, if the base has yet to take it in."""
        return next(filter(None, (each.branch_of(name) for each in self._records)), None)

    def _others(self, tx: Tx) -> list[Path]:
        """Plans that are in no usual place, and that someone or the fleet works on."""
        features = runs.current_plan(tx, run.id).features.values() if (run := rows.live_fleet_run(tx)) else ()
        paths = [*(each.plan for each in self.desk.known.values()), *(f.watched.path for f in features if f.watched)]
        return [Path(self.desk.home, path) for path in dict.fromkeys(paths)]

    def _cards_of(self, plan: FoundPlan) -> list[Card]:
        if plan.outline.draft or not plan.outline.tasks:
            return []
        check_feature(feature := plan.feature())
        if plan.reading.format != "toml" or plan.outline.predict:
            feature = predicted(plan, feature, self._tree)
        if any(task.symbols for task in feature.tasks):
            feature = replace(feature, tasks=tuple(map(with_its_symbols, feature.tasks)))
        mode, shared = read_mode(Path(self.desk.home), plan.path), Scope(self.desk.files.shared)
        items = plan.outline.items
        if (
            feature.documentation
            and plan.needs_no_docs
            and not any(key.feature == feature.id for key in self.desk.known)
        ):
            items = (*items[:-1], replace(items[-1], status=Status.DONE))
        elif feature.documentation:
            status = with_docs_reopened(feature, plan.marks, self._landed[feature.id])[DOCS_TASK]
            items = (*items[:-1], replace(items[-1], status=status))
        steps = {item.id: step for step, ready in enumerate(layered(items).steps, 1) for item in ready}
        shelved = held_back(feature.tasks, plan.marks)
        return [
            Card(
                TaskKey(feature.id, item.id),
                plan,
                item,
                task,
                tuple(entry for entry in task.reservation if not shared.covers(entry)),
                steps[item.id] if item.wave is None else item.wave,
                mode,
                item.id in shelved,
            )
            for item, task in zip(items, feature.tasks, strict=True)
        ]

    @cached_property
    def chosen(self) -> list[Card]:
        """Those of the features that were named; else all, and of kvx plans only the active one."""
        if not self.plans:
            raise next(iter(self.unreadable.values()), no_plan())
        if self.named:
            return [card for plan in self.named for card in self.of(plan.outline.id)]
        active = self.desk.workflow.active_feature
        return [
            card
            for card in self.cards.values()
            if active not in self.plans or card.plan.reading.format != "kvx" or card.key.feature == active
        ]

    def of(self, feature: str) -> list[Card]:
        keys = (TaskKey(feature, item.id) for item in self.plans[feature].outline.items)
        return [self.cards[key] for key in keys if key in self.cards]

    def card(self, wanted: str) -> Card:
        """By FEATURE/TASK, or by an id that only one task has."""
        feature, _, name = wanted.replace("@docs", DOCS_TASK).rpartition("/")
        if feature in self.unreadable and feature not in self.plans:
            raise self.unreadable[feature]
        if feature in self.plans and self.plans[feature].outline.draft:
            raise Refusal(f"The feature {feature} is a draft.", "Remove `draft = true` when it is ready.")
        found = [] if feature else [card for card in self.chosen if card.key.task == name]
        if not found and (feature or not self.named):
            found = [card for key, card in self.cards.items() if key.task == name and feature in ("", key.feature)]
        if len(found) > 1:
            problem = f"Several tasks are called `{one_line(name)}`: {listing([str(each.key) for each in found])}."
            raise Refusal(problem, "Name one as FEATURE/TASK.", code="AMBIGUOUS_TASK")
        if not found:
            guess = did_you_mean(wanted, [str(key) if feature else key.task for key in self.cards])
            advice = f"{guess}`cohorte task state` lists the tasks; --feature names a plan file that is elsewhere."
            raise NotFound(f"There is no task `{one_line(wanted)}`.", advice)
        return found[0]
