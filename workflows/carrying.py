"""The branch that a feature starts with when it is run again, or reverted."""

from collections.abc import Mapping
from dataclasses import replace
from graphlib import TopologicalSorter
from typing import NamedTuple

from ..domain import commits
from ..domain.outline import Status
from ..domain.plan import Feature, Footing, Settings, Task
from ..domain.refs import OUR_REFS
from ..domain.states import FeatureState, TaskState
from ..domain.text import listing
from ..domain.work import Problem
from ..ports.git import history, merging, objects
from ..ports.git.history import Landing
from ..ports.git.process import Git
from ..storage import rows
from ..storage.database import Database
from .outings import Outing


class Earlier(NamedTuple):
    """A go at a feature that has not landed."""

    tasks: tuple[Task, ...] = ()
    merged: frozenset[str] = frozenset()

    @classmethod
    def of(cls, database: Database, outing: Outing | None) -> "Earlier":
        if not outing or outing.row.state is FeatureState.LANDED:
            return cls()
        old, _ = database.read(outing.pinned)
        found = database.read(lambda tx: rows.tasks_in(tx, outing.run, old.id, set(TaskState)))
        return cls(old.tasks, frozenset(row.id for row in found if row.commit)) if old.watched else cls()

    def unmarked(self, marks: Mapping[str, Status]) -> dict[str, Status]:
        """A task whose work is only on the feature's branch stays in the plan, or that work would be lost."""
        ours = {*self.merged, *(name for task in self.tasks if task.id in self.merged for name in task.covers)}
        return {name: status for name, status in marks.items() if name not in ours}


def carry_over(git: Git, database: Database, settings: Settings, feature: Feature, outing: Outing | None) -> Feature:
    """Keeps the merged tasks whose text, and whose requirements' text, is unchanged."""
    if not outing or outing.row.state not in (FeatureState.BLOCKED, FeatureState.CANCELLED):
        return feature
    origin, head, (old, _) = outing.row.origin, outing.row.head, database.read(outing.pinned)
    if not head and old.start:  # it never started, and still has what it was given
        origin, head = old.start.origin, old.start.head
    if not (origin and head and objects.resolve(git, head)) or old.problem or old.reverts:
        return feature
    found = database.read(lambda tx: rows.tasks_in(tx, outing.run, feature.id, set(TaskState)))
    merged = {row.id: row.commit for row in found if row.commit and row.state is TaskState.MERGED}
    before, now = ({task.id: task for task in each.tasks} for each in (old, feature))
    kept: dict[str, str] = {}
    for name in TopologicalSorter({task.id: task.requires for task in feature.tasks}).static_order():
        task = now[name]
        if name in merged and name in before and before[name].asks == task.asks and kept.keys() >= set(task.requires):
            kept[name] = merged[name]
    parts = {part for name in kept for part in before[name].parts}
    is_public = outing.row.delivered and old.is_followed  # so a task that has changed runs on top of its old work
    if is_public or kept.keys() | parts == {row.id for row in found if row.commit}:  # the branch, with its fixes
        return replace(feature, done=kept, start=Footing(origin, head)) if head != outing.row.base else feature
    # The commit of a task that was split holds only its last part.
    whole = {name: commit for name, commit in kept.items() if not before[name].parts}
    return _replayed(git, settings, feature, whole, Footing(origin, head))


def _replayed(git: Git, settings: Settings, feature: Feature, kept: dict[str, str], old: Footing) -> Feature:
    """Only these tasks, on today's base. One that no longer applies is simply done again."""
    base = tip = objects.resolve(git, settings.base)
    assert base and tip
    tasks = {kept[task.id]: task for task in feature.tasks if task.id in kept}
    done: dict[str, str] = {}
    stale: list[str] = []
    for commit in history.chain(git, old.origin, old.head):
        # A task that merged a second time has only its follow-up in that commit.
        is_whole = any(line.startswith(commits.TASK_TRAILER) for line in commit.trailers)
        if (task := tasks.get(commit.id)) and is_whole and done.keys() >= set(task.requires):
            merge = merging.apply(git, commit.parents[0], commit.id, tip, settings.files)
            if not merge.conflicts:
                message = commits.stamped(commits.task_message(feature.id, task), settings.stamp)
                done[task.id] = tip = objects.commit(git, merge.tree, [tip], message, settings.sign)
                stale += merge.stale
    return replace(feature, done=done, start=Footing(base, tip), stale=tuple(dict.fromkeys(stale))) if done else feature


def revert_of(git: Git, settings: Settings, name: str, landings: list[Landing], destination: str) -> Feature:
    """Undoes the landings, last first. What git cannot undo cleanly goes to a fixer."""
    onto = tip = objects.resolve(git, destination) or objects.resolve(git, settings.base)
    assert onto and tip
    conflicts: list[str] = []
    stale: list[str] = []
    for landing in reversed(landings):
        merge = merging.apply(git, landing.commit, landing.before, tip, replace(settings.files, union=()))
        tree = merging.take_back_lines(git, merge, landing.commit, landing.before, tip, settings.files)
        tip = objects.commit(git, tree.tree, [onto], f"Revert {name}\n")
        conflicts += tree.conflicts
        stale += merge.stale
    title = f"Revert {name}"
    summary = f"Undoing the feature {name} conflicts with later work in {listing(conflicts)}"
    return Feature(
        name,
        title,
        (Task("revert", title),),
        goal=f"Nothing is left of the feature {name}, and the work that landed after it is intact.",
        digest=landings[-1].digest,
        source=name,
        start=Footing(onto, tip),
        done={"revert": tip},
        stale=tuple(dict.fromkeys(stale)),
        problem=Problem(summary, conflicts=tuple(dict.fromkeys(conflicts))) if conflicts else None,
        reverts=tuple(landing.commit for landing in landings),
    )


def hold_starts(git: Git, features: tuple[Feature, ...]) -> None:
    """Until a feature starts, nothing else keeps git from pruning the commits that were made for it."""
    for feature in features:
        if feature.start:
            objects.set_ref(git, f"{OUR_REFS}/carried/{feature.id}", feature.start.head, None)
