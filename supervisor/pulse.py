"""A signal that any number of tasks can wait for, again and again."""

import trio


class Pulse:
    def __init__(self) -> None:
        self._next = trio.Event()

    def next(self) -> trio.Event:
        """Take it before looking at what may change, and no beat is missed."""
        return self._next

    def beat(self) -> None:
        self._next.set()
        self._next = trio.Event()
