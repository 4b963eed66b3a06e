"""How many files are parsed at once."""

from typing import NamedTuple

from ...domain.code_settings import MOST_WORKERS
from ...ports.machine import Machine

_WORKER_BYTES = 256 << 20
_MOST_UNASKED = 16  # one process stores what they read, and it keeps up with no more


class Sizing(NamedTuple):
    workers: int  # for one pass
    slots: int  # for all projects together
    origin: str


def size_for(machine: Machine, asked: int | None) -> Sizing:
    room = MOST_WORKERS if machine.memory is None else max(1, machine.memory // _WORKER_BYTES)
    slots = min(machine.cores, room, MOST_WORKERS)
    if asked:
        return Sizing(asked, max(asked, slots), "setting")
    return Sizing(min(slots, _MOST_UNASKED), slots, "memory" if room < machine.cores else "cores")
