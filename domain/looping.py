"""Loops that look busy, told from an agent's tool calls, and the finite ladder that answers them."""

import re
from collections import Counter
from collections.abc import Mapping
from enum import StrEnum

SAME_FAILURES = 4
RETURNS = 2
CALLS_WITHOUT_NEWS = 20

# Durations, times and addresses differ between two runs of the same failure.
_NOISE = re.compile(r"0x[0-9a-f]+|\d+(?:\.\d+)? ?(?:ms|s|sec|seconds)\b|\d+:\d\d:\d\d(?:\.\d+)?", re.IGNORECASE)
_COMPARED_CHARACTERS = 20_000


class Loop(StrEnum):
    SAME_FAILURE = "same_failure"
    OSCILLATION = "oscillation"
    NO_EVIDENCE = "no_evidence"

    @property
    def told(self) -> str:
        return {
            Loop.SAME_FAILURE: "the same call failed in the same way again and again",
            Loop.OSCILLATION: "a file was changed back and forth",
            Loop.NO_EVIDENCE: "a long stretch of calls showed and changed nothing new",
        }[self]


class Rung(StrEnum):
    """The last rung, asking a person, is the engine's: it is for a second attempt that is handed off."""

    WARN = "warn"
    REPLAN = "replan"
    HAND_OFF = "hand_off"


class LoopWatch:
    """Each finding climbs one rung, and the counts start again, so that a warning has time to work."""

    def __init__(self) -> None:
        self.rung: Rung | None = None
        self._seen: set[int] = set()
        self._versions: dict[str, list[int]] = {}
        self._failures = Counter[int]()
        self._returns = Counter[str]()
        self._without_news = 0

    def observe(self, call: str, output: str, failed: bool, files: Mapping[str, int]) -> Loop | None:
        """`files` has a hash of each file that the call wrote."""
        mark = hash((call, _NOISE.sub("", output[-_COMPARED_CHARACTERS:]), failed))
        novelties = [self._is_new_version(path, version) for path, version in files.items()]
        if any(novelties):
            # To fail in the same way after a new idea is work, and only counts half.
            self._failures = Counter({key: count // 2 for key, count in self._failures.items() if count > 1})
        self._without_news = 0 if any(novelties) or mark not in self._seen else self._without_news + 1
        self._seen.add(mark)
        self._failures[mark] += failed
        if self._failures[mark] >= SAME_FAILURES:
            return self._climb(Loop.SAME_FAILURE)
        if any(self._returns[path] >= RETURNS for path in files):
            return self._climb(Loop.OSCILLATION)
        return self._climb(Loop.NO_EVIDENCE) if self._without_news >= CALLS_WITHOUT_NEWS else None

    def _is_new_version(self, path: str, version: int) -> bool:
        earlier = self._versions.setdefault(path, [])
        is_new = version not in earlier
        if is_new:
            self._returns[path] = 0
        elif earlier[-1] != version:
            self._returns[path] += 1
            earlier.remove(version)
        if earlier[-1:] != [version]:
            earlier.append(version)
        return is_new

    def _climb(self, loop: Loop) -> Loop | None:
        if self.rung is Rung.HAND_OFF:
            return None
        self.rung = Rung.WARN if self.rung is None else Rung.REPLAN if self.rung is Rung.WARN else Rung.HAND_OFF
        self._failures.clear()
        self._returns.clear()
        self._without_news = 0
        return loop
