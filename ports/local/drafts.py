"""The code that a running agent has written so far. Git is not run in a worktree that an agent can still change."""

import contextlib
import os
import stat

from ..syntax.catalog import language_of

_MOST_SEEN, _MOST_READ, _LARGEST_BYTES = 20_000, 50, 512 << 10
_MADE_BY_TOOLS = frozenset({"node_modules", "__pycache__", "target", "build", "dist", "vendor", "venv"})


def written_since(worktree: str, mark: str) -> dict[str, str]:
    """Since the file `mark` was, by path. No link is followed."""
    found, seen, moment = dict[str, str](), 0, os.path.getmtime(mark)
    for folder, inner, names in os.walk(worktree):
        inner[:] = [name for name in inner if not name.startswith(".") and name not in _MADE_BY_TOOLS]
        for path in (os.path.join(folder, name) for name in names if language_of(name)):
            with contextlib.suppress(OSError):
                status = os.lstat(path)
                if stat.S_ISREG(status.st_mode) and status.st_mtime >= moment and status.st_size <= _LARGEST_BYTES:
                    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
                        text = (opened.read(_LARGEST_BYTES) or b"").decode("utf-8-sig", errors="replace")
                    found[os.path.relpath(path, worktree)] = text
            if len(found) >= _MOST_READ:
                return found
        if (seen := seen + len(names)) >= _MOST_SEEN:
            break
    return found
