"""What a branch's history says has landed. Git, not the database, is the record."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import NamedTuple

from ...domain.commits import FEATURE_TRAILER, FIX_TRAILER, PART_TRAILER, REVERT_TRAILER, TASK_TRAILER
from ..repository import Commit
from .process import Git

_REVERTS = re.compile(r"^This reverts commit ([0-9a-f]{7,64})", re.MULTILINE)


class Landing(NamedTuple):
    before: str  # the branch, just before it
    commit: str
    digest: str
    tasks: tuple[str, ...] = ()  # that came with it


@dataclass(frozen=True)
class Landed:
    landings: dict[str, list[Landing]] = field(default_factory=dict[str, list[Landing]])  # oldest first
    tasks: dict[str, dict[str, str]] = field(default_factory=dict[str, dict[str, str]])  # feature: task: commit
    reverted: dict[str, str] = field(default_factory=dict[str, str])  # feature: the hash undone, or '' if unknown


def trailers(git: Git, old: str, new: str) -> list[str]:
    return [line for commit in _log(git, "--grep=^Cohorte-", f"{old}..{new}") for line in commit.trailers]


def chain(git: Git, old: str, new: str) -> list[Commit]:
    return _log(git, "--first-parent", f"{old}..{new}")


def landed(git: Git, *tips: str) -> Landed:
    """The whole history counts, not only first parents: a person may have merged a feature's branch, or pulled."""
    commits = [_unsquashed(each) for each in _log(git, "--grep=^ *Cohorte-", "--grep=^This reverts commit ", *tips)]
    by_id, undoes = {commit.id: commit for commit in commits}, _standing_reverts(commits)
    found = Landed()
    unclaimed: dict[str, list[str]] = {}  # feature: its tasks since its last landing
    brought: dict[str, list[str]] = {}  # landing: its tasks
    in_parts: set[str] = set()  # the commits of tasks that landed ahead of their feature
    for commit in commits:
        for key, _, value in (line.partition(": ") for line in _own_trailers(commit, found)):
            if key == TASK_TRAILER:
                feature, _, task = value.strip().partition("/")
                found.tasks.setdefault(feature, {})[task] = commit.id
                unclaimed.setdefault(feature, []).append(task)
                found.reverted.pop(feature, None)  # that was of earlier work
            elif key == PART_TRAILER:
                tasks = brought[commit.id] = unclaimed.pop(feature := value.partition(" ")[0], [])
                in_parts.update(at for task, at in found.tasks.get(feature, {}).items() if task in tasks)
            elif key == FEATURE_TRAILER:
                feature, _, digest = value.partition(" ")
                tasks = brought[commit.id] = unclaimed.pop(feature, [])
                landing = Landing(_start_of(commit, feature, by_id), commit.id, digest.strip(), tuple(tasks))
                found.landings.setdefault(feature, []).append(landing)
        for target in undoes.get(commit.id, ()):
            # `git revert` of the last commit of a linear landing leaves the commits before it.
            whole = len(by_id[target].parents) > 1 or any(line.startswith(REVERT_TRAILER) for line in commit.trailers)
            _undo(found, by_id[target], brought.get(target, []) if whole else [], whole, in_parts)
    return found


def loose_work(git: Git, tip: str, feature: str, tasks: Collection[str]) -> list[Commit]:
    """What a rebase leaves of a landing: the commits `tasks`, and the feature's fixes that follow the first."""
    commits = _log(git, "--no-merges", "--grep=^Cohorte-", "--grep=^This reverts commit ", tip)
    undone = {target for targets in _standing_reverts(commits).values() for target in targets}

    def is_own(commit: Commit) -> bool:
        return any(
            line.startswith((TASK_TRAILER, FIX_TRAILER)) and _feature_of(line) == feature for line in commit.trailers
        )

    since = dropwhile(lambda commit: commit.id not in tasks, commits)
    return [commit for commit in since if commit.parents and is_own(commit) and commit.id not in undone]


def _unsquashed(commit: Commit) -> Commit:
    """`git merge --squash` indents the messages that it joins."""
    if "Squashed commit of the following:" not in commit.message:
        return commit
    return commit._replace(message=re.sub(r"(?m)^    (?=Cohorte-)", "", commit.message))


def _own_trailers(commit: Commit, found: Landed) -> list[str]:
    """A forge's squash repeats those of every commit, in any order, and also those of a branch below that landed."""
    lines = commit.trailers
    landings = {_feature_of(line): line for line in lines if line.startswith(FEATURE_TRAILER)}
    below = {name for name in landings if name in found.landings} if len(landings) > 1 else set[str]()
    others = (line for line in lines if not line.startswith(FEATURE_TRAILER))
    return [line for line in (*others, *landings.values()) if _feature_of(line) not in below]


def _standing_reverts(commits: list[Commit]) -> dict[str, list[str]]:
    """What each revert undoes, unless it was itself reverted."""
    by_prefix = {commit.id[:7]: commit.id for commit in commits}
    known = set(by_prefix.values())
    undone: set[str] = set()
    standing: dict[str, list[str]] = {}
    for commit in reversed(commits):
        if commit.id not in undone:
            named = [name if name in known else by_prefix.get(name[:7], "") for name in _REVERTS.findall(commit.body)]
            standing[commit.id] = [target for target in named if target]
            undone.update(standing[commit.id])
    return standing


def _undo(found: Landed, target: Commit, its_tasks: list[str], whole: bool, in_parts: set[str]) -> None:
    for feature in {_feature_of(line) for line in target.trailers}:
        landings, tasks = found.landings.get(feature, []), found.tasks.get(feature, {})
        if landings and landings[0].commit == target.id:
            found.reverted[feature] = landings[-1].digest
            del found.landings[feature]
            its_tasks = [task for task, commit in tasks.items() if commit not in in_parts] if whole else its_tasks
        elif not landings and whole and target.id in tasks.values():  # a rebase dropped the commit with the hash
            found.reverted.setdefault(feature, "")
        landings[:] = [landing for landing in landings if landing.commit != target.id]
        for task in [task for task, commit in tasks.items() if commit == target.id or task in its_tasks]:
            del tasks[task]


def _start_of(commit: Commit, feature: str, by_id: dict[str, Commit]) -> str:
    """In a linear history a landing is the run of the feature's commits that ends with this one."""
    while len(commit.parents) == 1 and (earlier := by_id.get(commit.parents[0])) and earlier.trailers:
        ours = (
            line.startswith((TASK_TRAILER, FIX_TRAILER)) and _feature_of(line) == feature for line in earlier.trailers
        )
        if not all(ours):
            break
        commit = earlier
    return commit.parents[0] if commit.parents else commit.id


def _feature_of(trailer: str) -> str:
    return re.split(r"[/ ]", trailer.partition(": ")[2])[0]


def _log(git: Git, *selection: str) -> list[Commit]:
    """Oldest first."""
    log = git("log", "-z", "--reverse", "--topo-order", "--basic-regexp", "--format=%H %P%n%B", *selection, "--")
    entries = (entry.partition("\n") for entry in log.fields)
    return [Commit(ids.split()[0], tuple(ids.split()[1:]), message) for ids, _, message in entries]
