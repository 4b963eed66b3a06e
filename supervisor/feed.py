"""The websocket feed. Each subscriber reads the log at its own pace, so a slow one delays no one."""

from __future__ import annotations

import contextlib
import logging
import os
import secrets
from collections import deque
from itertools import islice
from typing import TYPE_CHECKING
from urllib.parse import parse_qs, urlsplit

import trio

from ..domain.events import KindFilter
from ..ports.local.folder import write_json
from ..storage import events
from ..storage.database import Database
from ..storage.events import Logged
from .project import Project
from .pulse import Pulse

if TYPE_CHECKING:
    from trio_websocket import WebSocketConnection, WebSocketRequest

    from .wire import Wire

PARTING_SECONDS = 2.0
SEQ_HEADER = b"Cohorte-Seq"
NO_CURSOR = "`since` must be a whole number."
NOTHING_LEFT, GOING_AWAY = 1000, 1001

_RECENT_EVENTS = 2_000
_HANDSHAKE_SECONDS = 10.0
_LARGEST_MESSAGE = 1 << 12

log = logging.getLogger(__name__)


class Feed:
    def __init__(self, reader: Database) -> None:
        self._reader = reader
        self._latest = reader.read(events.latest)
        self._recent: deque[Logged] = deque(maxlen=_RECENT_EVENTS)
        self._pulse = Pulse()
        self._close_code: int | None = None
        self._token, self._origins = "", set[bytes]()
        self._subscribers = 0
        self._deserted = Pulse()

    async def listen(self, project: Project) -> list[trio.SocketListener]:
        """On the same port and with the same token as last time, if that port is free."""
        port, self._token = project.saved_feed_address() or (0, secrets.token_urlsafe(24))
        try:
            listeners = await trio.open_tcp_listeners(port, host="127.0.0.1")
        except OSError:
            # Whoever has the port may have been sent the token by a subscriber.
            listeners, self._token = await trio.open_tcp_listeners(0, host="127.0.0.1"), secrets.token_urlsafe(24)
        port = listeners[0].socket.getsockname()[1]
        self._origins = {f"http://{host}:{port}".encode() for host in ("127.0.0.1", "localhost")}
        os.close(os.open(f"{project.feed_address}.new", os.O_WRONLY | os.O_CREAT, 0o600))
        write_json(project.feed_address, {"port": port, "token": self._token})
        return listeners

    def catch_up(self) -> None:
        """Takes in what has become durable, whoever wrote it."""
        if not self._subscribers:
            return
        before = self._latest
        while page := self._reader.read(lambda tx: events.page_after(tx, self._latest)):
            self._recent.extend(page)
            self._latest = page[-1].seq
            if len(page) < events.PAGE:
                break
        if self._latest > before:
            self._pulse.beat()

    def part(self, code: int) -> None:
        """From now on, a subscriber that has had every event is closed."""
        self.catch_up()
        self._close_code = code
        self._pulse.beat()

    async def deserted(self) -> None:
        while self._subscribers:
            await self._deserted.next().wait()

    async def attend(self, stream: trio.SocketStream) -> None:
        # Most runs have no subscriber, and these take a fifth of a supervisor's start.
        from trio_websocket import ConnectionClosed, wrap_server_stream

        from .wire import Wire

        wire = Wire(stream)
        try:
            async with trio.open_nursery() as nursery:
                with trio.move_on_after(_HANDSHAKE_SECONDS) as handshake:
                    request = await wrap_server_stream(nursery, wire, max_message_size=_LARGEST_MESSAGE)
                if not handshake.cancelled_caught:
                    await self._answer(request, wire, nursery)  # pyright: ignore[reportPossiblyUnboundVariable]
                nursery.cancel_scope.cancel()
        except* (ConnectionClosed, trio.BrokenResourceError, trio.ClosedResourceError):
            pass
        except* Exception as errors:  # nothing that a stranger sends may end the supervisor
            log.info("a feed connection failed with %s", type(errors.exceptions[0]).__name__)
        finally:
            stream.socket.close()

    async def _answer(self, request: WebSocketRequest, wire: Wire, nursery: trio.Nursery) -> None:
        url = urlsplit(request.path)
        query = parse_qs(url.query)
        foreign = any(name == b"origin" and value not in self._origins for name, value in request.headers)
        since = query.get("since", [""])[-1]
        if foreign or not secrets.compare_digest(query.get("token", [""])[-1].encode(), self._token.encode()):
            await request.reject(403)
        elif url.path != "/events":
            await request.reject(404)
        elif not is_cursor(since):
            await request.reject(400, body=f"{NO_CURSOR}\n".encode())
        else:
            if not self._subscribers:
                self._recent.clear()
                self._latest = self._reader.read(events.latest)
            self._subscribers += 1
            try:
                cursor = int(since) if since else self._latest
                connection = await request.accept(extra_headers=[(SEQ_HEADER, b"%d" % cursor)])
                nursery.start_soon(_discard_messages, connection, nursery.cancel_scope)
                await self._stream(connection, wire, cursor, KindFilter(query.get("kind", ())))
            finally:
                self._subscribers -= 1
                self._deserted.beat()

    async def _stream(self, connection: WebSocketConnection, wire: Wire, cursor: int, kinds: KindFilter) -> None:
        while not connection.closed:
            beat = self._pulse.next()
            if page := self._after(cursor):
                await wire.send_lines(event.line for event in page if kinds.passes(event.kind))
                cursor = page[-1].seq
            elif self._close_code:
                # Shielded from the reader's leaving, so that the closing handshake is completed.
                with trio.CancelScope(shield=True, deadline=trio.current_time() + PARTING_SECONDS / 2):
                    await connection.aclose(self._close_code)
                return
            else:
                await beat.wait()

    def _after(self, cursor: int) -> list[Logged]:
        behind = self._latest - cursor
        if behind <= len(self._recent):
            return list(islice(reversed(self._recent), max(0, behind)))[::-1]
        return self._reader.read(lambda tx: events.page_after(tx, cursor))


def is_cursor(since: str) -> bool:
    """An empty one means from now on."""
    return not since or (since.isascii() and since.isdigit() and len(since) < 19)


async def _discard_messages(connection: WebSocketConnection, scope: trio.CancelScope) -> None:
    from trio_websocket import ConnectionClosed

    with contextlib.suppress(ConnectionClosed):
        while True:
            await connection.get_message()
    scope.cancel()
