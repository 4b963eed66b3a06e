"""An actor's one channel. Its parent owns it, so it outlives a crash."""

from collections.abc import Hashable
from typing import Generic, TypeVar

import trio

from ..domain import limits

M = TypeVar("M", bound=Hashable)

# Equal messages wait only once, and a run has at most AGENTS attempts. So a parent's send never
# blocks, and no two actors can wait for each other.
CAPACITY = 4 * limits.AGENTS


class Mailbox(Generic[M]):
    def __init__(self) -> None:
        self._sender, self._receiver = trio.open_memory_channel[M](CAPACITY)
        self._waiting: set[M] = set()

    @property
    def is_empty(self) -> bool:
        return not self._receiver.statistics().current_buffer_used

    async def send(self, message: M) -> None:
        if message not in self._waiting:
            try:
                self._sender.send_nowait(message)
                self._waiting.add(message)
            except trio.WouldBlock:
                await self._sender.send(message)

    async def receive(self) -> M:
        message = await self._receiver.receive()
        self._waiting.discard(message)
        return message
