"""One pass: it parses what the graph lacks, and stores it as it goes, so that a kill loses little."""

import contextlib
import time
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

import apsw

from ...ports import machine
from ...storage.graph import file, readings
from ...storage.graph.readings import Outcome, Reading
from ...storage.graph.views import Entry
from .reports import Listener, Progress
from .sizing import size_for

if TYPE_CHECKING:
    from .reading import Job
    from .workers import Worker

Key = tuple[str, str]  # a blob and its language

_BATCH_BYTES, _BATCH_SECONDS = 4 << 20, 0.5


class Pass:
    def __init__(
        self,
        connection: apsw.Connection,
        first: Callable[[], "Worker"],
        slots: str,
        workers: int | None,
        listener: Listener,
    ) -> None:
        self.connection, self._first, self._slots = connection, first, slots
        self._asked, self._listener = workers, listener
        self.parsed: set[Key] = set()
        self.workers = 0
        self.to_do = self.done = 0  # files, for those who watch

    def known(self, key: Key) -> Reading | None:
        return readings.find(self.connection, *key)

    def entry(self, key: Key) -> Entry:
        reading = self.known(key)
        assert reading
        return Entry(reading.content, key[0], reading.reason, reading.detail)

    def parse(self, jobs: Iterable["Job"], is_urgent: bool = False) -> None:
        """An urgent pass has one worker, and waits for no slot."""
        from .workers import Crew

        sizing = None if is_urgent else cache(lambda: size_for(machine.measure(), self._asked))
        crew = Crew(self._first(), self._slots, sizing)
        batch, size, due = list[Outcome](), 0, time.monotonic() + _BATCH_SECONDS
        with contextlib.closing(crew.read(jobs, lambda: self._listener(Progress("slot")))) as outcomes:
            for outcome in outcomes:
                if outcome:
                    batch.append(outcome)
                    size, self.done = size + outcome.size, self.done + 1
                if batch and (size > _BATCH_BYTES or time.monotonic() > due):
                    self._store(batch)
                    batch, size, due = [], 0, time.monotonic() + _BATCH_SECONDS
                self._listener(Progress("parsing", self.done, self.to_do, crew.size))
        self._store(batch)
        self.workers = crew.size

    def _store(self, batch: list[Outcome]) -> None:
        with file.writing(self.connection):
            for outcome in batch:
                readings.add(self.connection, outcome)
        self.parsed.update(outcome[:2] for outcome in batch)
