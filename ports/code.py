"""How actors ask about code. No parsing and no graph is in their process."""

from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    from ..domain.questions import Question

Answer = TypeVar("Answer")

PATIENCE_SECONDS = 2.0


class Code(Protocol):
    async def ask(self, question: "Question[Answer]", seconds: float = PATIENCE_SECONDS) -> Answer | None:
        """None if the answer is not known within that time, for whatever reason. It never raises."""
        ...
