"""Answers that rest on other answers, worked out once, whatever the order of the questions and however deep they go."""

from collections.abc import Callable
from typing import Any, TypeVar

_T = TypeVar("_T")
_Question = tuple[Any, ...]  # a function, then its arguments
_DEEPEST = 25


class _StartAgain(Exception):
    pass


class Memo:
    """Every question on a cycle gets its fallback, so it makes no difference where the cycle was entered."""

    def __init__(self) -> None:
        self._known: dict[_Question, Any] = {}
        self._open: dict[_Question, Any] = {}  # with their fallbacks. Each waits for the next
        self._floor = 0

    def ask(self, fallback: _T, work: Callable[..., _T], *arguments: object) -> _T:
        question = (work, *arguments)
        if (found := self._known.get(question, self)) is not self:
            return found
        if question in self._open:
            while question in self._open:
                failed, answer = self._open.popitem()
                self._known[failed] = answer
            raise _StartAgain
        self._open[question] = fallback
        if len(self._open) == 1:
            self._settle()
            return self._known[question]
        if len(self._open) > self._floor + _DEEPEST:
            raise _StartAgain
        found = self._known[question] = work(*arguments)
        self._open.popitem()
        return found

    def _settle(self) -> None:
        """Works from the innermost open question, on a fresh stack."""
        try:
            while self._open:
                question, self._floor = next(reversed(self._open)), len(self._open)
                try:
                    self._known[question] = question[0](*question[1:])
                except _StartAgain:
                    continue
                self._open.popitem()
        finally:
            self._open.clear()
