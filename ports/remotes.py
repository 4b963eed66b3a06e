"""What actors do with a remote and its forge. Each call may raise `ForgeError`."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from ..domain.delivery import Opening, Remote
from .forges.forge import Forge

T = TypeVar("T")


class Remotes(Protocol):
    async def fetch(self, remote: Remote, branch: str, seconds: float | None = None) -> str | None:
        """Its tip, which `refs.fetched_ref` then names. None if the remote lacks it. `seconds` limits it."""
        ...

    async def push(self, remote: Remote, commit: str, branch: str) -> None:
        """Refused unless it is a fast-forward."""
        ...

    async def ask(self, remote: Remote, call: Callable[[Forge], T]) -> T:
        """Only of a remote that has a forge."""
        ...

    async def by_hand(self, remote: Remote, opening: Opening) -> list[str]:
        """The commands that open the pull request. Its description is left in a file for them."""
        ...

    async def masked(self, remote: Remote, text: str) -> str:
        """Without any secret that cohorte knows, or can tell by its shape."""
        ...
