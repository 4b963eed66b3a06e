"""Merges that leave no ancestry: a squash or a rebase is told by its content."""

from ...domain.plan import SharedFiles
from . import merging, objects
from .process import Git

_MOST_PATHS = 20
_MOST_TRIED = 12


def taken_in_by(git: Git, base: str, tip: str) -> str | None:
    """The first commit of the base that holds all of a branch's changes. Later ones may have changed them again."""
    if not (fork := git("merge-base", base, tip, allow=(0, 1)).text):
        return None
    if not (paths := [change.path for change in objects.changes(git, fork, tip)]):
        return fork
    since = ("--first-parent", "--reverse", f"{fork}..{base}", "--", *paths[:_MOST_PATHS])
    touching = git("rev-list", *since).text.split()
    for commit in dict.fromkeys([*touching[:_MOST_TRIED], *touching[-1:]]):
        merge = merging.merge(git, commit, tip, SharedFiles())
        if not merge.conflicts and merge.tree == objects.tree_of(git, commit):
            return commit
    return None


def is_reverted(git: Git, base: str, commit: str) -> bool:
    """And that revert stands."""
    reverts = git("rev-list", "--fixed-strings", f"--grep=This reverts commit {commit}", f"{commit}..{base}", "--")
    return any(not is_reverted(git, base, each) for each in reverts.text.split())
