"""All projects share one database. Changing its format, or replacing it, waits until no supervisor uses it."""

import contextlib
import fcntl
import os
from collections.abc import Generator

from ..domain.errors import Refusal
from ..ports import locks
from . import dismissal
from .link import listener_of
from .project import DATABASE_NAME, HERALD_NAME, PRESENCE_NAME
from .watcher import CONTROL_SOCKET, WATCHER


def users(data_dir: str) -> list[int]:
    """The pids of watchers, then of supervisors, then of heralds: the order in which to end them."""
    folders = _folders(data_dir)
    watchers = [locks.probe(f"{folder}/{WATCHER}")[0] for folder in folders]
    # A build of database format 1 holds no lock here, and is known by its socket.
    supervisors = [
        locks.probe(f"{folder}/{PRESENCE_NAME}")[0] or listener_of(f"{folder}/{CONTROL_SOCKET}") for folder in folders
    ]
    heralds = [locks.probe(f"{folder}/{HERALD_NAME}")[0] for folder in folders]
    return [pid for pid in (*watchers, *supervisors, *heralds) if pid]


def dismiss_heralds(data_dir: str) -> None:
    """Where nothing else uses the database: a wait for a channel is no reason to refuse."""
    folders = _folders(data_dir)

    def is_supervised() -> bool:
        return any(locks.probe(f"{folder}/{PRESENCE_NAME}")[0] for folder in folders)

    for folder in folders:
        dismissal.dismiss(folder, os.path.join(data_dir, DATABASE_NAME), is_supervised)


def _folders(data_dir: str) -> list[str]:
    projects = os.path.join(data_dir, "projects")
    return [entry.path for entry in os.scandir(projects)] if os.path.isdir(projects) else []


def refuse_migration(data_dir: str) -> None:
    if pids := " ".join(map(str, users(data_dir))):
        raise Refusal(
            f"This cohorte has to change the database's format, and an older one still supervises a run ({pids}).",
            f"Let it finish; `cohorte fleet status` works meanwhile. Or hand over now: `kill {pids}`, which leaves "
            "the agents working, then `cohorte fleet up --resume` in each repository that had a run.",
            code="UPGRADE_WAITS",
            retryable=True,
        )


@contextlib.contextmanager
def door(data_dir: str, how: int = fcntl.LOCK_EX) -> Generator[None]:
    """A restore holds it shut. A supervisor passes once `users` can see it, before it opens the database."""
    with open(os.path.join(data_dir, "restore.lock"), "ab") as file:
        fcntl.flock(file, how)
        yield
