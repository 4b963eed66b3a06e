"""Emptying one channel's spool, a post at a time. The herald and the commands post only through this."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from functools import partial

import trio

from ..domain.notices import NEEDS_IN_A_POST, Channel, Kind, Post, Sort, fitting
from ..domain.text import duration
from ..ports.notifiers.notifier import Fault, Notifiers, NotPosted
from ..storage import events, leases, notices
from ..storage.database import Tx
from ..storage.notices import Spooled
from ..storage.store import Store
from . import noticing
from .journal import PostJournal
from .world import Fenced

LONGEST_PAUSE_SECONDS = 300.0
LONGEST_WAIT_SECONDS = 86400.0  # of a Retry-After
_SLACK_GAP_SECONDS = 1.0
_CUT_SHORT = NotPosted(Fault.UNCERTAIN, "cohorte was stopped while it posted")


def due(tx: Tx, channel: Channel, sort: Sort) -> list[Spooled]:
    return [
        row
        for row in notices.spooled(tx, channel.kind, sort)
        if row.doubts <= channel.repeats_allowed(sort) and (sort is not Sort.NEED or noticing.is_open(tx, row.notice))
    ]


def in_doubt(tx: Tx, channel: Channel) -> list[Spooled]:
    """Outcomes that may have arrived, and so are sent again only on request."""
    found = notices.spooled(tx, channel.kind, Sort.OUTCOME)
    return [row for row in found if row.doubts > channel.repeats_allowed(Sort.OUTCOME)]


@asynccontextmanager
async def poster_of(store: Store, notifiers: Notifiers, channel: Channel) -> AsyncGenerator["Poster"]:
    async with notifiers.alone_on(channel):  # which proves the last holder of the lease gone

        def take(tx: Tx) -> leases.Lease:
            return leases.acquire(tx, f"channel {tx.project} {channel.kind}", "poster", lambda _: False)

        poster = Poster(Fenced(store, await store.write(take)), notifiers, channel)
        await poster.recover()
        yield poster


class Poster:
    def __init__(self, fenced: Fenced, notifiers: Notifiers, channel: Channel) -> None:
        self.write, self.read = fenced.write, fenced.store.read
        self._journal, self._notifiers, self._channel = PostJournal(fenced), notifiers, channel
        self._kind, self._free_at = channel.kind, trio.current_time()
        self.posts = self.notices = 0
        self.cut_short: NotPosted | None = None  # what it found of an earlier poster

    async def recover(self) -> None:
        """No service can be asked whether a post arrived, so an open intent becomes a doubt."""
        for post in self.read(lambda tx: self._journal.open_posts(tx, self._kind)):
            await self._journal.settle(post, partial(self._record_failure, post=post, error=_CUT_SHORT))
            self.cut_short = _CUT_SHORT
        await self.write(self._tidy)

    def asked_to_wait(self) -> float:
        return self.read(lambda tx: max(0, each.not_before - tx.now) if (each := self._standing(tx)) else 0)

    async def post_next(self, sort: Sort) -> bool:
        """False if there was nothing to post. Raises `NotPosted`, which has been recorded."""
        if self.read(lambda tx: due(tx, self._channel, sort)):
            await trio.sleep_until(self._free_at)
        if not (rows := self.read(lambda tx: due(tx, self._channel, sort))):
            return False
        # A post keeps its id and takes in nothing new, or a receiver that knows the id would drop the news.
        begun = next((row.post for row in rows if row.post), None)
        rows = [row for row in rows if row.post == begun][:NEEDS_IN_A_POST]
        shown = fitting([row.notice for row in rows])
        rows, doubts = rows if sort is Sort.NEED else rows[:shown], rows[0].doubts
        said = tuple(row.notice for row in rows[:shown])
        may_repeat = bool(doubts) and self._kind is not Kind.WEBHOOK
        post = Post(
            begun or self._notifiers.new_id(), sort, self._notifiers.project, said, len(rows) - shown, may_repeat
        )
        await self._journal.post(
            post.id,
            self._kind,
            partial(self._notifiers.post, self._channel, post),
            first=lambda tx: notices.put_in_post(tx, rows, post.id, doubts),
            then=lambda error, tx: self._record_failure(tx, post.id, error) if error else self._record(tx, post.id),
        )
        self._free_at = trio.current_time() + _SLACK_GAP_SECONDS * (self._kind is Kind.SLACK)
        self.posts, self.notices = self.posts + 1, self.notices + len(rows)
        return True

    def _standing(self, tx: Tx) -> notices.Standing | None:
        """None if a command has switched the channel off meanwhile."""
        return notices.standings(tx).get(self._kind)

    def _tidy(self, tx: Tx) -> None:
        """Drops needs that are over, and what a command that has gone left of its own."""
        noticing.collect(tx)
        wanted = {row.id for row in due(tx, self._channel, Sort.NEED)}
        for sort in (Sort.NEED, Sort.MESSAGE, Sort.PROBE):
            notices.remove(tx, [row for row in notices.spooled(tx, self._kind, sort) if row.id not in wanted])

    def _record(self, tx: Tx, post: str) -> None:
        notices.remove(tx, notices.in_post(tx, self._kind, post))
        if (standing := self._standing(tx)) and standing.trouble:
            events.append(tx, "notification.recovered", None, data={"channel": self._kind})
        notices.update(tx, self._kind, retry_at=0, strikes=0, trouble=None, since=None)

    def _record_failure(self, tx: Tx, post: str, error: NotPosted) -> None:
        if not (standing := self._standing(tx)):
            return
        is_uncertain = error.fault is Fault.UNCERTAIN
        if is_uncertain and (rows := notices.in_post(tx, self._kind, post)):
            notices.put_in_post(tx, rows, post, rows[0].doubts + 1)
        pause = min(LONGEST_PAUSE_SECONDS, 2.0 ** min(standing.strikes, 10))
        trouble = describe(self._kind, error)
        notices.update(
            tx,
            self._kind,
            not_before=tx.now + min(error.wait, LONGEST_WAIT_SECONDS) if error.wait else standing.not_before,
            retry_at=None if error.fault is Fault.LASTING else tx.now + pause,
            strikes=standing.strikes + 1,
            trouble=trouble,
            since=standing.since or tx.now,
        )
        if is_uncertain or not standing.trouble or (error.fault is Fault.LASTING and trouble != standing.trouble):
            data = {"channel": self._kind, "post": post, "fault": error.fault, "reason": error.cause}
            events.append(tx, "notification.uncertain" if is_uncertain else "notification.failed", None, data=data)


def describe(kind: Kind, error: NotPosted) -> str:
    what = "may not have arrived" if error.fault is Fault.UNCERTAIN else "failed"
    wait = f", and asked for a wait of {duration(error.wait)}" if error.wait else ""
    return f"A post to the {kind} channel {what}: {error.cause}{wait}. {error.advice}".strip()
