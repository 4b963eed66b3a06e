"""A parse worker: jobs come on standard input, and outcomes go to standard output."""

import contextlib
import fcntl
import gc
import marshal
import os
import resource
import signal
import sys
from typing import IO, Any

from .edition import edition
from .reading import Job, read

_MOST_MEMORY = 3 << 30
_WALL_FACTOR = 10


def send(pipe: IO[bytes], message: Any) -> None:
    data = marshal.dumps(message)
    pipe.write(len(data).to_bytes(4) + data)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """Raises EOFError if the other end is gone."""
    return marshal.loads(pipe.read(int.from_bytes(pipe.read(4))))


def main() -> None:
    # The kernel ends this process, even inside a parser: when its parent's end of this pipe closes, or time is up.
    lifeline, limits = int(sys.argv[1]), (signal.SIGIO, signal.SIGPROF, signal.SIGALRM)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, limits)
    for number in limits:
        signal.signal(number, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    for kind, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_AS, _MOST_MEMORY)):
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(kind, (most, most))
    gc.set_threshold(200_000)
    with open(os.dup(1), "wb") as out, contextlib.suppress(EOFError):
        os.dup2(2, 1)  # a grammar may print
        send(out, edition())
        while True:
            seconds, *job = receive(sys.stdin.buffer)
            _allow(seconds)
            try:
                answer = tuple(read(Job(*job)))
            except ImportError as error:
                answer = str(error)
            _allow(0)
            send(out, answer)


def _allow(seconds: float) -> None:
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, seconds * _WALL_FACTOR)


if __name__ == "__main__":
    main()
