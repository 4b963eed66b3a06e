"""The parse workers of a pass: how many, and what follows when one dies."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterable
from queue import Empty, SimpleQueue

from ...domain.errors import Unavailable
from ...ports.local.launching import module_command
from ...storage.graph.readings import Outcome
from . import locks
from .edition import edition
from .reading import Job, read
from .sizing import Sizing
from .worker import receive, send

COMMAND = module_command("knowledge.indexing.worker")
CPU_SECONDS = 15.0  # for a file, and as much again for each MiB
_SHARE = 256 << 10  # a further worker is worth starting for so many bytes
_AHEAD_FILES, _AHEAD_BYTES = 1000, 8 << 20
_TIMED_OUT = (-signal.SIGPROF, -signal.SIGALRM)


class Worker:
    """Its process starts with its first job, and again after it has died."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._end: Callable[[], object] = lambda: None
        self._is_cancelled = False

    def read(self, job: Job) -> Outcome:
        """A crash gets a second try, since it may have been someone's kill."""
        code = None
        for _ in range(2):
            if self._is_cancelled:
                raise InterruptedError
            try:
                process = self._process or self._start()
                assert process.stdin and process.stdout
                send(process.stdin, (CPU_SECONDS * (1 + len(job.data) / 2**20), *job))
                answer = receive(process.stdout)
            except (EOFError, BrokenPipeError):
                code = self.close()
                if code in _TIMED_OUT:
                    return job.outcome("failed", "the parser took too long over it")
                continue
            if isinstance(answer, str):
                raise Unavailable(f"The parser for {job.language} cannot be loaded: {answer}.", "Reinstall cohorte.")
            return Outcome(*answer)
        return job.outcome("failed", f"the parser crashed on it, with status {code}")

    def cancel(self) -> None:
        """From any thread."""
        self._is_cancelled = True
        if process := self._process:
            process.kill()

    def resume(self) -> None:
        self._is_cancelled = False

    def close(self) -> int | None:
        process, self._process = self._process, None
        self._end()
        return process and process.returncode

    def _start(self) -> "subprocess.Popen[bytes]":
        theirs, lifeline = os.pipe()
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        try:
            process = subprocess.Popen(
                [*COMMAND, str(theirs)], stdin=pipe, stdout=pipe, stderr=nowhere, pass_fds=[theirs], process_group=0
            )
        except OSError as error:
            os.close(lifeline)
            raise Unavailable(f"A parse worker cannot be started ({error.strerror}).", "Try it again.") from None
        finally:
            os.close(theirs)
        self._process, self._end = process, weakref.finalize(self, _end, process, lifeline)
        assert process.stdout
        with contextlib.suppress(EOFError):
            if receive(process.stdout) == edition():
                return process
        self.close()
        problem = (
            f"A parse worker did not start with {sys.executable}, or cohorte has changed since this process began."
        )
        raise Unavailable(problem, "Run the command again. If that does not help, reinstall cohorte.")


def _end(process: "subprocess.Popen[bytes]", lifeline: int) -> None:
    process.kill()
    process.wait()
    os.close(lifeline)
    for pipe in filter(None, (process.stdin, process.stdout)):
        with contextlib.suppress(OSError):
            pipe.close()


class Crew:
    """Each worker holds one of the slots that all projects share. A pass of a few files waits for none."""

    def __init__(self, first: Worker, slots: str, sizing: Callable[[], Sizing] | None) -> None:
        self._first, self._slots, self._sizing = first, slots, sizing
        self._jobs, self._outcomes = SimpleQueue[Job | None](), SimpleQueue[Outcome | BaseException]()
        self._working: list[tuple[Worker, threading.Thread]] = []
        self._held: list[int] = []
        self._files = self._bytes = self._given = 0  # the first two are of jobs that are out
        self._next_try = 0.0

    @property
    def size(self) -> int:
        return len(self._working)

    def read(self, jobs: Iterable[Job], waiting: Callable[[], None]) -> Generator[Outcome | None, None, None]:
        """In any order. None says that a while has passed."""
        try:
            for job in jobs:
                self._given += len(job.data)
                if not job.language and self._given <= _SHARE:  # no parser runs for it
                    yield read(job)
                    continue
                self._grow(waiting)
                self._jobs.put(job)
                self._files, self._bytes = self._files + 1, self._bytes + len(job.data)
                while self._files > _AHEAD_FILES or self._bytes > _AHEAD_BYTES:
                    yield self._take()
            while self._files:
                self._grow(waiting)
                yield self._take()
        finally:
            self._dismiss()

    def _take(self) -> Outcome | None:
        try:
            outcome = self._outcomes.get(timeout=0.2)
        except Empty:
            return None
        if isinstance(outcome, BaseException):
            raise outcome
        self._files, self._bytes = self._files - 1, self._bytes - outcome.size
        return outcome

    def _grow(self, waiting: Callable[[], None]) -> None:
        if self._sizing and self._given > _SHARE and time.monotonic() >= self._next_try:
            sizing = self._sizing()
            while not self._held:
                if not self._take_slot(sizing):
                    waiting()
                    time.sleep(0.05)
            if len(self._held) < sizing.workers and self._bytes > _SHARE * len(self._held):
                self._next_try = 0 if self._take_slot(sizing) else time.monotonic() + 0.25
        while self.size < max(1, len(self._held)):
            worker = Worker() if self._working else self._first
            self._working.append((worker, thread := threading.Thread(target=self._serve, args=[worker], daemon=True)))
            thread.start()

    def _take_slot(self, sizing: Sizing) -> bool:
        os.makedirs(self._slots, mode=0o700, exist_ok=True)
        free = (locks.take(os.path.join(self._slots, str(number))) for number in range(sizing.slots))
        slot = next((each for each in free if each is not None), None)
        self._held += [] if slot is None else [slot]
        return slot is not None

    def _serve(self, worker: Worker) -> None:
        try:
            while job := self._jobs.get():
                self._outcomes.put(worker.read(job))
        except BaseException as error:
            self._outcomes.put(error)

    def _dismiss(self) -> None:
        for worker, _ in self._working:
            self._jobs.put(None)
            if self._files:
                worker.cancel()
        for worker, thread in self._working:
            thread.join()
            if self._files or worker is not self._first:
                worker.close()
        self._first.resume()
        for slot in self._held:
            os.close(slot)
