"""Space that is held beside the database, and given up so that it can still be written when the disk is full."""

import contextlib
import os

BYTES = 4 << 20
_ONE_COMMIT = 256 << 10


def free_bytes(database: str) -> float:
    try:
        disk = os.statvfs(database)
    except OSError:
        return float("inf")
    return disk.f_bavail * disk.f_frsize if disk.f_blocks else float("inf")


def take_on(database: str) -> bool:
    """Whether it is there now. It is made only where there is plenty of room."""
    path = f"{database}.ballast"
    with contextlib.suppress(OSError):
        if os.path.exists(path) and os.path.getsize(path) == BYTES:
            return True
        if os.path.isfile(database) and free_bytes(database) > 4 * BYTES:
            with open(path, "wb") as file:
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), 0, BYTES)
                else:
                    file.write(bytes(BYTES))
            return True
    return False


def give_up(database: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(f"{database}.ballast")


def make_room(database: str) -> bool:
    """Whether a commit fits, after giving up the ballast if need be."""
    if free_bytes(database) < _ONE_COMMIT:
        give_up(database)
        return free_bytes(database) >= _ONE_COMMIT
    return True
