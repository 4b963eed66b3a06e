"""The signs by which a runner knows that a silent agent is at work, or is done."""

import contextlib
import fcntl
import json
import os
import time
from typing import Any


def newest_change(worktree: str) -> float:
    newest = 0.0
    for folder, _, names in os.walk(worktree):
        for name in (os.curdir, *names):
            with contextlib.suppress(OSError):
                newest = max(newest, os.lstat(os.path.join(folder, name)).st_ctime)
    return newest


def clock_gap() -> float:
    """It grows by as long as the machine sleeps."""
    return time.time() - time.monotonic()


def wake_on_new_files(folder: str) -> bool:
    """Asks Linux for a SIGIO whenever a file appears in the folder. False where that cannot be had."""
    try:
        fcntl.fcntl(os.open(folder, os.O_RDONLY), fcntl.F_NOTIFY, fcntl.DN_CREATE | fcntl.DN_MULTISHOT)
    except (OSError, AttributeError):
        return False
    return True


def is_final(result: bytes | None, access: str) -> bool:
    """A worker's note, or its request for paths, may come long before its work is done."""
    try:
        report: Any = json.loads(result or b"")
        return access == "read" or "status" in report
    except (ValueError, TypeError, RecursionError):
        return False
