"""The port through which notifications leave."""

from contextlib import AbstractAsyncContextManager
from enum import StrEnum
from typing import Protocol

from ...domain.notices import Channel, Post


class Fault(StrEnum):
    PASSING = "passing"  # it did not arrive, and may later
    LASTING = "lasting"  # it did not arrive, and will not until someone acts
    UNCERTAIN = "uncertain"  # it may have arrived


class NotPosted(Exception):
    """Its words hold no address or key."""

    def __init__(self, fault: Fault, cause: str, advice: str = "", wait: float | None = None) -> None:
        super().__init__(cause)
        self.fault, self.cause, self.advice, self.wait = fault, cause, advice, wait


class Notifiers(Protocol):
    project: str  # its name, as posts give it

    def alone_on(self, channel: Channel) -> AbstractAsyncContextManager[None]:
        """Waits until no living process posts to this channel, and keeps the others out."""
        ...

    def new_id(self) -> str: ...

    async def post(self, channel: Channel, post: Post) -> None:
        """Raises `NotPosted`, within the channel's time limit."""
        ...
