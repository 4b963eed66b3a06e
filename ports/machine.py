"""The cores and the memory that this process may really use. In a container those are not the machine's."""

import math
import os
from collections.abc import Iterator
from typing import NamedTuple


class Machine(NamedTuple):
    online: int
    allowed: int  # by the affinity mask
    quota: float | None  # in cores, by the control groups
    memory: int | None  # bytes that are free to use

    @property
    def cores(self) -> int:
        return max(1, min(self.allowed, math.ceil(self.quota or self.allowed)))


def measure(top: str = "") -> Machine:
    """`top` is put before /proc and /sys."""
    online = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else online
    quotas: list[float] = []
    for group in _groups(top, "cpu"):
        match _words(f"{group}/cpu.max") or _words(f"{group}/cpu.cfs_quota_us") + _words(f"{group}/cpu.cfs_period_us"):
            case [quota, period] if quota.isdigit() and period.isdigit() and int(period):
                quotas.append(int(quota) / int(period))
            case _:
                pass
    free = [1024 * each for each in _figure(f"{top}/proc/meminfo", "MemAvailable:")]
    for group in _groups(top, "memory"):
        for limit, used, cache in (
            ("max", "current", "inactive_file"),
            ("limit_in_bytes", "usage_in_bytes", "total_inactive_file"),
        ):
            taken = sum(_figure(f"{group}/memory.{used}")) - sum(_figure(f"{group}/memory.stat", cache))
            free += [max(0, each - taken) for each in _figure(f"{group}/memory.{limit}") if each < 2**60]
    return Machine(online, allowed, min(quotas, default=None), min(free, default=None))


def _groups(top: str, controller: str) -> Iterator[str]:
    """This process's group and all above it, in both versions. A container sees its own group as the topmost."""
    for line in _words(f"{top}/proc/self/cgroup"):
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            parts = [part for part in path.split("/") if part]
            mount = f"{top}/sys/fs/cgroup/{controller if controllers else ''}"
            yield from (os.path.join(mount, *parts[:depth]) for depth in range(len(parts) + 1))


def _figure(path: str, name: str = "") -> list[int]:
    """The number after that name, or the file's first; if there is one."""
    words = ["", *_words(path)]
    return [int(word) for word in words[words.index(name) + 1 :][:1] if word.isdigit()] if name in words else []


def _words(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).split()
    except OSError:
        return []
