"""Where a line of one commit is in another, so that a finding or a comment stays on its line after a fix."""

import re

from ...ports.git.process import Git

_RANGES = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_MOST_COMPARED, _PATCH_BYTES = 30, 4 << 20


class Drift:
    def __init__(self, git: Git, target: str) -> None:
        self._git, self._target = git, target
        self._hunks: dict[tuple[str, str], list[tuple[int, ...]]] = {}

    def line(self, commit: str | None, path: str, line: int) -> int:
        """A line that was rewritten goes to what replaced it."""
        shift = 0
        for old, removed, new, added in self._changes(commit, path) if commit not in (None, self._target) else ():
            if line < old + (not removed):
                break
            if line < old + removed:
                return max(1, new + min(line - old, max(0, added - 1)))
            shift += added - removed
        return line + shift

    def _changes(self, commit: str | None, path: str) -> list[tuple[int, ...]]:
        key = commit or "", path
        if key not in self._hunks and len(self._hunks) < _MOST_COMPARED:
            patch = self._git(
                "diff-tree", "-r", "-U0", key[0], self._target, "--", path, allow=None, limit=_PATCH_BYTES
            )
            self._hunks[key] = [tuple(int(each or 1) for each in found) for found in _RANGES.findall(patch.out)]
        return self._hunks.get(key, [])
