"""What git shows of a task: the commits that are tagged with it, and the paths that have changed."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...domain.commits import TASK_TRAILER, WORK_TRAILER
from ...domain.errors import NotFound
from ...domain.plan import TaskKey
from ...domain.refs import OUR_REFS
from ...domain.scope import Scope
from ...ports.git import objects
from ...ports.git.process import Git
from ...storage.handwork import Handwork

_TRAILER = re.compile(rf"(?m)^(?:{TASK_TRAILER}|{WORK_TRAILER}): ([^\s/]+)/(\S+)[ \t\r]*$")
_CODIFY_TAG = re.compile(r"\[spec:([^\s/\[\]]+)/([^\s\[\]]+)\]")


@dataclass(frozen=True)
class Tagged:
    commit: str
    parent: str | None
    subject: str
    paths: list[str]


@dataclass(frozen=True)
class Evidence:
    commits: list[Tagged]  # oldest first
    uncommitted: list[str]

    @property
    def paths(self) -> list[str]:
        return sorted({*self.uncommitted, *(path for each in self.commits for path in each.paths)})

    def unchanged(self, touches: Iterable[str]) -> list[str]:
        """The entries that no changed path is within."""
        paths = self.paths
        return [entry for entry in touches if not any(map(Scope([entry]).covers, paths))]


def evidence_of(git: Git, key: TaskKey) -> Evidence:
    """In the checkout that `git` runs in. For many tasks, call `tagged_commits` once."""
    return Evidence(tagged_commits(git, only=key).get(key, []), uncommitted(git))


def tagged_commits(
    git: Git, tips: Sequence[str] = ("HEAD",), only: TaskKey | None = None
) -> dict[TaskKey, list[Tagged]]:
    words = (f"{TASK_TRAILER}: ", f"{WORK_TRAILER}: ", "[spec:")
    greps = (f"--grep={word}{only or ''}" for word in words)
    shown = ("--format=%x00%H %P%n%B", "--name-only", "--no-renames", "--root", "--no-ext-diff", "--no-notes")
    log = git("log", "-z", "--reverse", "--topo-order", "--ignore-missing", "-F", *greps, *shown, *tips, "--")
    found: dict[TaskKey, list[Tagged]] = {}
    # No path is empty, so two NULs in a row begin a commit.
    for entry in f"\0{os.fsdecode(log.out)}".split("\0\0")[1:]:
        head, *paths = entry.rstrip("\0").split("\0")
        ids, _, message = head.partition("\n")
        commit, parent, *_ = *ids.split(), None
        paths[:1] = [path.removeprefix("\n") for path in paths[:1]]
        for key in tasks_named_in(message):
            found.setdefault(key, []).append(Tagged(str(commit), parent, message.partition("\n")[0], paths))
    return found


def tasks_named_in(message: str) -> list[TaskKey]:
    named = (*_TRAILER.findall(message.partition("\n")[2]), *_CODIFY_TAG.findall(message))
    return list(dict.fromkeys(TaskKey(*each) for each in named))


def fork_of(git: Git, base: str, head: str) -> str:
    """Where `head` parted from what was given as --base."""
    other = objects.resolve(git, base) if not base.startswith("-") and "\0" not in base else None
    if not (other and (fork := git("merge-base", other, head, allow=None).text)):
        raise NotFound("--base names no commit that shares history with this checkout.", "Give a branch or a commit.")
    return fork


def uncommitted(git: Git) -> list[str]:
    listed = git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
    return list(dict.fromkeys(entry[3:] for entry in listed.fields))


def snapshot(git: Git) -> str:
    """A child of HEAD with all that the checkout holds."""
    return objects.commit(git, tree_of_checkout(git), ["HEAD"], "Work by hand\n")


def tree_of_checkout(git: Git) -> str:
    """With ignored files only if they are staged. The checkout is not touched."""
    index = git("rev-parse", "--path-format=absolute", "--git-path", "index").text
    with tempfile.TemporaryDirectory(prefix="cohorte-") as folder:
        if os.path.exists(index):
            shutil.copy2(index, f"{folder}/index")  # with its time, by which git knows what it must read again
        scratch = git.with_variables({"GIT_INDEX_FILE": f"{folder}/index"})
        scratch("-c", "core.splitIndex=false", "add", "--all")
        return scratch("write-tree").text


def keep(git: Git, feature: str, commit: str) -> str:
    objects.set_ref(git, ref := f"{OUR_REFS}/by-hand/{feature}/{commit[:12]}", commit, None)
    return ref


def has_worktree(record: Handwork) -> bool:
    return os.path.exists(os.path.join(record.place, ".git"))
