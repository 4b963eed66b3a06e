"""Sending a project's heralds home, for a stop, a restore or an upgrade. What they have not posted stays spooled.

Both signs are locks, so a process that is killed leaves no stale one behind.
"""

import contextlib
import fcntl
import os
import signal
import time
from collections.abc import Callable, Generator

from ..ports import locks
from ..storage import bell
from .project import HERALD_NAME

GRACE_SECONDS = 5.0  # for the posts that are due, or under way
_ROLL, _ORDER = "heralds.alive", "heralds.dismissed"


@contextlib.contextmanager
def enlisted(folder: str) -> Generator[int]:
    """A descriptor for a new herald to inherit, so that it is known of before it has run a line."""
    with open(os.path.join(folder, _ROLL), "ab") as roll:
        fcntl.flock(roll, fcntl.LOCK_SH)
        yield roll.fileno()


def is_ordered(folder: str) -> bool:
    return locks.probe(os.path.join(folder, _ORDER))[0] is not None


def dismiss(folder: str, database: str, is_supervised: Callable[[], object]) -> None:
    """Returns when they are gone. A supervisor keeps its own."""
    if not _any_alive(folder):
        return
    with open(os.path.join(folder, _ORDER), "a+b") as order:
        fcntl.lockf(order, fcntl.LOCK_SH)
        bell.ring(database)
        began = time.monotonic()
        while _any_alive(folder) and not is_supervised() and (waited := time.monotonic() - began) < 3 * GRACE_SECONDS:
            if waited > GRACE_SECONDS and (pid := locks.probe(os.path.join(folder, HERALD_NAME))[0]):
                _end(pid)
            time.sleep(0.01)


def _any_alive(folder: str) -> bool:
    try:
        with open(os.path.join(folder, _ROLL), "rb") as roll:
            fcntl.flock(roll, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _end(pid: int) -> None:
    """With any program that it has handed a post to. The journal treats that post as after a crash."""
    import psutil

    with contextlib.suppress(psutil.Error):
        (herald := psutil.Process(pid)).suspend()  # so that it starts no other, and records no failure of this one
        try:
            for each in herald.children(recursive=True):
                with contextlib.suppress(OSError):
                    os.kill(each.pid, signal.SIGKILL)
        finally:
            herald.kill()
