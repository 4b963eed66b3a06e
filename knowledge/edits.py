"""What a checkout's edits did to its definitions. It reads the files themselves, and no graph."""

import contextlib
import os
import stat
from collections.abc import Iterator, Sequence

from ..ports.formats.decoding import as_text
from ..ports.git import lineage
from ..ports.git.process import Git
from ..ports.syntax.catalog import language_of
from .anchors.aging import Draft
from .indexing.selection import TEXT_BYTES


def before_and_after(git: Git, root: str, commit: str, paths: Sequence[str]) -> Iterator[tuple[Draft, Draft]]:
    """Of those that are code, and are not too large. `commit` is "" before the first. An absent file is empty."""
    paths = [path for path in paths if language_of(path)]
    old = dict(lineage.versions(git, [(commit, path) for path in paths if commit], 4 * TEXT_BYTES))
    for path in paths:
        if (now := _text(os.path.join(root, path))) is not None:
            yield Draft(path, as_text(old.get((commit, path), b"")) or "", commit), Draft(path, now)


def _text(path: str) -> str | None:
    if not os.path.lexists(path):
        return ""
    with contextlib.suppress(OSError):
        if stat.S_ISREG((about := os.lstat(path)).st_mode) and about.st_size <= TEXT_BYTES:
            with open(path, "rb") as file:
                return as_text(file.read())
    return None
