"""The pool of worktrees. One is reused by checking out the next commit, so a task costs its diff."""

import logging
import os
import shutil
import threading
from collections.abc import Hashable, Mapping
from hashlib import sha256
from pathlib import Path

from .. import room
from ..git.checkouts import WORKTREE_LIST_LOCK
from ..git.process import Git, GitError
from .worktree import Worktree

_GATE = "-gate"

log = logging.getLogger(__name__)


class Pool:
    def __init__(self, git: Git, common_dir: Path, folder: Path) -> None:
        self._git, self._admins, self._folder = git, common_dir / "worktrees", folder
        # Tells this pool's entries in git's folder from the user's, and from another data directory's.
        self._prefix = f"cohorte-{sha256(os.fsencode(folder)).hexdigest()[:6]}-"
        self._lock = threading.Lock()
        self._free: list[Worktree] = []
        self._held: dict[Hashable, Worktree] = {}

    def recover(self, in_use: Mapping[Hashable, str]) -> None:
        """Finds the worktrees again, and clears away those whose making was cut short."""
        self._folder.mkdir(parents=True, exist_ok=True)
        self._free = []
        self._held = {holder: self.at(path) for holder, path in in_use.items()}
        taken = {worktree.path for worktree in self._held.values()}
        for admin in self._admins.glob(f"{self._prefix}*"):
            if not (self._folder / admin.name).is_dir():
                shutil.rmtree(admin)
        for path in sorted({path for path in self._folder.glob(f"{self._prefix}*") if not path.suffix} - taken):
            worktree = self.at(str(path))
            if not worktree.was_checked_out:
                _discard(worktree)
            elif worktree.admin.is_dir():
                self._free.append(worktree)

    def at(self, path: str) -> Worktree:
        return Worktree(self._git, Path(path), self._admins / Path(path).name)

    def prepare(self, holder: Hashable, commit: str, for_gate: bool) -> Worktree:
        """The holder's own worktree, or the one that was used last, or a new one, at this commit."""
        while worktree := self._take(holder, for_gate):
            secured = False
            try:
                condition, secured = worktree.secure(), True
                worktree.reset_to(commit, condition)
                return worktree
            except (GitError, OSError) as error:
                self.check_machine(error)
                log.warning("The worktree %s is left as it is and will not be reused: %s", worktree.path, error)
                self.retire(holder)
            if secured:  # the fault may be the commit's, and would then spoil every worktree in turn
                break
        worktree = self._create(commit, for_gate)
        try:
            worktree.reset_to(commit)
        except (GitError, OSError):
            _discard(worktree)
            raise
        self._held[holder] = worktree
        return worktree

    def release(self, holder: Hashable) -> None:
        with self._lock:
            if worktree := self._held.pop(holder, None):
                self._free.append(worktree)

    def retire(self, holder: Hashable) -> None:
        with self._lock:
            self._held.pop(holder, None)

    def remove_unused(self, since: float, dry_run: bool) -> int:
        """Each is saved first, and stays if that fails. No job may be running."""
        self.recover({})
        removed = 0
        for worktree in [each for each in self._free if each.last_used <= since]:
            try:
                if not dry_run:
                    worktree.secure()
                    _discard(worktree)
                removed += 1
            except (GitError, OSError) as error:
                log.warning("The worktree %s stays, since it could not be saved: %s", worktree.path, error)
        return removed

    def check_machine(self, error: Exception) -> None:
        """Raises if the disk is full or git fails everywhere just now, so that no worktree or agent takes the blame."""
        if room.is_to_blame(error, str(self._folder), str(self._admins.parent)):
            raise error
        self._git("rev-parse", "--git-dir")

    def _take(self, holder: Hashable, for_gate: bool) -> Worktree | None:
        with self._lock:
            suitable = (each for each in reversed(self._free) if each.path.name.endswith(_GATE) == for_gate)
            if holder not in self._held and (worktree := next(suitable, None)):
                self._free.remove(worktree)
                self._held[holder] = worktree
            return self._held.get(holder)

    def _create(self, commit: str, for_gate: bool) -> Worktree:
        path = self._folder / f"{self._prefix}{os.urandom(4).hex()}{_GATE if for_gate else ''}"
        # Git's own bookkeeping races when worktrees are added at once; the checkouts can run side by side.
        with WORKTREE_LIST_LOCK:
            add = ("-c", "core.sparseCheckout=false", "worktree", "add", "--quiet", "--detach", "--no-checkout")
            self._git(*add, str(path), commit)
        return self.at(str(path))


def _discard(worktree: Worktree) -> None:
    """Only for one that was saved, or that no job was ever given."""
    # First: after a kill it then counts as half made, and `recover` clears it away.
    worktree.path.with_suffix(".seal").unlink(missing_ok=True)
    (worktree.admin / "index").unlink(missing_ok=True)
    with WORKTREE_LIST_LOCK:
        shutil.rmtree(worktree.admin, ignore_errors=True)
    shutil.rmtree(worktree.path, ignore_errors=True)
    shutil.rmtree(worktree.path.with_suffix(".setup"), ignore_errors=True)
