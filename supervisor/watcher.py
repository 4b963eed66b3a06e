"""The watcher: it starts a dead supervisor again. It imports almost nothing, and sleeps on a lock.

A supervisor holds the lock of its lifeline, a file that names its build. One that leaves by choice empties the
file and dismisses the watcher, so the watcher needs to know nothing of runs.
"""

import contextlib
import fcntl
import os
import sys
import time

from ..ports import locks

# Before each restart in a row. When they are used up, it gives up.
PAUSES = (0.1, 0.5, 2.0, 5.0, 15.0, 60.0, 300.0)
# A supervisor that lived this long starts the row afresh.
STEADY_SECONDS = 600.0
WATCHER, LIFELINE, CONTROL_SOCKET = "watcher", "lifeline", "control.sock"
_SIGTERM = 15  # importing `signal` would cost a megabyte


def main(*project: str) -> None:
    """It runs in the project's folder, and hands its arguments on to each supervisor."""
    if os.fork() or (lock := locks.take(WATCHER)) is None:
        os._exit(0)
    restarts = in_a_row = 0
    _note(lock, restarts)
    os.dup2(2, 1)  # the starter reads our standard output to its end
    while True:
        began = time.monotonic()
        if not _await_death():
            return
        in_a_row = 0 if time.monotonic() - began >= STEADY_SECONDS else in_a_row
        if in_a_row == len(PAUSES):
            _note(lock, restarts, gave_up=True)
            return
        _log(f"the supervisor died; a new one starts in {PAUSES[in_a_row]:g}s")
        time.sleep(PAUSES[in_a_row])
        in_a_row += 1
        if build := _await_death(wait=False):  # a person may have been quicker
            restarts += 1
            _note(lock, restarts)
            _start(build, project)


def hold_lifeline(folder: str, build: str) -> int:
    fd = os.open(os.path.join(folder, LIFELINE), os.O_RDWR | os.O_CREAT, 0o600)
    fcntl.flock(fd, fcntl.LOCK_EX)
    os.pwrite(fd, os.fsencode(build).ljust(os.fstat(fd).st_size, b"\n"), 0)
    return fd


def dismiss(folder: str, lifeline: int) -> None:
    """Returns when the watcher is gone. One that is only just starting finds the lifeline empty."""
    os.ftruncate(lifeline, 0)
    path = os.path.join(folder, WATCHER)
    if pid := locks.probe(path)[0]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, _SIGTERM)
        deadline = time.monotonic() + 5
        while locks.probe(path)[0] == pid and time.monotonic() < deadline:
            time.sleep(0.002)


def _await_death(wait: bool = True) -> str:
    """The build of the supervisor that died. Empty if it left by choice or, without `wait`, if one lives."""
    try:
        with open(LIFELINE, "rb") as lifeline:
            fcntl.flock(lifeline, fcntl.LOCK_SH if wait else fcntl.LOCK_SH | fcntl.LOCK_NB)
            return os.fsdecode(lifeline.read().rstrip(b"\n"))
    except (BlockingIOError, FileNotFoundError):
        return ""


def _start(build: str, project: tuple[str, ...]) -> None:
    """Returns when it serves or has failed. The repository's lock keeps it from being a second one."""
    import socket

    try:
        word, sink = os.pipe()
        with open(word, "rb") as reader:
            with open(sink, "wb"):
                argv = [sys.executable, "-P", build, "cohorte.supervisor.main", *project]
                actions = [(os.POSIX_SPAWN_DUP2, sink, 1)]
                os.waitpid(os.posix_spawn(argv[0], argv, os.environ, file_actions=actions, setsid=True), 0)
            reader.read()
        with socket.socket(socket.AF_UNIX) as call:  # it starts work at the first call
            call.connect(CONTROL_SOCKET)
            call.recv(1)
    except OSError as error:
        _log(f"the new supervisor does not serve: {error}")


def _note(lock: int, restarts: int, gave_up: bool = False) -> None:
    with contextlib.suppress(OSError):  # a full disk is one reason to be restarting
        os.pwrite(lock, f'{{"restarts": {restarts}, "gave_up": {str(gave_up).lower()}}}'.encode().ljust(64), 0)


def _log(text: str) -> None:
    with contextlib.suppress(OSError):
        os.write(2, f"{time.strftime('%Y-%m-%d %H:%M:%S')} {os.getpid()} watcher: {text}\n".encode(errors="replace"))


if __name__ == "__main__":
    main(*sys.argv[1:])
