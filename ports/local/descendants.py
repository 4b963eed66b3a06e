"""A runner's view of its own process tree, with the standard library alone. The macOS paths are untried."""

import contextlib
import ctypes
import os
import signal
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def _boot_id() -> str:
    with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id", "rb") as file:
        return file.read().decode().strip()
    return ""


BOOT_ID = _boot_id()


def own_start_time() -> float:
    return seconds_after_boot(os.getpid()) if sys.platform == "linux" else time.time()


def seconds_after_boot(pid: int) -> float:
    """When a process started, on Linux. Neither sleep nor setting the clock changes it."""
    return int(_stat(str(pid))[19]) / os.sysconf("SC_CLK_TCK")


def adopt_orphans() -> None:
    """From here on, a descendant whose parent dies becomes our child, whatever session it is in."""
    if _prctl:
        _prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)


def signal_all(number: signal.Signals) -> None:
    children: dict[int, list[int]] = {}
    for pid, parent in _parents():
        children.setdefault(parent, []).append(pid)
    pending = children.pop(os.getpid(), [])
    while pending:
        pid = pending.pop()
        pending += children.pop(pid, [])
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _parents() -> list[tuple[int, int]]:
    if sys.platform != "linux":
        with os.popen("exec ps -axo pid=,ppid=") as listing:
            return [(int(pid), int(parent)) for pid, parent in map(str.split, listing)]
    found: list[tuple[int, int]] = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            found.append((int(name), int(_stat(name)[1])))
    return found


def _stat(pid: str) -> list[bytes]:
    """The fields after the program's name, which may itself hold spaces and brackets."""
    with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
        return file.read(4096).rpartition(b")")[2].split()
