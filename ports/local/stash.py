"""All worktrees share one stash with the user, so agents are kept from it."""

import contextlib
import os
import re
import threading
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from ...domain.refs import OUR_REFS
from ..git import objects
from ..git.process import Git

# Only `git stash` reads this setting, and it stops at a value that is no boolean, which it prints.
_DENIAL = '[stash]\n\tshowStat = "git stash is denied: all worktrees share the stash. Copy files aside instead."\n'


class Stash:
    def __init__(self, git_folder: str) -> None:
        self._git_folder = git_folder
        self._lock = threading.Lock()

    @cached_property
    def denial(self) -> dict[str, str]:
        """Variables that make `git stash` fail in this repository, and leave the ones that tests make alone."""
        path = Path(self._git_folder, "cohorte", "no-stash.config")
        with self._lock:
            if not path.is_file() or path.read_text(errors="replace") != _DENIAL:
                path.parent.mkdir(exist_ok=True)
                path.write_text(_DENIAL)
        pattern = re.sub(r"[*?\[\\\n]", "?", self._git_folder)
        rules = [f"{_quoted(f'includeIf.gitdir:{pattern}{below}.path')}={_quoted(str(path))}" for below in ("", "/")]
        return {"GIT_CONFIG_PARAMETERS": " ".join(filter(None, (os.environ.get("GIT_CONFIG_PARAMETERS"), *rules)))}

    def entries(self) -> list[str]:
        """Read from git's own file, which saves a process for each job."""
        with contextlib.suppress(OSError), open(f"{self._git_folder}/logs/refs/stash", "rb") as log:
            return [found[1].decode() for line in log if (found := re.match(rb"\w+ (\w+) ", line))]
        return []

    def keep_dropped(self, before: Collection[str]) -> str:
        """The user may have dropped them on purpose, so they go under a ref and not back. Returns what to tell."""
        told = ""
        for commit in sorted(set(before).difference(self.entries())) if before else ():
            if objects.resolve(git := Git([f"--git-dir={self._git_folder}"]), commit):
                ref = f"{OUR_REFS}/salvaged/{commit[:12]}"
                git("update-ref", ref, commit, allow=None)  # another job may be doing the same
                told += f"\nA stash was dropped while this job ran. To get it back: git stash store {ref}\n"
        return told


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
