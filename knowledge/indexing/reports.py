"""What a pass says while it runs, and afterwards."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    phase: str  # "parsing"; waiting for another "pass" or for a "slot"; or "over"
    done: int = 0
    to_do: int = 0
    workers: int = 0


Listener = Callable[[Progress], None]


class Tally(NamedTuple):
    changed: int = 0  # paths that are new, gone or different
    parsed: int = 0
    reused: int = 0  # of the changed: their content was in the graph already
    workers: int = 0
    paths: tuple[str, ...] = ()  # that were looked at
