"""The launcher: a small single-threaded process that forks runners, so that each costs under a megabyte.

It reads one job folder a line from the socket on its standard input, and answers with a byte once that
job is claimed. It ends when the socket closes. Until then it holds the lock that it inherited, so a
new supervisor never meets a launch that is still in flight.
"""

import gc
import json
import os
import signal
import sys

from .folder import JobFolder
from .runner import Runner
from .secrets import Redactor

_MOST_DESCRIPTORS = 1 << 16


def main() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    environment = dict(os.environ)
    redactor = Redactor(environment)
    gc.freeze()  # a collection in a runner would copy every page that it shares
    gc.disable()
    for line in sys.stdin.buffer:
        claimed, tell = os.pipe()
        if os.fork() == 0:
            try:
                _become_runner(JobFolder(json.loads(line)), environment, redactor)
            except BaseException:
                sys.excepthook(*sys.exc_info())  # pyright: ignore[reportArgumentType]
            finally:
                os._exit(0)
        os.close(tell)
        os.read(claimed, 1)
        os.close(claimed)
        try:
            os.write(0, b".")
        except OSError:
            return


def _become_runner(folder: JobFolder, environment: dict[str, str], redactor: Redactor) -> None:
    os.setsid()
    request = folder.read_request()
    if request is None:
        return
    runner = Runner(folder, request, redactor)
    if (lock := runner.claim()) is not None:
        # Closing what was inherited also tells the launcher that the claim is made.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.closerange(3, lock)
        os.closerange(lock + 1, _MOST_DESCRIPTORS)
        runner.run(environment)


if __name__ == "__main__":
    main()
