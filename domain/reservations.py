"""Which tasks hold which paths, indexed so that a look-up meets only the entries near its own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from .plan import TaskKey
from .scope import overlap, stem

_Index = defaultdict[tuple[str, ...], dict[tuple[TaskKey, str], None]]


class Reservations:
    def __init__(self) -> None:
        self._at: _Index = defaultdict(dict)
        self._below: _Index = defaultdict(dict)

    def hold(self, holder: TaskKey, entries: Iterable[str]) -> None:
        for entry in entries:
            for index, place in self._places(entry):
                index[place][holder, entry] = None

    def release(self, holder: TaskKey, entries: Iterable[str]) -> None:
        for entry in entries:
            for index, place in self._places(entry):
                index[place].pop((holder, entry), None)
                if not index[place]:
                    del index[place]

    def holders(self, entry: str) -> Iterator[TaskKey]:
        path = stem(entry)
        above = (self._at.get(path[:depth], ()) for depth in range(len(path) + 1))
        for near in (*above, self._below.get(path, ())):
            yield from (holder for holder, held in near if overlap(entry, held))

    def _places(self, entry: str) -> list[tuple[_Index, tuple[str, ...]]]:
        path = stem(entry)
        return [(self._at, path), *((self._below, path[:depth]) for depth in range(len(path)))]
