"""The port that every driver's client fits, and the one conversation that is held through it."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import NoReturn, Protocol

import trio

from ...domain.errors import first_cause
from ...domain.reports import InvalidReport
from ..local.folder import JobFolder
from .liaison import Liaison, Message
from .replies import last_object

_INTERRUPT_SECONDS = 3.0
_REPORT_KEYS = ("status", "note", "also_touches", "question", "permission", "handoff")
_AFTER_SILENCE = "Your reply was empty. If your work is complete, say so and finish as told. If it is not, go on."


class ClientFailed(Exception):
    """Its message is the transcript's last line. An outage is no failure: it is told with `Liaison.halt`."""


class SessionGone(Exception):
    """The session cannot be resumed. It may be raised until the model's first reply."""


class Client(Protocol):
    """One session of an agent. It tells its `Liaison` all that happens."""

    async def turn(self, prompt: str) -> None:
        """Returns when the agent has finished or was interrupted."""
        ...

    async def steer(self, text: str) -> bool:
        """Hands text to the running turn; `Liaison.heard` is the receipt. False if the client cannot."""
        ...

    async def interrupt(self) -> None:
        """Makes the running turn return. The client can take another."""
        ...


# Starts the client, in the session to resume or in a new one.
Connect = Callable[[Liaison, str | None], AbstractAsyncContextManager[Client]]


def main(name: str, connect: Connect) -> NoReturn:
    """A driver's whole life, as a runner's child. Its one argument is the job's folder."""
    sys.exit(0 if trio.run(_drive, name, connect, JobFolder(sys.argv[1])) else 1)


async def _drive(name: str, connect: Connect, folder: JobFolder) -> bool:
    liaison = Liaison(folder)
    conversation, finished = _Conversation(liaison), False
    async with trio.open_nursery() as nursery:
        await nursery.start(_leave_when_told, liaison, conversation)
        nursery.start_soon(_read_steering, liaison)
        for session in dict.fromkeys((liaison.policy.session, None)):
            is_gone = False
            try:
                async with connect(liaison, session) as client:
                    await conversation.hold(client, resumed=session is not None)
                finished = not liaison.halted.is_set() and not liaison.is_handing_off
            except* SessionGone:
                is_gone = True
                liaison.show("Its session cannot be resumed, so it starts afresh from the saved work.")
            except* (ClientFailed, OSError) as errors:
                if not liaison.halted.is_set():
                    liaison.show(f"{name} failed: {' '.join(str(first_cause(errors)).split())}")
            if not is_gone:
                break
        nursery.cancel_scope.cancel()
    liaison.close(finished)
    return finished


class _Conversation:
    def __init__(self, liaison: Liaison) -> None:
        self._liaison = liaison
        self.in_turn = False
        self._cut_short = self._asked_again = self._was_silent = False

    async def hold(self, client: Client, resumed: bool) -> None:
        liaison = self._liaison
        prompt = await trio.to_thread.run_sync(Path(liaison.folder.prompt).read_text, "utf-8")
        if resumed:
            prompt = (
                f"You were interrupted. Your work so far is now in {liaison.worktree}; work only there.\n\n{prompt}"
            )
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._pass_on_messages, client)
            nursery.start_soon(self._interrupt_on_halt, client, nursery.cancel_scope)
            while prompt:
                await self._take_turn(client, prompt, resumed)
                prompt = "" if liaison.halted.is_set() else self._follow_up()
            nursery.cancel_scope.cancel()

    @property
    def _is_stopped(self) -> bool:
        return self._cut_short or self._liaison.halted.is_set()

    async def _take_turn(self, client: Client, prompt: str, resumed: bool) -> None:
        liaison, completed = self._liaison, False
        liaison.emit("agent.turn.started", resumed=resumed)
        self.in_turn, self._cut_short, liaison.last_words = True, False, ""
        try:
            await client.turn(prompt)
            # The clients tell it as a turn like any other, even where a provider's filter withheld the reply.
            is_silent = not (liaison.has_acted or liaison.answer or self._is_stopped)
            # A resumed session may have had nothing left to do, so it is asked once.
            if is_silent and (self._was_silent or not resumed):
                raise ClientFailed("its model gave an empty reply. If that recurs, its provider may filter the prompt.")
            self._was_silent, completed = is_silent, True
        finally:
            self.in_turn = False
            liaison.turn_finished("stopped" if self._is_stopped else "completed" if completed else "failed")
        if (told := last_object(liaison.last_words)) is not None:
            if liaison.policy.output and not liaison.is_handing_off:
                liaison.answer = liaison.answer or told
            elif liaison.edits:
                liaison.report(**{key: told[key] for key in _REPORT_KEYS if key in told})
                liaison.remember(told.get("remember"))

    def _follow_up(self) -> str:
        """The next prompt: what it has yet to hear, or once a reminder of what it owes."""
        liaison = self._liaison
        due = [each for each in liaison.unheard if each.id is not None or (each.urgent and self._cut_short)]
        if liaison.is_handing_off:
            due = [each for each in due if each.urgent]
        prompt = "\n\n".join(each.text for each in due) or self._reminder()
        if not prompt or liaison.halt_if_spent():
            return ""
        liaison.heard(prompt)
        liaison.forget_conclusion()
        return prompt

    def _reminder(self) -> str:
        if self._was_silent:
            return _AFTER_SILENCE
        output = self._liaison.policy.output
        if not output or self._asked_again or self._liaison.is_handing_off:
            return ""
        from ..formats.reports import check_output

        try:
            check_output(output, self._liaison.answer)
        except InvalidReport as error:
            self._asked_again = True
            return f"You {error}. Give it now, as JSON of the shape that you were told, and nothing else."
        return ""

    async def _pass_on_messages(self, client: Client) -> None:
        async for message in self._liaison.messages:
            self._liaison.unheard.append(message)
            if self.in_turn and not await client.steer(message.text) and message.urgent and self.in_turn:
                self._cut_short = True
                await client.interrupt()

    async def _interrupt_on_halt(self, client: Client, scope: trio.CancelScope) -> None:
        await self._liaison.halted.wait()
        scope.deadline = trio.current_time() + _INTERRUPT_SECONDS
        if self.in_turn:
            await client.interrupt()


async def _read_steering(liaison: Liaison) -> None:
    """A supervisor that crashed may send a message again."""
    spool, offset, known = liaison.folder.steering, 0, set[int | None]()
    bell = spool.listen()
    while True:
        entries, read_to = spool.read(offset)
        for entry in entries:
            if entry.get("curb"):
                liaison.curb()
            elif (number := entry.get("id")) is None or number not in known:
                known.add(number)
                liaison.outbox.send_nowait(Message(entry["text"], number))
        if read_to == offset:
            await trio.lowlevel.wait_readable(bell)
            await trio.to_thread.run_sync(os.read, bell, 1 << 16)
        offset = read_to


async def _leave_when_told(
    liaison: Liaison, conversation: _Conversation, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED
) -> None:
    """The runner ends the client and its children too, so only the handoff is left to do."""
    with trio.open_signal_receiver(signal.SIGTERM) as signals:
        task_status.started()
        await anext(signals)
        if conversation.in_turn:
            liaison.turn_finished("stopped")
        liaison.close(finished=False)
        os._exit(128 + signal.SIGTERM)
