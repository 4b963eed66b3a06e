"""From the agent's figures to what was used since the last ones."""

from ....domain.spending import Usage
from ..liaison import Liaison
from .schema import Meter, Tokens
from .sessions import Bookmark


class Spending:
    def __init__(self, liaison: Liaison, bookmark: Bookmark) -> None:
        self._liaison, self._bookmark = liaison, bookmark

    def metered(self, meter: Meter) -> None:
        """An agent that knows no price for its model says zero."""
        bookmark, cost = self._bookmark, meter.cost
        if not cost or cost.currency.upper() != "USD" or (total := round(cost.amount, 8)) in (0, bookmark.cost):
            return
        # A total that falls has begun again with the process.
        more, bookmark.cost = total - bookmark.cost if total > bookmark.cost else total, total
        self._liaison.session_opened(str(bookmark))
        self._liaison.used(Usage(estimated_cost=round(more, 8)))

    def counted(self, tokens: Tokens | None, thoughts_apart: bool) -> None:
        """Of one turn. Agents differ in what their figures include, and the total shows which way."""
        if not tokens or not (tokens.input_tokens or tokens.output_tokens):
            return
        taken, given, thoughts = tokens.input_tokens, tokens.output_tokens, tokens.thought_tokens or 0
        cached = (tokens.cached_read_tokens or 0) + (tokens.cached_write_tokens or 0)
        beyond = None if tokens.total_tokens is None else tokens.total_tokens - (taken or 0) - (given or 0)
        if taken and taken >= cached and beyond in (0, thoughts):
            taken -= cached
        if thoughts and (thoughts_apart or beyond in (thoughts, thoughts + cached)):
            given = (given or 0) + thoughts
        # Where it tells a cost of its own, `prices` must not add another.
        cost = 0.0 if self._bookmark.cost and self._liaison.agent.prices else None
        self._liaison.used(Usage(taken, given, tokens.cached_read_tokens, tokens.cached_write_tokens, cost))
