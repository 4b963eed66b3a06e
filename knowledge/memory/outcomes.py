"""The notes that cohorte writes by itself, each in the transaction that changes the state."""

from collections.abc import Sequence

from ...domain.memories import Memory
from ...domain.text import one_line
from ...storage import memories
from ...storage.database import Tx
from .admitting import Porter

_CHARACTERS, _READ_CHARACTERS, _MOST_TIES = 600, 20_000, 10


def record(
    tx: Tx, task: str, text: str, author: str = "", symbols: Sequence[str] = (), files: Sequence[str] = ()
) -> None:
    """It never refuses: a secret is redacted, before a cut could leave a part of one."""
    redacted = Porter().redacted
    ties = [
        tuple(name for name in names[:_MOST_TIES] if name.isprintable() and redacted(name) == name)
        for names in (symbols, files)
    ]
    said = one_line(redacted(text[:_READ_CHARACTERS]), _CHARACTERS)
    note = Memory("outcome", said, task, ties[0], ties[1], author, round(tx.now, 3), automatic=True)
    memories.add(tx, note.sealed())
