"""What an actor can ask about code: in commits and paths, and answered in domain values."""

from typing import Protocol, TypeVar

from .code_changes import SymbolChange
from .records import frozen

Answer = TypeVar("Answer", covariant=True)


class Question(Protocol[Answer]):
    """A new one is a frozen class with these three, and a row in `knowledge/asking/answering.py`."""

    @property
    def commit(self) -> str: ...

    @property
    def paths(self) -> tuple[str, ...]:
        """Paths or entries of a scope. If none of them can be code, the question is not even put."""
        ...

    def empty(self) -> Answer:
        """The answer where there is no code."""
        ...


@frozen
class ChangedSymbols:
    """How the definitions in `paths` differ since `old`. It needs no graph."""

    old: str
    commit: str
    paths: tuple[str, ...]

    def empty(self) -> tuple[SymbolChange, ...]:
        return ()
