"""Bringing a worktree's view in step with its files."""

import hashlib
import os
import stat
from collections.abc import Iterator
from functools import cache

from ...ports.git import listing
from ...ports.syntax.catalog import language_of
from ...storage.graph import file, views
from ...storage.graph.views import Entry
from .passes import Key, Pass
from .reading import Job
from .reports import Tally
from .scanning import Scan, look
from .selection import limit_of, refusal, skipped, storable, too_large

_FEW = 20  # files. Reading so many is quicker than asking git for their blobs


class Update:
    def __init__(self, work: Pass, root: str, scan: Scan, again: bool) -> None:
        """`again` reads and parses every file, whatever is known of it."""
        self._work, self._root, self._scan, self._again = work, root, scan, again
        self._entries: dict[str, Entry] = {}
        self._keys: dict[str, Key] = {}
        self._gone = list(scan.gone)

    def apply(self, name: str, is_whole: bool) -> Tally:
        work, scan = self._work, self._scan
        paths = list(scan.stamps) if self._again else scan.changed
        stats = self._sort(paths)
        blobs = listing.unchanged_blobs(listing.git_in(self._root), self._root, stats) if len(stats) > _FEW else {}
        unread = [path for path in stats if self._again or not self._recall(path, blobs.get(path), stats[path])]
        work.to_do = len(unread)
        jobs = self._jobs(unread, blobs)
        if first := next(jobs, None):
            work.parse(job for part in ([first], jobs) for job in part)
        entries = self._entries | {path: work.entry(key) for path, key in self._keys.items()}
        with file.writing(work.connection):
            view = views.make(work.connection, name, self._root)
            stored = {storable(path): entry for path, entry in entries.items()}
            changed = views.change(work.connection, view, stored, list(map(storable, self._gone)))
            views.stamp(work.connection, view, views.Stamps(scan.listed, scan.stamps))
            if is_whole:
                views.touch(work.connection, view, scan.began)
        arrived = [path for path in changed if path in entries and entries[path].content is not None]
        reused = sum(self._keys.get(path) not in work.parsed for path in arrived)
        return Tally(len(changed), len(work.parsed), reused, work.workers, tuple(stored))

    def _sort(self, paths: list[str]) -> dict[str, os.stat_result]:
        """Leaves those whose content counts."""
        found: dict[str, os.stat_result] = {}
        is_behind_a_link = cache(_is_behind_a_link)
        for path in paths:
            seen, self._scan.stamps[path] = look(self._root, path)
            language = language_of(path)
            if isinstance(seen, OSError):
                self._entries[path] = _unreadable(seen)
            elif seen is None or is_behind_a_link(os.path.dirname(os.path.join(self._root, path))):
                self._gone.append(path)
            elif stat.S_ISDIR(seen.st_mode) and not os.path.lexists(f"{self._root}/{path}/.git"):
                self._gone.append(path)  # a folder in a file's place, or a submodule that is not there
            elif refused := refusal(path, language, seen.st_mode) or too_large(language, seen.st_size):
                self._entries[path] = refused
            else:
                found[path] = seen
        return found

    def _recall(self, path: str, blob: str | None, seen: os.stat_result) -> bool:
        """If the sizes differ by more than line ends, a filter such as LFS has made the file from its blob."""
        known = blob and self._work.known((blob, language_of(path)))
        if not blob or not known or seen.st_size not in (known.size, known.size + known.lines):
            return False
        self._entries[path] = Entry(known.content, blob, known.reason, known.detail)
        return True

    def _jobs(self, paths: list[str], blobs: dict[str, str]) -> Iterator[Job]:
        given, algorithm = set[Key](), listing.hash_name(self._root)
        for path in paths:
            language = language_of(path)
            data = self._read(path, language)
            if data is not None:
                blob = _blob_of(data, algorithm)
                if b"\r\n" in data and blob != blobs.get(path):  # git may keep it with other line ends
                    plain = data.replace(b"\r\n", b"\n")
                    theirs = _blob_of(plain, algorithm)
                    is_theirs = theirs == blobs.get(path) or self._work.known((theirs, language))
                    if is_theirs and b"\r" not in plain and 0 not in plain:
                        blob, data = theirs, plain
                key = self._keys[path] = blob, language
                if key not in given and (self._again or not self._work.known(key)):
                    given.add(key)
                    yield Job(*key, data)
                    continue
            self._work.done += 1

    def _read(self, path: str, language: str) -> bytes | None:
        """It may have become anything since it was looked at."""
        try:
            with open(os.open(f"{self._root}/{path}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
                data = opened.read(min(os.fstat(opened.fileno()).st_size, limit_of(language)) + 1) or b""
        except FileNotFoundError:
            self._gone.append(path)
        except OSError as error:
            self._entries[path] = _unreadable(error)
        else:
            if not (refused := too_large(language, len(data))):
                return data
            self._entries[path] = refused
        return None


def _is_behind_a_link(folder: str) -> bool:
    return os.path.realpath(folder) != folder


def _blob_of(data: bytes, algorithm: str) -> str:
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _unreadable(error: OSError) -> Entry:
    return skipped("unreadable", f"it cannot be read ({error.strerror})")
