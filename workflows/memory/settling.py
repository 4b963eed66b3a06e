"""Bringing notes up to date with git. Nothing announces a merge, so whoever reads the memory does it."""

import contextlib
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from ...domain.memories import Memory
from ...knowledge.memory.following import Follower
from ...ports.git.process import GitError
from ...storage import memories
from ...storage.database import Tx

if TYPE_CHECKING:
    from .place import Place

_PATIENCE_SECONDS = 1.0


def settle(place: "Place", notes: Sequence[Memory]) -> None:
    """What cannot be done now, with a busy database or a failing git, is done by the next command."""
    seen = Path(place.project.folder, "memory-settled")
    with contextlib.suppress(OSError, GitError):
        if (seen.is_file() and seen.read_bytes() == _state(place, notes)) or place.trunk not in place.tips:
            return
        changed, before = Follower(place.git, place.trunk, place.tips).changed(notes), {each.id: each for each in notes}

        def store(tx: Tx) -> None:
            for note in changed:
                if memories.find(tx, note.id) == before[note.id]:  # a landing may have come between
                    memories.replace(tx, note)

        if not changed:
            seen.write_bytes(_state(place, notes))
        elif not place.database.obstacle(_PATIENCE_SECONDS):
            place.database.write(store)


def _state(place: "Place", notes: Sequence[Memory]) -> bytes:
    return sha256(ascii((place.tips, [each[Memory._fields.index("branch") :] for each in notes])).encode()).digest()
