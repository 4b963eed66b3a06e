"""Making a worktree's index say what a job really changed: no less, and no more."""

import hashlib
import os
import shutil
from pathlib import Path

from ...domain.work import Change
from ..git.process import Git
from .submodules import is_foreign

_NESTED_ROUNDS = 5


def unhide_files(git: Git, folder: Path) -> None:
    """Git overlooks a file that is marked skip-worktree or assume-unchanged, and so would scope and the gate."""
    hidden = [entry for entry in git("ls-files", "-z", "-v").fields if entry[0] == "S" or entry[0].islower()]
    if not hidden:
        return
    for flag in ("--no-skip-worktree", "--no-assume-unchanged"):
        git("update-index", flag, "-z", "--stdin", stdin=_listed([entry[2:] for entry in hidden]))
    # A sparse checkout leaves files out; it does not delete them.
    absent = [entry[2:] for entry in hidden if entry[0] in "Ss" and not os.path.lexists(folder / entry[2:])]
    git("checkout-index", "-z", "--stdin", stdin=_listed(absent))


def stage_everything(git: Git, folder: Path, admin: Path, attic: Path) -> None:
    """Git takes no files from a repository made inside this one, so that one's own folder moves to the attic."""
    for _ in range(_NESTED_ROUNDS):
        result = git("add", "--all", "--ignore-errors", allow=None)
        if not result.code and "embedded git repository" not in result.error:
            return
        untracked = git("ls-files", "-z", "--others", "--exclude-standard").fields
        staged = git("ls-files", "-z", "--stage").fields
        links = [entry.partition("\t")[2] for entry in staged if entry.startswith("160000")]
        nested = [path for path in (*untracked, *links) if is_foreign(folder, path, admin)]
        if not nested:
            break
        for path in nested:
            git("update-index", "--force-remove", "--", path.rstrip("/"))
            (attic / path).mkdir(parents=True, exist_ok=True)
            shutil.move(folder / path / ".git", attic / path / f"git-{os.urandom(4).hex()}")
    git("add", "--all")


def staged_changes(git: Git, folder: Path, parent: str) -> list[Change]:
    """Takes back those that are git's own: a file committed before its line-ending or LFS rule is restaged as new."""
    fields = git("diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=none", parent, "--").fields
    changes: list[Change] = []
    untouched: list[str] = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, mode, old_object, _, status = header.removeprefix(":").split()
        if old_mode == mode and mode.startswith("100") and _holds_exactly(folder / path, old_object):
            untouched.append(f"{mode} {old_object}\t{path}")
        else:
            changes.append(Change(path, added=status == "A"))
    if untouched:
        git("update-index", "-z", "--index-info", stdin=_listed(untouched))
    return changes


def _holds_exactly(path: Path, blob: str) -> bool:
    with path.open("rb") as file:
        header = b"blob %d\0" % os.fstat(file.fileno()).st_size
        digest = hashlib.file_digest(file, lambda: hashlib.new("sha1" if len(blob) == 40 else "sha256", header))
    return digest.hexdigest() == blob


def _listed(entries: list[str]) -> bytes:
    return os.fsencode("".join(f"{entry}\0" for entry in entries))
