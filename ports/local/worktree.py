"""One pooled worktree. Nothing in it is overwritten before it is saved."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from ...domain.refs import OUR_REFS
from ...domain.work import Snapshot
from ..git import objects
from ..git.process import Git, GitError
from . import staging, submodules

# What an agent's unfinished git commands leave in the worktree's own part of git's folder.
_LEFTOVERS = ("rebase-merge", "rebase-apply", "sequencer", "MERGE_", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_")
_NO_SYNC = ("-c", "core.fsync=none")
_SETTINGS = ("core.sparseCheckout=false", "core.ignoreStat=false", "core.logAllRefUpdates=false")


class Condition(NamedTuple):
    commit: str | None  # if the files are exactly that commit's
    has_loose_files: bool


UNKNOWN = Condition(None, has_loose_files=True)


class Worktree:
    def __init__(self, git: Git, path: Path, admin: Path) -> None:
        self.path, self.admin = path, admin
        # Named outright, so that no damage inside the worktree can turn a call to another repository.
        place = ("-C", str(path), f"--git-dir={admin}", f"--work-tree={path}")
        self.git = git.at(*place, *(word for setting in _SETTINGS for word in ("-c", setting)))
        self._seal = Path(f"{path}.seal")  # the commit and the index, as cohorte last left them
        self._distrusted = admin / "cohorte-confined"

    @property
    def exists(self) -> bool:
        return self.path.is_dir() and self.admin.is_dir()

    @property
    def was_checked_out(self) -> bool:
        return (self.admin / "index").exists() or self._seal.exists()

    @property
    def last_used(self) -> float:
        return (self._seal if self._seal.exists() else self.path).stat().st_mtime

    def distrust(self) -> None:
        """A confined job is to run here. From now on git follows no pointer that such a job could have made."""
        self._distrusted.touch()

    def secure(self) -> Condition:
        """Saves to a ref whatever cohorte did not leave here."""
        self._repair()
        options = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=none")
        lines = self.git("status", *options, "--untracked-files=normal", "--ignored=matching").fields
        head, kinds = lines[0].removeprefix("# branch.oid "), {line[0] for line in lines}
        is_ours = [head] == self._sealed()[:1]
        if kinds <= {"#", "!"} and is_ours:
            return UNKNOWN if (self.path / ".gitmodules").exists() else Condition(head, has_loose_files="!" in kinds)
        parent = None if head == "(initial)" else head
        found = self._commit_all(parent, "Work found in a pooled worktree\n", self.path.with_suffix(".attic"))
        # A kill between a checkout and its seal leaves a HEAD that is not sealed, and is safe all the same.
        is_safe = is_ours or (parent and self.git("for-each-ref", "--count=1", "--contains", parent).out)
        if found.changes or not is_safe:
            objects.set_ref(self.git, f"{OUR_REFS}/salvaged/{found.commit[:12]}", found.commit, None)
        return UNKNOWN

    def changed_files(self) -> list[str]:
        self._repair()
        return self.git("diff", "--name-only", "-z", "--no-ext-diff", "--ignore-submodules", "HEAD", "--").fields

    def reset_to(self, commit: str, condition: Condition = UNKNOWN) -> None:
        if condition.commit == commit:
            return
        self._repair()
        self.git(*_NO_SYNC, "checkout", "--quiet", "--force", "--detach", commit)
        if condition.has_loose_files:  # even ignored ones, since this commit may not ignore them
            self.git("clean", "-ffdq")
        submodules.pin(self.git, self.path, self.admin, self.admin.parent.parent)
        self._put_seal(commit)

    def snapshot(self, parent: str, message: str, attic: Path) -> Snapshot:
        """All that is here, ignored files only if staged. HEAD then keeps the commit from being pruned."""
        self._repair()
        snapshot = self._commit_all(parent, message, attic)
        if len((self.admin / "HEAD").read_bytes().partition(b" ")[0]) == len(snapshot.commit) + 1:
            _overwrite(self.admin / "HEAD", snapshot.commit)  # detached, and a plain file: this saves a process
        else:
            self.git(*_NO_SYNC, "update-ref", "--no-deref", "HEAD", snapshot.commit)
        self._put_seal(snapshot.commit)
        return snapshot

    def _commit_all(self, parent: str | None, message: str, attic: Path) -> Snapshot:
        stranded = submodules.set_aside_changes(self.git, self.path, attic)
        staging.stage_everything(self.git, self.path, self.admin, attic)
        changes = staging.staged_changes(self.git, self.path, parent) if parent else []
        commit = objects.commit(self.git, self.git("write-tree").text, [parent] if parent else [], message)
        return Snapshot(commit, tuple(changes), tuple(stranded))

    def _repair(self) -> None:
        """None of the last job's processes is alive, so every lock here is stale."""
        for name in (names := os.listdir(self.admin)):
            if name.endswith(".lock") or name.startswith(_LEFTOVERS):
                entry = self.admin / name
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        link = self.path / ".git"
        if self._distrusted.name in names:
            submodules.disarm(self.git, self.path, self.admin, self.path.with_suffix(".attic"))
            if link.is_symlink() or (link.is_file() and submodules.pointed_at(link) != self.admin.resolve()):
                link.unlink()
        if not link.is_file():
            if link.exists():
                raise GitError(f"{link} was replaced by another repository")
            link.write_bytes(b"gitdir: %s\n" % os.fsencode(self.admin))
        if self.was_checked_out and self._sealed()[1:] != [self._index_stamp()]:
            (self.admin / "info/sparse-checkout").unlink(missing_ok=True)
            staging.unhide_files(self.git, self.path)

    def _sealed(self) -> list[str]:
        with contextlib.suppress(FileNotFoundError):
            return self._seal.read_text(errors="replace").split()
        return []

    def _put_seal(self, commit: str) -> None:
        _overwrite(self._seal, f"{commit} {self._index_stamp():64}")

    def _index_stamp(self) -> str:
        with contextlib.suppress(FileNotFoundError):
            stat = (self.admin / "index").stat()
            return f"{stat.st_ino}:{stat.st_size}:{stat.st_ctime_ns}"
        return "none"


def _overwrite(path: Path, text: str) -> None:
    """In place, since ext4 flushes a file that is replaced. A write that a power cut loses costs only a salvage."""
    fd = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        os.write(fd, text.encode())
    finally:
        os.close(fd)
