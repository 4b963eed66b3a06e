"""The event feed, for Python programs.

    for event in follow(url, since=0):                    # blocking
        print(event.seq, event.kind)

    async with subscribe(url, kinds=["task."]) as events:  # under trio
        async for event in events:
            ...

`url` is `feed_url` from `cohorte --json fleet status`. Both reconnect from the last `seq` that they gave
you, so a killed and resumed supervisor causes no gap and no repeat. They end when the supervisor
says that no run is left.
"""

import contextlib
import json
import queue
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterable
from urllib.parse import parse_qsl, urlencode, urlsplit

import trio
from trio_websocket import ConnectionClosed, ConnectionRejected, HandshakeError, open_websocket_url

from ..domain.events import Event
from ..supervisor.feed import NOTHING_LEFT, SEQ_HEADER

__all__ = ["Event", "FeedError", "follow", "subscribe"]

_RETRY_SECONDS = 0.25
_HANDSHAKE_SECONDS = 10.0


class FeedError(Exception):
    """The feed refused the URL, or stayed away for longer than `patience`."""


@contextlib.asynccontextmanager
async def subscribe(
    url: str, *, since: int | None = None, kinds: Iterable[str] = (), patience: float = 60.0
) -> AsyncGenerator[AsyncIterator[Event]]:
    """`since` replays what follows that seq; without it only new events come. A kind that ends in a dot is a
    prefix. `patience` is how many seconds to go on trying while there is no supervisor.
    """
    sender, receiver = trio.open_memory_channel[Event | FeedError](0)
    subscription = _Subscription(url, since, [kinds] if isinstance(kinds, str) else list(kinds), patience)
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(subscription.relay, sender)
            await subscription.tried.wait()  # so that "new" means after this point
            yield _Events(receiver)
            nursery.cancel_scope.cancel()
    except BaseExceptionGroup as group:  # the nursery is ours, so the caller's own exception goes back bare
        if len(group.exceptions) == 1:
            raise group.exceptions[0] from group.exceptions[0].__cause__
        raise


def follow(
    url: str, *, since: int | None = None, kinds: Iterable[str] = (), patience: float = 60.0
) -> Generator[Event]:
    """`subscribe`, for code that blocks. It connects at the first `next`."""
    opened = queue.SimpleQueue[tuple[AsyncIterator[Event], trio.Event, trio.lowlevel.TrioToken] | Exception]()

    async def hold_open() -> None:
        try:
            async with subscribe(url, since=since, kinds=kinds, patience=patience) as events:
                opened.put((events, finished := trio.Event(), trio.lowlevel.current_trio_token()))
                await finished.wait()
        except Exception as error:
            opened.put(error)

    async def next_event() -> Event | None:
        return await anext(events, None)

    threading.Thread(target=trio.run, args=(hold_open,), daemon=True, name="cohorte feed").start()
    if isinstance(answer := opened.get(), Exception):
        raise answer
    events, finished, token = answer
    try:
        while event := trio.from_thread.run(next_event, trio_token=token):
            yield event
    finally:
        with contextlib.suppress(trio.RunFinishedError):
            token.run_sync_soon(finished.set)


class _Events:
    def __init__(self, receiver: trio.MemoryReceiveChannel[Event | FeedError]) -> None:
        self._receiver = receiver

    def __aiter__(self) -> "_Events":
        return self

    async def __anext__(self) -> Event:
        item = await anext(self._receiver)
        if isinstance(item, FeedError):
            raise item
        return item


class _Subscription:
    def __init__(self, url: str, since: int | None, kinds: list[str], patience: float) -> None:
        self._url, self._patience = urlsplit(url), patience
        if self._url.scheme != "ws" or not self._url.hostname:
            raise FeedError("That is not a feed's URL. Take `feed_url` from `cohorte --json fleet status`.")
        self._query = dict(parse_qsl(self._url.query))
        self._query |= {} if since is None else {"since": str(since)}
        self._query |= {"kind": ",".join(kinds)} if kinds else {}
        self._last_contact = trio.current_time()
        self.tried = trio.Event()

    async def relay(self, sender: trio.MemorySendChannel[Event | FeedError]) -> None:
        with sender:
            try:
                while not await self._listen(sender):
                    if trio.current_time() - self._last_contact >= self._patience:
                        silence = f"No supervisor has served {self._url.netloc} for {self._patience:g} seconds."
                        raise FeedError(f"{silence} If the run has ended, `cohorte events --json` has its events.")
                    await trio.sleep(_RETRY_SECONDS)
            except FeedError as error:
                await sender.send(error)

    async def _listen(self, sender: trio.MemorySendChannel[Event | FeedError]) -> bool:
        """One connection. True if the feed said that nothing is left."""
        url, finished = self._url._replace(query=urlencode(self._query)).geturl(), False
        try:
            async with open_websocket_url(url, connect_timeout=_HANDSHAKE_SECONDS) as connection:
                # Where a live-only subscription began, in case it is cut before its first event.
                if began := dict(connection.handshake_headers).get(SEQ_HEADER.lower()):
                    self._query.setdefault("since", began.decode())
                self.tried.set()
                try:
                    while True:
                        event = Event(**json.loads(await connection.get_message()))
                        await sender.send(event)
                        self._query["since"] = str(event.seq)
                except ConnectionClosed as closed:
                    self._last_contact = trio.current_time()
                    finished = closed.reason is not None and closed.reason.code == NOTHING_LEFT
        except ConnectionRejected as refusal:
            suspect = {400: "`since`", 403: "its token"}.get(refusal.status_code, "its path")
            raise FeedError(f"The feed refused the URL with HTTP {refusal.status_code}; check {suspect}.") from None
        except (HandshakeError, OSError, TimeoutError):
            pass
        finally:
            self.tried.set()
        return finished
