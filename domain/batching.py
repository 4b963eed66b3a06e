"""Which features are checked together.

A feature's room is the size of the largest batch that it may be in. A batch is taken from the front of the queue, and
one that fails leaves its members less room. That bisects it, and brings each feature to a verdict whatever arrives
behind it.
"""

from collections.abc import Iterable, Sequence

FULL_ROOM = 64


def room_of(rooms: Iterable[int]) -> int:
    """From what each of a feature's gate attempts left it, oldest first; 0 where one changed nothing."""
    return [FULL_ROOM, *filter(None, rooms)][-1]


def fit(rooms: Sequence[int]) -> bool:
    return len(rooms) <= min(rooms)


def room_after_red(size: int) -> int:
    return (size + 1) // 2
