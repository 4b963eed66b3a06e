"""One connection. V3's methods are answered in the order in which they came; our operations run side by side."""

import contextlib
import logging
import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import astuple, dataclass, replace
from typing import Any, ClassVar, Protocol, cast

import trio

from ...domain import limits
from ...domain.errors import CohorteError, NotFound, Refusal
from ...workflows.calling import catalog
from ...workflows.calling.isolation import Call
from ...workflows.calling.orders import unexpected
from ...workflows.calling.params import Invalid, build
from ...workflows.v3 import protocol, replaying
from ...workflows.watching.waking import Waker
from . import changes, frames, handshake, results
from .frames import Id, Request
from .host import Host
from .reads import Reading

log = logging.getLogger(__name__)


class Wire(Protocol):
    largest_result: int

    async def receive(self) -> bytes:
        """Empty at the end of input."""
        ...

    async def send(self, data: bytes) -> bool:
        """False if the client has gone, or is dropped."""
        ...

    async def hung_up(self) -> None:
        """After the end of input: returns when no one reads the answers either."""


@dataclass(frozen=True)
class _Unsubscribe:
    subscription_id: str


@dataclass(frozen=True)
class _Cancel:
    id: object


class Session:
    def __init__(
        self,
        host: Host,
        wire: Wire,
        shut_down: Callable[[], None] | None = None,
        about: dict[str, object] | None = None,
    ) -> None:
        """Only the service can be shut down. `about` is what else the handshake tells."""
        self._host, self._wire, self._shut_down, self._about = host, wire, shut_down, about or {}
        self._waker: Waker | None = None
        self._changes = trio.CancelScope()
        self._id = uuid.uuid4().hex
        self._capabilities: list[str] = []
        self._calls: dict[Id, Call | Reading] = {}
        self._left_off: dict[replaying.Cursor, replaying.Cursor] = {}  # for a client that asks again from its watermark
        self._slots, self._writing = trio.Semaphore(limits.RUNNING_CALLS), trio.StrictFIFOLock()
        self._alive, self._subscription = trio.CancelScope(), trio.CancelScope()
        self._own = {name: own for name, own in self.OWN_METHODS.items() if shut_down or name != "service.shutdown"}

    async def serve(self) -> None:
        """Until every request before the end of input is answered, or the client has gone."""
        with self._alive:
            async with trio.open_nursery() as watch:
                async with trio.open_nursery() as self._tasks:
                    await self._read()
                    self._subscription.cancel()
                    self._changes.cancel()
                    for call in self._calls.values():
                        if catalog.is_endless(call.order.method, call.order.params):
                            call.interrupt()
                    watch.start_soon(self._end_at_hang_up)
                watch.cancel_scope.cancel()

    async def _end_at_hang_up(self) -> None:
        await self._wire.hung_up()
        self._alive.cancel()

    async def _read(self) -> None:
        splitter, chunk = frames.Splitter(), None
        while chunk != b"":
            for line in splitter.feed(chunk := await self._wire.receive()):
                try:
                    request = frames.parse(line)
                except frames.Malformed as error:
                    await self._send(frames.failure(error.to, error))
                    continue
                try:
                    await self._dispatch(request)
                except Exception as error:
                    await self._send(frames.failure(request.id, _as_told(error)))

    async def _dispatch(self, request: Request) -> None:
        if not self._capabilities and request.method != "initialize":
            raise handshake.not_yet()
        if own := self._own.get(request.method):
            await own[0](self, request)
        elif method := protocol.METHODS.get(request.method):
            if method.is_quick:
                result = await self._host.in_thread(protocol.perform, request.method, request.params)
            else:  # with a slot of its own, so that a run can be stopped however many calls watch it
                result = await Call(self._host.order(request.method, request.params)).run(trio.Semaphore(1))
            await self._answer(request, result)
        elif request.method in catalog.SERVED:
            self._start(request)
        else:
            raise catalog.unknown(request.method, [*self._own, *protocol.METHODS])

    async def _send(self, data: bytes) -> None:
        async with self._writing:
            with trio.CancelScope(shield=True):  # half a frame would spoil the next
                if not await self._wire.send(data):
                    self._alive.cancel()

    async def _answer(self, request: Request, result: object) -> None:
        await self._send(frames.result(request.id, result, self._wire.largest_result))

    async def _initialize(self, request: Request) -> None:
        self._capabilities = handshake.agree(request.params, is_service=self._shut_down is not None)
        major, minor = astuple(handshake.VERSION)
        welcome = results.Welcome(self._host.version, major, minor, self._capabilities, self._id)
        await self._answer(request, vars(welcome) | self._about)

    async def _health(self, request: Request) -> None:
        build(protocol.Nothing, request.params)
        database = await self._host.in_thread(protocol.database_health)
        uptime = round(time.monotonic() - self._host.started, 3)
        await self._answer(request, results.Health(self._host.version, database, uptime, handshake.VERSION))

    async def _shutdown(self, request: Request) -> None:
        is_new = await self._host.in_thread(protocol.accept_shutdown, request.params)
        try:
            await self._answer(request, results.Accepted())
        finally:
            if is_new and self._shut_down:
                self._shut_down()

    async def _subscribe(self, request: Request) -> None:
        cursor = build(replaying.Cursor, request.params)
        page = await self._host.in_thread(replaying.Replay().page, self._left_off.get(cursor, cursor))
        self._subscription.cancel()
        watermark = page.events[-1]["seq"] if page.events else cursor.after_seq
        self._left_off = {replace(cursor, after_seq=watermark): page.next}
        await self._answer(request, results.Subscribed(f"{self._id}:events", watermark, page.events))
        if handshake.LIVE in self._capabilities:
            self._subscription = trio.CancelScope()
            self._tasks.start_soon(self._push, page.next, self._subscription)

    async def _push(self, cursor: replaying.Cursor, scope: trio.CancelScope) -> None:
        """Each subscriber reads the log from its own cursor, so nothing is queued for a slow one."""
        try:
            with scope, self._host.following():
                while True:
                    news = self._host.news.next()
                    page = await self._host.page(cursor)
                    if lines := [frames.notification("events.notification", each) for each in page.events]:
                        await self._send(b"".join(lines))
                    cursor = page.next
                    if not page.has_more:
                        await news.wait()
        except Exception as error:  # to stay silent would be a gap
            await self._send(frames.failure(None, _as_told(error)))
            self._alive.cancel()

    async def _unsubscribe(self, request: Request) -> None:
        if build(_Unsubscribe, request.params, NotFound).subscription_id != f"{self._id}:events":
            raise NotFound("This connection has no such subscription.", "Give the id that `events.subscribe` gave.")
        self._subscription.cancel()
        await self._answer(request, results.Unsubscribed())

    async def _watch(self, request: Request) -> None:
        async def send(change: object) -> None:
            await self._send(frames.notification("changes.notification", change))

        wanted = build(changes.Wanted, request.params)
        if not self._waker:
            self._changes = trio.CancelScope()
            self._waker = cast(Waker, await self._tasks.start(changes.tell, self._host.data_dir, send, self._changes))
        await self._answer(request, results.Watching(self._waker.position))
        self._waker.follow(wanted.transcripts)

    async def _unwatch(self, request: Request) -> None:
        build(protocol.Nothing, request.params)
        self._changes.cancel()
        self._waker = None
        await self._answer(request, results.Unsubscribed())

    def _start(self, request: Request) -> None:
        async def hear(items: list[Any]) -> None:
            await self._send(frames.notification("calls.output", {"id": request.id, "items": items}))

        if request.id in self._calls:
            raise Invalid("A call with this id is under way.", "Give each call an id of its own.")
        if len(self._calls) >= limits.OPEN_CALLS:
            problem = f"This connection has {limits.OPEN_CALLS} calls under way."
            raise Refusal(problem, "Wait for one, or cancel one.", code="TOO_MANY_CALLS", retryable=True)
        order = self._host.order(request.method, request.params)
        self._calls[request.id] = call = Reading(order) if Reading.suits(order) else Call(order, hear)
        self._tasks.start_soon(self._see_through, request.id, call)

    async def _see_through(self, to: Id, call: Call | Reading) -> None:
        try:
            frame = frames.result(to, await call.run(self._slots), self._wire.largest_result)
        except Exception as raised:
            frame = frames.failure(to, error := _as_told(raised), exit_code=error.exit_code)
        del self._calls[to]
        await self._send(frame)

    async def _cancel(self, request: Request) -> None:
        target = build(_Cancel, request.params).id
        if not isinstance(target, str | int) or isinstance(target, bool):
            raise Invalid("`id` must be a string or an integer.", "Give the id of the call's request.")
        with contextlib.suppress(KeyError):
            self._calls[target].interrupt()
        await self._answer(request, results.Cancelled(target in self._calls))

    # Those that need the connection: what answers each, its params and its result.
    OWN_METHODS: ClassVar[dict[str, tuple[Callable[["Session", Request], Awaitable[None]], type, type]]] = {
        "initialize": (_initialize, handshake.Hello, results.Welcome),
        "health.get": (_health, protocol.Nothing, results.Health),
        "events.subscribe": (_subscribe, replaying.Cursor, results.Subscribed),
        "events.unsubscribe": (_unsubscribe, _Unsubscribe, results.Unsubscribed),
        "changes.subscribe": (_watch, changes.Wanted, results.Watching),
        "changes.unsubscribe": (_unwatch, protocol.Nothing, results.Unsubscribed),
        "calls.cancel": (_cancel, _Cancel, results.Cancelled),
        "service.shutdown": (_shutdown, protocol.Keyed, results.Accepted),
    }


def _as_told(error: Exception) -> CohorteError:
    if not isinstance(error, CohorteError):
        log.error("a request failed", exc_info=error)
    told = unexpected(error)
    if told.code == "DATABASE_NEWER":
        told.remediation = "If cohorte was upgraded, run `cohorte service start`, or start `cohorte rpc` again."
    return told
