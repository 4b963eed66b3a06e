"""Whether a worktree still is as the graph has it. Every query asks, so this reads no file."""

import os
import time
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

from ...ports.git import listing
from ...storage.graph.views import Stamps
from . import ignores

_MISSING, UNSURE = 1, 0
# File systems stamp with a clock that ticks: every few milliseconds, or on old ones every second or two.
_FINE_TICK, _COARSE_TICK = 20 * 10**6, 2 * 10**9


class Scan(NamedTuple):
    listed: bytes
    stamps: dict[str, int]
    changed: list[str]
    gone: list[str]
    began: float


def scan(root: str, rules: Sequence[str], stored: Stamps | None, only: Sequence[str] = ()) -> tuple[Scan, bool]:
    """And whether the stored stamps still hold. With `only`, all other paths are taken to be unchanged."""
    began = time.time()
    was_listed, before = stored or Stamps(b"", {})
    names = listing.paths(listing.git_in(root), ignores.unwalked(rules))
    listed = blake2b(names + repr(rules).encode(), digest_size=16).digest()
    paths = list(before) if listed == was_listed else _chosen(names, rules)
    if only:
        below = tuple(f"{each}/" for each in only)
        stamps = {path: stamp for path, stamp in before.items() if not f"{path}/".startswith(below)}
        stamps |= _stamps(root, [path for path in paths if f"{path}/".startswith(below)])
        listed = listed if listed == was_listed else b""
    else:
        stamps = _stamps(root, paths)
    if stamps == before:
        return Scan(listed, stamps, [], [], began), listed == was_listed
    changed = [path for path, stamp in stamps.items() if before.get(path) != stamp]
    return Scan(listed, stamps, changed, list(before.keys() - stamps.keys()), began), False


def look(root: str, path: str) -> tuple[os.stat_result | OSError | None, int]:
    """Before it is read; with the stamp to keep. A file that was just written could change again under the same
    stamp, so it gets none, and the next scan reads it again.
    """
    now = time.time_ns()
    try:
        seen = os.lstat(f"{root}/{path}")
    except (FileNotFoundError, NotADirectoryError):
        return None, _MISSING
    except OSError as error:
        return error, _MISSING + 1
    is_settled = now - seen.st_ctime_ns > (_FINE_TICK if seen.st_ctime_ns % 10**7 else _COARSE_TICK)
    return seen, hash((seen.st_ctime_ns, seen.st_mtime_ns, seen.st_size, seen.st_ino)) if is_settled else UNSURE


def _chosen(names: bytes, rules: Sequence[str]) -> list[str]:
    from ...domain.ignoring import Rules

    ignore = Rules(rules).ignore
    return [path.rstrip("/") for path in os.fsdecode(names).split("\0")[:-1] if not ignore(path)]


def _stamps(root: str, paths: list[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    folder, stat = os.open(root, os.O_RDONLY), os.lstat
    try:
        for path in paths:
            try:
                seen = stat(path, dir_fd=folder)
                found[path] = hash((seen.st_ctime_ns, seen.st_mtime_ns, seen.st_size, seen.st_ino))
            except OSError as error:
                found[path] = _MISSING + (not isinstance(error, FileNotFoundError | NotADirectoryError))
    finally:
        os.close(folder)
    return found
