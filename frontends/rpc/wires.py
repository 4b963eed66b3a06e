"""The transports that are streams of bytes."""

import os
import select

import trio

from ...domain import limits

BLOCKED_SECONDS = 5.0
_CHUNK = 1 << 16
_HANG_UP_SECONDS = 0.2


class SocketWire:
    largest_result = limits.FRAME_BYTES

    def __init__(self, stream: trio.SocketStream) -> None:
        self._stream = stream

    async def receive(self) -> bytes:
        try:
            return bytes(await self._stream.receive_some(_CHUNK))
        except trio.BrokenResourceError:
            return b""

    async def send(self, data: bytes) -> bool:
        try:
            for start in range(0, len(data), _CHUNK):
                with trio.fail_after(BLOCKED_SECONDS):
                    await self._stream.send_all(data[start : start + _CHUNK])
        except (trio.TooSlowError, trio.BrokenResourceError):
            return False
        return True

    async def hung_up(self) -> None:
        await _hung_up(self._stream.socket.fileno())


class StandardWire:
    """On threads, since either end may be a file, or a terminal that must be left blocking.

    Its one client is never dropped for being slow: that delays no one else.
    """

    largest_result = limits.FRAME_BYTES

    def __init__(self) -> None:
        self._out = os.dup(1)
        os.dup2(2, 1)  # a stray print must not land among the frames

    async def receive(self) -> bytes:
        return await trio.to_thread.run_sync(self._read, abandon_on_cancel=True)

    async def send(self, data: bytes) -> bool:
        return await trio.to_thread.run_sync(self._write, memoryview(data), abandon_on_cancel=True)

    async def hung_up(self) -> None:
        await _hung_up(self._out)

    def _read(self) -> bytes:
        try:
            select.select([0], [], [])  # the client may have made it non-blocking
            return os.read(0, _CHUNK)
        except OSError:
            return b""

    def _write(self, data: memoryview) -> bool:
        while data:
            try:
                data = data[os.write(self._out, data) :]
            except BlockingIOError:
                select.select([], [self._out], [])
            except OSError:
                return False
        return True


async def _hung_up(descriptor: int) -> None:
    """Trio can wait for no hang-up alone. This is asked only while calls outlast the end of input."""
    (poll := select.poll()).register(descriptor, select.POLLHUP)
    while not poll.poll(0):  # noqa: ASYNC110
        await trio.sleep(_HANG_UP_SECONDS)
