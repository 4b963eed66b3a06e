"""Blocking work that a full disk only delays."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

import trio

from .. import room
from .process import GitError

T = TypeVar("T")

_PAUSE_SECONDS = 0.5
# What was freed may be enough, although it is below the low-water mark.
_TRY_ANYWAY_SECONDS = 30.0

log = logging.getLogger(__name__)


async def patiently(work: Callable[[], T], places: Sequence[str], limiter: trio.CapacityLimiter | None = None) -> T:
    """Runs it on a thread, and again for as long as it fails for lack of room. It must be safe to repeat."""
    pause = _PAUSE_SECONDS
    while True:
        try:
            return await trio.to_thread.run_sync(work, limiter=limiter)
        except (GitError, OSError) as error:
            if not room.is_to_blame(error, *places):
                raise
            log.warning("waiting for disk space: %s", error)
        await trio.sleep(pause)
        pause = min(2 * pause, _TRY_ANYWAY_SECONDS)
        with trio.move_on_after(_TRY_ANYWAY_SECONDS):
            while room.lack(*places):  # noqa: ASYNC110 - nothing announces free space
                await trio.sleep(_PAUSE_SECONDS)
