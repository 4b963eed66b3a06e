"""How the view reaches operations: those that read on a thread, and all others in a process of their own."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple

import trio

from ...workflows.calling.isolation import Call
from ...workflows.calling.orders import Order, unexpected
from ...workflows.calling.reading import read

_LEAST_REST_SECONDS = 0.03


class Link(NamedTuple):
    cwd: str
    data_dir: str
    config_dir: str | None = None

    async def read(self, method: str, **params: object) -> Any:
        return await _aside(lambda: read(method, params, self.data_dir, self.cwd))

    async def call(self, method: str, params: Mapping[str, object]) -> Any:
        """The data of its result, as JSON values."""
        call = Call(Order(method, dict(params), self.cwd, self.data_dir, self.config_dir))
        return (await _aside(lambda: trio.run(call.run, trio.Semaphore(1))))["data"]


async def _aside(work: Callable[[], Any]) -> Any:
    """On a thread that quitting does not wait for. It raises only a CohorteError."""
    done: Future[Any] = Future()
    done.set_running_or_notify_cancel()

    def run() -> None:
        try:
            done.set_result(work())
        except Exception as error:
            with contextlib.suppress(RuntimeError):  # the view has gone
                done.set_exception(unexpected(error))

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(done)


class Rereader:
    """Reads when asked, once for any number of askings. It rests as long as it read, so keys stay quick in a storm."""

    def __init__(self, reading: Callable[[], Awaitable[None]]) -> None:
        self._reading, self._asked = reading, asyncio.Event()

    def ask(self) -> None:
        self._asked.set()

    async def run(self) -> None:
        while await self._asked.wait():
            self._asked.clear()
            began = time.monotonic()
            await self._reading()
            await asyncio.sleep(max(_LEAST_REST_SECONDS, min(1, time.monotonic() - began)))
