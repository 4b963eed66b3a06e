"""The port for code: the supervisor's end of the librarian, the one child that parses and reads the graph for it."""

import contextlib
import logging
import os
import signal
import socket
import struct
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import trio

from ..code import PATIENCE_SECONDS
from ..git.process import Git, inheritable
from ..syntax.catalog import language_of
from .launching import module_command

if TYPE_CHECKING:
    from ...domain.questions import Question

Answer = TypeVar("Answer")

LENGTH = struct.Struct("!I")  # before each pickled question and answer; with nothing after it, a sign of life
_SILENT_SECONDS = 4.0  # with no sign of life for this long while it owes an answer, the child is taken for dead
_SILENT_AT_FIRST_SECONDS = 20.0  # for a new one, so that a busy machine does not make one after another
_STUCK_SECONDS = 60.0  # with an answer overdue for this long, the child is replaced
_SWAMPED_SECONDS = 20.0  # after a wait in vain, a prompt does not queue behind other questions for this long
_MOST_DEATHS = 3  # in a row; then none is started for a while
_REST_SECONDS = 60.0

log = logging.getLogger(__name__)


class Librarian:
    def __init__(self, git: Git, root: str, folder: str) -> None:
        """`folder` is the project's, in the data directory."""
        self._git, self._argv = git, [*module_command("supervisor.librarian"), root, folder]
        self._turn = trio.Lock()
        self._child: tuple[int, socket.socket] | None = None
        self._received = bytearray()
        self._owed_since: float | None = None  # when the question that it is at was put
        self._heard_at, self._may_be_silent = 0.0, _SILENT_AT_FIRST_SECONDS
        self._deaths, self._rests_until, self._swamped_until = 0, 0.0, 0.0
        self._has_code, self._without_code = False, ""  # the latter is the last commit that had none

    async def ask(self, question: "Question[Answer]", seconds: float = PATIENCE_SECONDS) -> Answer | None:
        if not _may_be_code(question.paths):
            return question.empty()
        is_hurried = seconds <= PATIENCE_SECONDS
        if is_hurried and self._turn.locked() and trio.current_time() < self._swamped_until:
            return None
        with trio.move_on_after(seconds) as patience:
            async with self._turn:
                try:
                    return await self._put(question, seconds) if await self._holds_code(question) else question.empty()
                except Exception:
                    log.exception("a question about code went unanswered")
        if patience.cancelled_caught:
            self._swamped_until = trio.current_time() + _SWAMPED_SECONDS
        return None

    def close(self) -> None:
        """With whatever it has started. The graph's file is safe from a kill at any moment."""
        if self._child:
            (pid, link), self._child = self._child, None
            link.close()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        self._owed_since, self._may_be_silent = None, _SILENT_AT_FIRST_SECONDS
        self._received.clear()

    async def _holds_code(self, question: "Question[Any]") -> bool:
        """Once a commit has had code, every later one is taken to."""
        if getattr(question, "is_about_text", False):  # a declared symbol may be in a file of any kind
            return True
        last, commit = self._without_code, question.commit
        self._has_code = self._has_code or any(map(language_of, question.paths))
        if not self._has_code and commit != last:
            words = ("diff-tree", last, commit) if last else ("ls-tree", commit)
            self._without_code = ""  # in case git has pruned it
            listed = await trio.to_thread.run_sync(
                self._git, words[0], "-r", "-z", "--name-only", *words[1:], abandon_on_cancel=True
            )
            self._has_code, self._without_code = any(map(language_of, listed.fields)), commit
        return self._has_code

    async def _put(self, question: "Question[Answer]", seconds: float) -> Answer | None:
        import pickle

        for _ in range(2):  # one that died while idle is found out only now
            if trio.current_time() < self._rests_until:
                break
            try:
                if not await self._is_free(seconds):
                    break
                await self._send(pickle.dumps(question))
                answer = await self._receive()
            except (EOFError, ConnectionError):
                log.warning("the librarian has died, or hangs")
                self._bury()
            else:
                self._deaths = 0
                return pickle.loads(answer)
        return None

    async def _is_free(self, seconds: float) -> bool:
        """An answer that came too late is dropped. No one waits again behind one that is overdue."""
        if (since := self._owed_since) is None:
            return True
        with trio.move_on_at(since + seconds):
            await self._receive()
            return True
        if trio.current_time() < since + _STUCK_SECONDS:
            return False
        log.warning("the librarian is stuck")
        self.close()
        return True

    def _bury(self) -> None:
        self.close()
        self._deaths += 1
        if self._deaths >= _MOST_DEATHS:
            self._rests_until = trio.current_time() + _REST_SECONDS

    async def _send(self, message: bytes) -> None:
        link, unsent = self._link(), memoryview(LENGTH.pack(len(message)) + message)
        self._owed_since = self._heard_at = trio.current_time()
        try:
            while unsent:
                try:
                    unsent = unsent[link.send(unsent) :]
                except BlockingIOError:
                    await self._wait(trio.lowlevel.wait_writable)
        except trio.Cancelled:
            self.close()  # it has half a question
            raise

    async def _receive(self) -> bytes:
        while not (answer := await self._frame()):
            pass
        self._owed_since, self._may_be_silent = None, _SILENT_SECONDS
        return answer

    async def _frame(self) -> bytes:
        link, received = self._link(), self._received
        while len(received) < LENGTH.size or len(received) < LENGTH.size + LENGTH.unpack_from(received)[0]:
            try:
                if not (chunk := link.recv(1 << 16)):
                    raise EOFError
                received += chunk
                self._heard_at = trio.current_time()
            except BlockingIOError:
                await self._wait(trio.lowlevel.wait_readable)
        end = LENGTH.size + LENGTH.unpack_from(received)[0]
        frame = bytes(received[LENGTH.size : end])
        del received[:end]
        return frame

    async def _wait(self, ready: Callable[[socket.socket], Awaitable[None]]) -> None:
        """For a child that is alive, however slow. The caller tries its socket once more before that is denied."""
        if trio.current_time() >= (deadline := self._heard_at + self._may_be_silent):
            raise EOFError
        with trio.move_on_at(deadline):
            await ready(self._link())

    def _link(self) -> socket.socket:
        if self._child is None:
            ours, theirs = socket.socketpair()
            with theirs:
                # It changes no worktree and no ref, so a successor need not wait for it: it gets no lock.
                actions: list[tuple[int, ...]] = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0)]
                actions += [(os.POSIX_SPAWN_CLOSE, fd) for fd in inheritable()]
                pid = os.posix_spawn(
                    self._argv[0], self._argv, self._git.environment, file_actions=actions, setpgroup=0
                )
            ours.setblocking(False)
            self._child = pid, ours
        return self._child[1]


def _may_be_code(entries: Iterable[str]) -> bool:
    """`notes.md` and `docs/*.md` cannot be. A folder can, and so can a glob whose ending is open."""

    def may_be(entry: str) -> bool:
        stem, _, ending = entry.rpartition("/")[2].rpartition(".")
        return not (stem and ending.isalnum()) or bool(language_of(entry))

    return any(map(may_be, entries))
