"""Learning from the kernel that a job's output has grown: inotify on Linux. Elsewhere the caller looks at intervals."""

import contextlib
import ctypes
import os
from collections.abc import Mapping
from typing import Generic, TypeVar

from .folder import JobFolder

K = TypeVar("K")

_MODIFIED, _MOVED_IN, _CREATED = 0x2, 0x80, 0x100


class Growth(Generic[K]):
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        self._fd: int = getattr(self._libc, "inotify_init1", _unavailable)(os.O_NONBLOCK | os.O_CLOEXEC)
        self._watches: set[int] = set()
        self._seen: dict[K, object] = {}

    def fileno(self) -> int | None:
        """Readable when a followed folder has changed. None where the kernel offers nothing."""
        return self._fd if self._fd >= 0 else None

    def clear(self) -> None:
        with contextlib.suppress(OSError):
            os.read(self._fd, 1 << 20)

    def grown(self, folders: Mapping[K, str]) -> frozenset[K]:
        """Follows these jobs from now on. Gives those that are new, or have changed since the last call."""
        if self._fd >= 0:
            watches = {self._watch(path) for path in folders.values()}
            for stale in self._watches - watches:
                self._libc.inotify_rm_watch(self._fd, stale)
            self._watches = watches
        before, self._seen = self._seen, {key: _version(JobFolder(path)) for key, path in folders.items()}
        return frozenset(key for key, version in self._seen.items() if before.get(key) != version)

    def close(self) -> None:
        if self._fd >= 0:
            os.close(self._fd)

    def _watch(self, path: str) -> int:
        """Until a folder is made, the nearest one above it."""
        watch: int = self._libc.inotify_add_watch(self._fd, os.fsencode(path), _MODIFIED | _MOVED_IN | _CREATED)
        if watch >= 0 or os.path.isdir(path) or path == os.path.dirname(path):
            return watch
        above = self._watch(os.path.dirname(path))
        if not os.path.isdir(path):
            return above
        self._watches.add(above)  # it was made meanwhile, so this one is stale already
        return self._watch(path)


def _unavailable(_: int) -> int:
    return -1


def _version(folder: JobFolder) -> object:
    try:
        found = os.stat(folder.output)
    except OSError:
        return folder.path
    return folder.path, found.st_ino, found.st_size, os.path.exists(folder.exit_record)
