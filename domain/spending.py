"""What agents use, and the caps on it. What an agent does not tell is None, never zero."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

from .records import frozen
from .text import duration

N = TypeVar("N", int, float)


def _sum(first: N | None, second: N | None) -> N | None:
    return second if first is None else first if second is None else first + second


@frozen
class Spend:
    """An amount in each of the four measures. As a budget, None is no cap."""

    cost: float | None = None  # an estimate, in US dollars
    tokens: int | None = None
    turns: int | None = None  # replies of the model
    time: float | None = None

    def __bool__(self) -> bool:
        return any(value is not None for value in vars(self).values())

    def __str__(self) -> str:
        words = {
            "cost": f"an estimated ${self.cost or 0:,.{2 if (self.cost or 1) >= 0.01 else 4}f}",
            "tokens": f"{self.tokens or 0:,} tokens",
            "turns": f"{self.turns or 0:,} turn{'' if self.turns == 1 else 's'}",
            "time": duration(round(self.time or 0, 1)),
        }
        return ", ".join(words[name] for name, value in vars(self).items() if value is not None)

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(**{name: _sum(own, theirs) for name, own, theirs in self._beside(other)})

    def reached_by(self, spent: "Spend") -> "Spend":
        """Those of its caps that the amount has reached."""
        return Spend(**{name: cap for name, cap, used in self._beside(spent) if cap is not None and (used or 0) >= cap})

    def less(self, spent: "Spend") -> "Spend":
        return Spend(
            **{name: max(0, round(cap - (used or 0), 8)) for name, cap, used in self._beside(spent) if cap is not None}
        )

    def within(self, other: "Spend") -> "Spend":
        """The lower cap in each measure."""
        caps = {name: [cap for cap in both if cap is not None] for name, *both in self._beside(other)}
        return Spend(**{name: min(both) for name, both in caps.items() if both})

    def over(self, other: "Spend") -> "Spend":
        """Its own caps, and the other's where it has none."""
        return Spend(**{name: theirs if own is None else own for name, own, theirs in self._beside(other)})

    def _beside(self, other: "Spend") -> list[tuple[str, Any, Any]]:
        return [(name, value, getattr(other, name)) for name, value in vars(self).items()]


@frozen
class Prices:
    """US dollars for a million tokens, for a client that gives no cost of its own."""

    input: float
    output: float
    cache_read: float | None = None  # by default, as input
    cache_write: float | None = None


@frozen
class Usage:
    """The data of an `agent.usage` event: what was used since the one before. Input excludes the cache's tokens."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    estimated_cost: float | None = None
    turns: int | None = None

    @classmethod
    def from_event(cls, data: Mapping[str, object]) -> "Usage":
        """An agent that is not confined can write its own events, so whatever is no amount counts as unknown."""
        amounts: dict[str, Any] = {}
        for each in fields(cls):
            if isinstance(value := data.get(each.name), int | float) and 0 <= value <= 1e15:
                amounts[each.name] = value if each.name == "estimated_cost" else int(value)
        return cls(**amounts)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(_sum(getattr(self, each.name), getattr(other, each.name)) for each in fields(self)))

    @property
    def spend(self) -> Spend:
        """Tokens read from the cache are not counted: they repeat with every reply, and cost little."""
        tokens = _sum(_sum(self.input_tokens, self.output_tokens), self.cache_write_tokens)
        return Spend(self.estimated_cost, tokens, self.turns)

    def priced(self, prices: Prices | None) -> "Usage":
        if prices is None or self.estimated_cost is not None or self.spend.tokens is None:
            return self
        parts = (
            (self.input_tokens, prices.input),
            (self.output_tokens, prices.output),
            (self.cache_read_tokens, prices.input if prices.cache_read is None else prices.cache_read),
            (self.cache_write_tokens, prices.input if prices.cache_write is None else prices.cache_write),
        )
        return replace(self, estimated_cost=round(sum((count or 0) * price for count, price in parts) / 1e6, 8))
