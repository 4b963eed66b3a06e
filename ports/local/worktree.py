"""One pooled worktree. Nothing in it is overwritten before it is in a commit."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from ...domain.refs import OUR_REFS
from ..git import objects
from ..git.process import Git, GitError

# What an agent's unfinished git commands leave in the worktree's own part of git's folder.
_LEFTOVERS = ("rebase-merge", "rebase-apply", "sequencer", "MERGE_", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_")
_NO_SYNC = ("-c", "core.fsync=none")
_NESTED_ROUNDS = 5


class Condition(NamedTuple):
    commit: str | None  # if the files are exactly that commit's
    has_loose_files: bool


UNKNOWN = Condition(None, has_loose_files=True)


class Worktree:
    def __init__(self, git: Git, path: Path, admin: Path) -> None:
        self.path, self.admin = path, admin
        # Named outright, so that no damage inside the worktree can turn a call to another repository.
        place = ("-C", str(path), f"--git-dir={admin}", f"--work-tree={path}")
        self._git = git.at(*place, "-c", "core.sparseCheckout=false", "-c", "core.logAllRefUpdates=false")
        self._seal = path.with_suffix(".head")  # the commit that cohorte last left it at

    @property
    def was_checked_out(self) -> bool:
        return (self.admin / "index").exists() or self._seal.exists()

    def secure(self) -> Condition:
        """Saves to a ref whatever cohorte did not leave here."""
        self._repair()
        options = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames")
        lines = self._git("status", *options, "--untracked-files=normal", "--ignored=matching").fields
        head, kinds = lines[0].removeprefix("# branch.oid "), {line[0] for line in lines}
        if kinds <= {"#", "!"} and head == self._sealed():
            return Condition(head, has_loose_files="!" in kinds)
        self._salvage(None if head == "(initial)" else head)
        return UNKNOWN

    def reset_to(self, commit: str, condition: Condition = UNKNOWN) -> None:
        if condition.commit == commit:
            return
        self._repair()
        self._git(*_NO_SYNC, "checkout", "--quiet", "--force", "--detach", commit)
        if condition.has_loose_files:  # even ignored ones, since this commit may not ignore them
            self._git("clean", "-ffdq")
        _overwrite(self._seal, commit)

    def snapshot(self, parent: str, message: str, attic: Path) -> str:
        """A commit of all that is here, ignored files only if staged. HEAD then keeps it from being pruned."""
        self._repair()
        self._stage_everything(attic)
        commit = objects.commit(self._git, self._git("write-tree").text, [parent], message)
        if len((self.admin / "HEAD").read_bytes().partition(b" ")[0]) == len(commit) + 1:
            _overwrite(self.admin / "HEAD", commit)  # detached, and a plain file: this saves a process
        else:
            self._git(*_NO_SYNC, "update-ref", "--no-deref", "HEAD", commit)
        _overwrite(self._seal, commit)
        return commit

    def _salvage(self, head: str | None) -> None:
        self._stage_everything(self.path.with_suffix(".nested"))
        message = "Work found in a pooled worktree\n"
        commit = objects.commit(self._git, self._git("write-tree").text, [head] if head else [], message)
        objects.set_ref(self._git, f"{OUR_REFS}/salvaged/{commit[:12]}", commit, None)

    def _stage_everything(self, attic: Path) -> None:
        """Git takes no files from a repository made inside this one, so that one's own folder moves to the attic."""
        for _ in range(_NESTED_ROUNDS):
            result = self._git("add", "--all", "--ignore-errors", allow=None)
            if not result.code and "embedded git repository" not in result.error:
                return
            untracked = self._git("ls-files", "-z", "--others", "--exclude-standard").fields
            staged = self._git("ls-files", "-z", "--stage").fields
            links = [entry.partition("\t")[2] for entry in staged if entry.startswith("160000")]
            nested = [path for path in (*untracked, *links) if (self.path / path / ".git").is_dir()]
            if not nested:
                break
            for path in nested:
                self._git("update-index", "--force-remove", "--", path.rstrip("/"))
                (attic / path).mkdir(parents=True, exist_ok=True)
                shutil.move(self.path / path / ".git", attic / path / f"git-{os.urandom(4).hex()}")
        self._git("add", "--all")

    def _repair(self) -> None:
        """None of the last job's processes is alive, so every lock here is stale."""
        for name in os.listdir(self.admin):
            if name.endswith(".lock") or name.startswith(_LEFTOVERS):
                entry = self.admin / name
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        if not (link := self.path / ".git").is_file():
            if link.exists():
                raise GitError(f"{link} was replaced by another repository")
            link.write_bytes(b"gitdir: %s\n" % os.fsencode(self.admin))

    def _sealed(self) -> str | None:
        with contextlib.suppress(FileNotFoundError):
            return self._seal.read_text(errors="replace")


def _overwrite(path: Path, commit: str) -> None:
    """In place, since ext4 flushes a file that is replaced. A write that a power cut loses costs only a salvage."""
    fd = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        os.write(fd, commit.encode())
    finally:
        os.close(fd)
