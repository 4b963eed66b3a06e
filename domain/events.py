"""The event, as the log stores it and the feed sends it."""

from collections.abc import Iterable
from typing import Any

from .records import frozen


@frozen
class Event:
    seq: int
    time: str
    kind: str
    run: str | None
    feature: str | None
    task: str | None
    data: dict[str, Any]


class KindFilter:
    """Exact kinds, and prefixes that end in a dot. With none, every kind passes."""

    def __init__(self, lists: Iterable[str]) -> None:
        kinds = [kind.strip() for text in lists for kind in text.split(",") if kind.strip()]
        self._exact = set(kinds)
        self._prefixes = tuple(kind for kind in kinds if kind.endswith("."))

    def passes(self, kind: str) -> bool:
        return not self._exact or kind in self._exact or kind.startswith(self._prefixes)
