"""Fitting output to a number of tokens."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")

_CHARACTERS_A_TOKEN = 4


def tokens_in(text: str) -> int:
    """An estimate: no model's tokeniser is at hand."""
    return -(-len(text) // _CHARACTERS_A_TOKEN)


class Budget:
    def __init__(self, tokens: int | None) -> None:
        self.limit, self.used = tokens, 0  # None: no limit
        self.omitted: dict[str, int] = {}  # by section

    def admits(self, text: str) -> bool:
        """Spends what the text costs as a line, if that much is left."""
        cost = tokens_in(text) + 1
        fits = self.limit is None or self.used + cost <= self.limit
        self.used += cost * fits
        return fits

    def fit(self, section: str, items: Iterable[T], text_of: Callable[[T], str]) -> list[T]:
        """The first of the items that fit. The others are counted."""
        kept: list[T] = []
        left = iter(items)
        for item in left:
            if not self.admits(text_of(item)):
                self.omitted[section] = self.omitted.get(section, 0) + 1 + sum(1 for _ in left)
                break
            kept.append(item)
        return kept
