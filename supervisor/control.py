"""The supervisor's end of the control socket. `link.py` describes what it carries."""

import contextlib
import os
from collections.abc import Awaitable, Callable

import trio

from .link import CHANGED, SERVING, short_path
from .pulse import Pulse

# A watcher reads the store after each byte; a busy run need not make it do so more often than this.
_QUIET_SECONDS = 0.03


async def listen(path: str) -> trio.SocketListener:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)  # a dead supervisor's: we hold the lock
    listener = trio.socket.socket(trio.socket.AF_UNIX)
    with short_path(path) as address:
        await listener.bind(address)
    listener.listen(128)
    return trio.SocketListener(listener)


async def attend(wake: Callable[[], Awaitable[bool]], pulse: Pulse, stream: trio.SocketStream) -> None:
    async def until_it_hangs_up(scope: trio.CancelScope) -> None:
        with contextlib.suppress(trio.BrokenResourceError):
            await stream.receive_some(1)
        scope.cancel()

    with stream.socket:
        if not await wake():
            return
        async with trio.open_nursery() as nursery:
            nursery.start_soon(until_it_hangs_up, nursery.cancel_scope)
            with contextlib.suppress(trio.BrokenResourceError):
                beat = pulse.next()
                await stream.send_all(SERVING)
                while True:
                    await beat.wait()
                    beat = pulse.next()
                    await stream.send_all(CHANGED)
                    await trio.sleep(_QUIET_SECONDS)
