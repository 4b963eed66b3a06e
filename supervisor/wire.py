"""A subscriber's socket, on which a page of events goes out as one write."""

from collections.abc import Iterable
from functools import lru_cache

import trio
from wsproto.connection import SERVER, Connection
from wsproto.events import TextMessage

_FRAMER = Connection(SERVER)


class Wire(trio.abc.Stream):
    """The websocket library writes its pongs and its close here too, so writers take turns.

    Its own `send_message` costs three turns of the scheduler for each event and subscriber.
    """

    def __init__(self, stream: trio.SocketStream) -> None:
        self._stream, self._turn = stream, trio.StrictFIFOLock()

    async def send_lines(self, lines: Iterable[str]) -> None:
        await self.send_all(b"".join(map(_frame, lines)))

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        async with self._turn:
            await self._stream.send_all(data)

    async def wait_send_all_might_not_block(self) -> None:
        await self._stream.wait_send_all_might_not_block()

    async def receive_some(self, max_bytes: int | None = None) -> bytes:
        return await self._stream.receive_some(max_bytes)

    async def aclose(self) -> None:
        await self._stream.aclose()


@lru_cache(maxsize=256)
def _frame(line: str) -> bytes:
    """A server's frames are not masked, so every subscriber gets the same bytes."""
    return _FRAMER.send(TextMessage(line))
