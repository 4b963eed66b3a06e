"""The librarian: a supervisor's child that answers its questions about code, one at a time.

What the graph lacks is parsed by a second process, at low priority. Both end when their standard input closes.
"""

import logging
import os
import pickle
import select
import signal
import sys
import threading
import time
from contextlib import closing
from typing import TYPE_CHECKING, BinaryIO

from ..knowledge.asking.answering import answer
from ..knowledge.asking.library import Library
from ..ports.local.launching import module_command

if TYPE_CHECKING:
    from subprocess import Popen

_LENGTH_BYTES = 4
_IDLE_SECONDS = 10.0
_PULSE_SECONDS = 0.5
_PAUSE_AFTER_A_FAILURE_SECONDS = 60.0


class _Background:
    def __init__(self, root: str, folder: str) -> None:
        self._argv = [*module_command("supervisor.librarian"), root, folder]
        self._process: Popen[bytes] | None = None
        self._began = 0.0

    def index(self, commit: str) -> None:
        from subprocess import PIPE, Popen

        if last := self._process:
            if last.poll() is None:
                return
            if last.returncode and time.monotonic() < self._began + _PAUSE_AFTER_A_FAILURE_SECONDS:
                return
        self._process, self._began = Popen([*self._argv, commit], stdin=PIPE), time.monotonic()


class _Line:
    """While an answer is owed it carries signs of life, by which the supervisor tells slow work from a hang."""

    def __init__(self, answers: BinaryIO) -> None:
        self._answers, self._turn, self.owed = answers, threading.Lock(), threading.Event()
        threading.Thread(target=self._pulse, daemon=True).start()

    def send(self, frame: bytes) -> None:
        with self._turn:
            self._answers.write(len(frame).to_bytes(_LENGTH_BYTES) + frame)
            self._answers.flush()

    def _pulse(self) -> None:
        while self.owed.wait():
            self.send(b"")
            time.sleep(_PULSE_SECONDS)


def main(root: str, folder: str, commit: str = "") -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(process)d librarian: %(message)s")
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    if commit:
        os.nice(10)  # not the lowest: a person's command may be waiting for its lock
        with closing(Library(root, folder)) as library:
            library.graph(commit)
        return
    library = Library(root, folder, _Background(root, folder).index)
    with open(0, "rb") as questions, open(0, "wb", closefd=False) as answers:
        line = _Line(answers)
        while length := int.from_bytes(questions.read(_LENGTH_BYTES)):
            line.owed.set()
            question = pickle.loads(questions.read(length))
            try:
                found = pickle.dumps(answer(library, question))
            except Exception:
                logging.exception("%s went unanswered", type(question).__name__)
                found = pickle.dumps(None)
                library.close()  # its file may have been replaced
            line.owed.clear()
            line.send(found)
            if not select.select([questions], [], [], _IDLE_SECONDS)[0]:
                library.close()
    _end()


def _end_with_the_parent() -> None:
    poll = select.poll()
    poll.register(0, 0)  # a hang-up is always reported
    poll.poll()
    _end()


def _end() -> None:
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
