"""One line on a terminal's standard error, while the code graph is being brought up to date."""

import os
import sys
import time

from ...domain.text import counted
from ...knowledge.indexing.reports import Progress

_QUIET_SECONDS, _GAP_SECONDS = 0.25, 0.1
_WAITS = {"pass": "Waiting for another process that is indexing", "slot": "Waiting for other projects' parse workers"}


class Line:
    def __init__(self) -> None:
        self._began: float | None = None
        self._drawn = 0.0

    def show(self, progress: Progress) -> None:
        now = time.monotonic()
        self._began = self._began or now
        if progress.phase == "over":
            self._draw("" if self._drawn else None)
            self._began, self._drawn = None, 0.0
        elif now - self._began >= _QUIET_SECONDS and now - self._drawn >= _GAP_SECONDS:
            parsing = f"Indexing: {progress.done:,}/{progress.to_do:,} files, {counted(progress.workers, 'worker')}"
            self._draw(f"{_WAITS.get(progress.phase, parsing)}, {now - self._began:.1f}s")
            self._drawn = now

    def _draw(self, text: str | None) -> None:
        if text is not None:
            sys.stderr.write(f"\r{text[: (os.get_terminal_size(2).columns or 80) - 1]}\x1b[K")
            sys.stderr.flush()
