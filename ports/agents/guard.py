"""Whether an agent's file tool may write to a path."""

import os

from ...domain.scope import Scope
from ...domain.text import listing


class WriteGuard:
    def __init__(self, worktree: str, entries: list[str]) -> None:
        self._worktree, self._entries, self._scope = os.path.realpath(worktree), entries, Scope(entries)

    def objection(self, path: object) -> str | None:
        """Why not, in words for the agent; None if it may. Whatever cannot be understood is denied."""
        if not isinstance(path, str) or not path or "\0" in path:
            return "The tool call names no file."
        # The tool may resolve `..` before it follows links or after, so both readings must be allowed.
        full = os.path.join(self._worktree, os.path.expanduser(path.strip()))
        for real in {os.path.realpath(full), os.path.realpath(os.path.normpath(full))}:
            relative = os.path.relpath(real, self._worktree)
            parts = relative.split(os.sep)
            if parts[0] in (os.pardir, os.curdir):
                return f"{path} is outside your worktree, {self._worktree}."
            if ".git" in map(str.lower, parts):
                return f"{path} belongs to git."
            if not self._scope.covers(relative):
                return f"{relative} is outside your scope. You may change only: {listing(self._entries, 30)}."
        return None
