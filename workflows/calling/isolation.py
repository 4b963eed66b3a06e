"""A call in a process of its own.

Operations are written for a command: they block, change the environment and leave files open. So each gets a fresh
process of the installed cohorte, in a session of its own. No signal that it gets reaches a supervisor.
"""

import contextlib
import json
import os
import signal
import subprocess
from collections.abc import Awaitable, Callable
from typing import Any, cast

import trio

from ...domain.errors import CohorteError, Exit, Unavailable
from ...ports.local.launching import module_command
from .orders import GRACE_SECONDS, Order, cancelled

Hearer = Callable[[list[Any]], Awaitable[None]]


class Call:
    """To cancel the task that awaits `run` is to walk away, which changes no run. `interrupt` is Ctrl-C."""

    def __init__(self, order: Order, hear: Hearer | None = None) -> None:
        self.order, self._hear = order, hear
        self._interrupted, self._listening, self._queued = trio.Event(), trio.Event(), trio.CancelScope()

    def interrupt(self) -> None:
        self._interrupted.set()
        self._queued.cancel()

    async def run(self, slots: trio.Semaphore) -> Any:
        """Its result, as JSON values, once its process is gone. Raises its error."""
        with self._queued:
            await slots.acquire()
        if self._queued.cancelled_caught:
            raise cancelled()
        try:
            answer = await self._in_a_process()
        finally:
            slots.release()
        if "result" in answer:
            return answer["result"]
        if "error" in answer:
            error = CohorteError(**answer["error"])
            error.exit_code = Exit(answer["exit_code"])
            raise error
        if self._interrupted.is_set():
            raise cancelled()
        raise CohorteError("The call's process ended with no answer.", "Look at what it did, then send it again.")

    async def _in_a_process(self) -> dict[str, Any]:
        command, pipe = module_command("workflows.calling.child", None), subprocess.PIPE
        try:
            process = await trio.lowlevel.open_process(
                command, stdin=pipe, stdout=pipe, cwd="/", start_new_session=True
            )
        except OSError as error:
            raise Unavailable(f"No process could be started: {error}.", "Try again.", retryable=True) from None
        orders, answers = cast(trio.lowlevel.FdStream, process.stdin), cast(trio.lowlevel.FdStream, process.stdout)
        answer: dict[str, Any] = {}
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._command, process, orders)
                answer = await self._listen(answers)
                await process.wait()
                nursery.cancel_scope.cancel()
        finally:
            orders.close()
            answers.close()
            if process.returncode is None:
                trio.lowlevel.spawn_system_task(process.wait)
        return answer

    async def _command(self, process: trio.Process, orders: trio.abc.SendStream) -> None:
        with contextlib.suppress(trio.BrokenResourceError):
            await orders.send_all(json.dumps(self.order).encode() + b"\n")
            await self._interrupted.wait()
            with trio.move_on_after(GRACE_SECONDS):
                await self._listening.wait()
                await orders.send_all(b"\n")
                await trio.sleep_forever()
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)

    async def _listen(self, answers: trio.abc.ReceiveStream) -> dict[str, Any]:
        pending = bytearray()
        async for chunk in answers:
            pending += chunk
            if b"\n" not in chunk:
                continue
            *lines, pending = pending.split(b"\n")
            for line in lines:
                self._listening.set()
                try:
                    said: dict[str, Any] = json.loads(line)
                except ValueError:  # a signal cut it short
                    continue
                if said and "items" not in said:
                    return said
                if said and self._hear:
                    await self._hear(said["items"])
        return {}
