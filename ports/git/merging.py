"""Merging without a worktree, under the rules for shared files."""

import os
import tempfile
from collections import Counter
from collections.abc import Mapping

from ...domain.plan import SharedFiles
from ...domain.scope import Scope
from ..repository import Merge
from . import objects
from .process import Git, GitError

_BASE, _OURS, _THEIRS = "1", "2", "3"
_Stages = Mapping[str, tuple[str, str]]  # stage: mode and object


def merge(git: Git, ours: str, theirs: str, files: SharedFiles) -> Merge:
    # A guessed folder rename would move a task's new file out of its scope, or call that a conflict.
    command = ("-c", "merge.directoryRenames=false", "merge-tree", "--write-tree", "--allow-unrelated-histories")
    result = git(*command, "-z", "--no-messages", ours, theirs, allow=(0, 1))
    if not result.fields:
        raise GitError(f"git merge-tree failed: {result.error.strip()}")
    tree, *entries = filter(None, result.fields)
    conflicts: dict[str, dict[str, tuple[str, str]]] = {}
    for header, _, path in (entry.partition("\t") for entry in entries):
        mode, blob, stage = header.split()
        conflicts.setdefault(path, {})[stage] = mode, blob
    stale: list[str] = []
    if files.rebuild:
        both = _changed_by_both(git, ours, theirs) | conflicts.keys()
        for entry in files.rebuild:
            if paths := list(filter(Scope([entry]).covers, both)):
                stale.append(entry)
                tree = objects.without(git, tree, paths, ours)
                conflicts = {path: stages for path, stages in conflicts.items() if path not in paths}
    united = {path: _unite(git, conflicts[path]) for path in filter(Scope(files.union).covers, conflicts)}
    if resolved := {path: entry for path, entry in united.items() if entry}:
        tree = objects.edit_tree(git, tree, [f"{entry}\t{path}" for path, entry in resolved.items()])
    return Merge(tree, tuple(path for path in conflicts if path not in resolved), tuple(stale))


def apply(git: Git, before: str, after: str, onto: str, files: SharedFiles) -> Merge:
    """The change from `before` to `after`, made on `onto`, whatever their histories: a cherry-pick or a revert."""
    ours, theirs = (objects.commit(git, side, [before], "One side of a change\n") for side in (onto, after))
    return merge(git, ours, theirs, files)


def _changed_by_both(git: Git, ours: str, theirs: str) -> set[str]:
    base = git("merge-base", ours, theirs, allow=(0, 1)).text
    if not base:
        return set()
    first, second = ({change.path for change in objects.changes(git, base, side)} for side in (ours, theirs))
    return first & second


def _unite(git: Git, stages: _Stages) -> str | None:
    """The mode and object of a file with the lines of both sides. None if it is not text."""
    sides = [stages[stage] for stage in (_OURS, _THEIRS) if stage in stages]
    if len(sides) < 2:
        return " ".join(sides[0]) if sides else None
    if not all(mode.startswith("100") for mode, _ in sides):
        return None
    with tempfile.TemporaryDirectory(prefix="cohorte-") as folder:
        paths = [os.path.join(folder, stage) for stage in (_OURS, _BASE, _THEIRS)]
        for path, stage in zip(paths, (_OURS, _BASE, _THEIRS), strict=True):
            with open(path, "wb") as file:
                file.write(git("cat-file", "blob", stages[stage][1]).out if stage in stages else b"")
        # diff3 keeps each side's block whole; the default would fold the lines that two entries share.
        united = git("-c", "merge.conflictStyle=diff3", "merge-file", "--union", "--stdout", *paths, allow=None)
    return None if united.code else f"{sides[0][0]} {git('hash-object', '-w', '--stdin', stdin=united.out).text}"


def take_back_lines(git: Git, undone: Merge, landed: str, before: str, onto: str, files: SharedFiles) -> Merge:
    """Settles a revert's conflicts in `union` files: the lines that the landing added go, and all others stay."""
    paths = list(filter(Scope(files.union).covers, undone.conflicts))
    entries: dict[str, str] = {}
    for path in paths:
        then, after, now = (
            git("cat-file", "blob", f"{side}:{path}", allow=None).out for side in (before, landed, onto)
        )
        added = Counter(after.splitlines()) - Counter(then.splitlines())
        kept: list[bytes] = []
        for line in now.splitlines(keepends=True):
            text = line.rstrip(b"\r\n")
            kept += [] if added[text] > 0 and text.strip() else [line]
            added[text] -= 1
        if now and b"\0" not in now:
            entries[path] = f"100644 {git('hash-object', '-w', '--stdin', stdin=b''.join(kept)).text}\t{path}"
    tree = objects.edit_tree(git, undone.tree, entries.values()) if entries else undone.tree
    return Merge(tree, tuple(path for path in undone.conflicts if path not in entries), undone.stale)
