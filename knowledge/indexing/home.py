"""Where a project's graph is kept: its file, the lock of its one writer, and its upkeep."""

import contextlib
import os
import time
from collections.abc import Generator

import apsw

from ...storage.graph import file, readings
from . import locks
from .edition import edition
from .reports import Listener, Progress

_SIDE_FILES = ("", "-wal", "-shm")
_OTHER_EDITIONS, _TIDY_GAP, _WEEK = 2, 3600, 7 * 86400


class Busy(Exception):
    """Another pass went on for longer than the caller would wait."""


class Home:
    def __init__(self, project_folder: str) -> None:
        self.folder = os.path.join(project_folder, "graph")
        self.path = os.path.join(self.folder, f"{edition()}.db")
        self.slots = os.path.join(os.path.dirname(os.path.dirname(project_folder)), "parse-slots")

    def open(self) -> apsw.Connection | None:
        return file.existing(self.path)

    def create(self) -> apsw.Connection:
        """By the lock's holder."""
        self._remove(self.path)
        os.close(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600))
        return file.connect(self.path)

    def lock(self, name: str) -> str:
        if not os.path.isdir(self.folder):
            for folder in (os.path.dirname(self.slots), os.path.dirname(self.folder), self.folder):
                os.makedirs(folder, mode=0o700, exist_ok=True)
        return os.path.join(self.folder, f"{edition()}.{name}")

    @contextlib.contextmanager
    def turn(self, patience: float | None = None, listener: Listener = lambda _: None) -> Generator[None]:
        try:
            if (held := locks.wait_for(self.lock("lock"), patience, lambda: listener(Progress("pass")))) is None:
                raise Busy
            try:
                yield
            finally:
                os.close(held)
        finally:
            listener(Progress("over"))

    def identity(self) -> int | None:
        with contextlib.suppress(OSError):
            return os.stat(self.path).st_ino
        return None

    def discard(self, identity: int | None, patience: float | None = None) -> None:
        """Unless someone else has done so. Those who have it open go on with what they have."""
        with self.turn(patience):
            if identity in (None, self.identity()):
                self._remove(self.path)

    def size(self) -> int:
        return sum(os.path.getsize(path) for end in _SIDE_FILES[:2] if os.path.exists(path := self.path + end))

    def tidy_if_due(self, connection: apsw.Connection) -> None:
        with contextlib.suppress(FileNotFoundError):
            if abs(time.time() - os.stat(self.lock("tidied")).st_mtime) < _TIDY_GAP:
                return
        self._tidy(connection)

    def collect(self, cutoff: float, dry_run: bool) -> int:
        """How many parts went that were last used before `cutoff`. Beside a pass, none does."""
        if os.path.isdir(self.folder):
            with contextlib.suppress(Busy, *file.TROUBLE), self.turn(0):
                try:
                    return self._tidy(self.open(), cutoff, dry_run)
                except Exception as error:
                    if not file.shows_damage(error):
                        raise
                if not dry_run:
                    self._remove(self.path)
                return 1
        return 0

    def _tidy(self, connection: apsw.Connection | None, cutoff: float = 0, dry_run: bool = False) -> int:
        dropped = self._drop_other_editions(cutoff, dry_run)
        if connection:
            with file.writing(connection, keep=not dry_run):
                dropped += readings.drop_views(connection, cutoff) + readings.drop_contents(connection, cutoff)
        if connection and not dry_run:
            file.shrink(connection)
            with open(self.lock("tidied"), "w"):
                os.utime(self.lock("tidied"))
        return dropped

    def _drop_other_editions(self, cutoff: float, dry_run: bool) -> int:
        used: dict[str, float] = {}
        for entry in os.scandir(self.folder):
            with contextlib.suppress(FileNotFoundError):
                if (name := entry.name.partition(".")[0]) != edition():
                    used[name] = max(used.get(name, 0), entry.stat().st_mtime)
        dropped = 0
        for rank, name in enumerate(sorted(used, key=used.__getitem__, reverse=True)):
            is_old = rank >= _OTHER_EDITIONS or used[name] <= max(cutoff, time.time() - _WEEK)
            if is_old and (held := locks.take(os.path.join(self.folder, f"{name}.lock"))) is not None:
                dropped += 1
                for entry in [] if dry_run else sorted(os.listdir(self.folder)):
                    if entry.partition(".")[0] == name:
                        self._remove(os.path.join(self.folder, entry))
                os.close(held)
        return dropped

    def _remove(self, path: str) -> None:
        for end in _SIDE_FILES:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path + end)
