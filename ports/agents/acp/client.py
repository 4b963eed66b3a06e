"""One session of an ACP agent."""

import contextlib
import os
import time
from collections.abc import AsyncGenerator
from typing import cast

import trio

from ....domain.standing import Cause, Halt
from ....domain.text import one_line
from ....domain.untyped import table
from ..driving import Client, ClientFailed, SessionGone
from ..liaison import Liaison
from ..replies import last_object
from ..rpc import METHOD_NOT_FOUND, Json, Peer, RpcError, spawn
from . import hatch, known, sessions
from .launching import fingerprint, launch_of, vet
from .outages import gave_up
from .rules import Rules
from .schema import VERSION, Greeting, Notice, PermissionRequest, TurnEnd, read
from .sessions import Bookmark
from .spending import Spending
from .turn import Turn

_OPENING_SECONDS = 120  # `npx` may have to fetch it first
_MOST_NUDGES = 5
_STOPS = {"refusal": "its model refused to go on", "max_tokens": "its model ran out of tokens"}


@contextlib.asynccontextmanager
async def connect(liaison: Liaison, session: str | None) -> AsyncGenerator[Client]:
    client = _Client(liaison)
    command, environment = client.launch.command, client.launch.environment
    agent = spawn(command, environment, client.notified, client.asked, client.logged, client.strayed)
    async with hatch.opened(liaison), agent as peer:
        with trio.move_on_after(_OPENING_SECONDS) as waiting:
            await client.open(peer, session)
        if waiting.cancelled_caught:
            raise ClientFailed(f"it opened no session in {_OPENING_SECONDS} s. Does its `command` start an ACP server?")
        yield client


class _Client:
    _peer: Peer

    def __init__(self, liaison: Liaison) -> None:
        self._liaison, self._profile = liaison, known.by_command(liaison.agent.command)
        self.launch = launch_of(liaison, self._profile)
        self._rules = Rules(liaison, [path for each in known.PROFILES for path in each.own_folders(self.launch)])
        self._bookmark = Bookmark("", fingerprint(liaison.worktree))
        self._spending = Spending(liaison, self._bookmark)
        self._turn: Turn | None = None
        self._started_at = time.time()
        self._waiting, self._asked_of_it = trio.CancelScope(), ""
        self._is_interrupted = self._is_cancelled = self._may_have_forgotten = False
        self._cancelled_for: str | None = None  # a denial that no option could give

    async def open(self, peer: Peer, session: str | None) -> None:
        self._peer = peer
        liaison, bookmark = self._liaison, self._bookmark
        place: Json = {"cwd": liaison.worktree, "mcpServers": hatch.servers(liaison)}
        # It is offered no files and no terminal: it has its own.
        hello = {
            "protocolVersion": VERSION,
            "clientCapabilities": {},
            "clientInfo": {"name": "cohorte", "version": "1"},
        }
        try:
            greeting = read(Greeting, await peer.request("initialize", hello), "greeting")
            if greeting.protocol_version != VERSION:
                raise ClientFailed(f"it speaks version {greeting.protocol_version} of the protocol, not {VERSION}")
            self._profile = (greeting.agent_info and known.by_name(greeting.agent_info.name)) or self._profile
            vet(liaison, self._profile)  # a script may have hidden which agent it is
            if session:
                old = Bookmark.parse(session)
                if old.place != bookmark.place and not self._profile.carry(self.launch, old.id, liaison.worktree):
                    raise SessionGone
                settings = await sessions.resume(peer, greeting.agent_capabilities, old.id, place)
                bookmark.id, bookmark.cost = old.id, old.cost
            else:
                settings = await sessions.begin(peer, place)
                bookmark.id = settings.session_id
        except RpcError as error:
            failure = self._failure(error)
            if liaison.halted.is_set() and liaison.policy.session:  # it may resume once the outage is over
                liaison.session_opened(liaison.policy.session)
            raise failure from None
        liaison.session_opened(str(bookmark))
        await sessions.tune(peer, bookmark.id, settings, liaison.agent)

    async def turn(self, prompt: str) -> None:
        """A denial cannot carry its reason, and an agent may take it for an order to stop. Then it is told why."""
        liaison = self._liaison
        if self._may_have_forgotten:
            prompt = f"{self._asked_of_it}\n\nYou have begun on that; see your worktree.\n\n{prompt}"
        elif prompt.lstrip().startswith(("/", "$")):  # it would run a command of its own
            prompt = f"Message:\n{prompt}"
        self._asked_of_it = prompt
        self._is_interrupted = self._may_have_forgotten = False
        denial = await self._prompt(prompt)
        for _ in range(_MOST_NUDGES):
            if not denial or self._is_interrupted or last_object(liaison.last_words) or liaison.halt_if_spent():
                break
            denial = await self._prompt(f"Your last call was denied. {denial} Go on without it, and finish as told.")
        if liaison.edits and not liaison.has_acted and not self._is_interrupted:  # it need not tell of its calls
            liaison.has_acted = await trio.to_thread.run_sync(_has_changed, liaison.worktree, self._started_at)

    async def steer(self, text: str) -> bool:
        return False

    async def interrupt(self) -> None:
        """An agent that would forget its turn is cancelled at its next call, or simply left if the job is over."""
        self._is_interrupted = True
        if not self._profile.forgets_when_cancelled:
            self._cancel()
        elif self._liaison.halted.is_set():
            self._waiting.cancel()

    def notified(self, method: str, params: Json) -> None:
        """What comes outside a turn is history."""
        if self._turn and method == "session/update":
            notice, before = read(Notice, params, "update"), self._turn.unasked_calls
            if notice.session_id == self._bookmark.id:
                self._turn.take(notice.update.session_update, params["update"])
            is_due = self._is_interrupted and not self._is_cancelled and not self._liaison.halted.is_set()
            if is_due and self._turn.unasked_calls > before:
                self._may_have_forgotten = True  # this call does not wait for us
                self._cancel()

    async def asked(self, method: str, params: Json) -> object:
        if method != "session/request_permission":
            raise RpcError(METHOD_NOT_FOUND, "Method not found")
        request, answer = read(PermissionRequest, params, "request for permission"), {"outcome": "cancelled"}
        if self._turn:
            call, options = self._turn.asked_about(request.tool_call), {each.kind: each for each in request.options}
            if not self._is_interrupted and not self._liaison.halted.is_set():
                # After an "always" it would no longer ask.
                once = None if "allow_once" in options else "It can be allowed only for good, which cohorte never does."
                call.denial = self._cancelled_for or self._rules.objection(call) or once
            if self._is_interrupted or self._liaison.halted.is_set():
                self._cancel()
            elif not self._cancelled_for and (chosen := options.get("reject_once" if call.denial else "allow_once")):
                answer = {"outcome": "selected", "optionId": chosen.option_id}
            elif not self._cancelled_for:  # "cancelled" is for a cancelled turn; `reject_always` would bar good calls
                self._cancelled_for = call.denial
                self._peer.notify("session/cancel", {"sessionId": self._bookmark.id})
        return {"outcome": answer}

    def logged(self, line: str) -> None:
        if self._turn and (error := self._profile.retry_in_log(line)):
            self._turn.retries_after(error)

    def strayed(self, line: str) -> None:
        """Before the session it may be a banner. Later it may have spoilt a message that is awaited."""
        if self._bookmark.id:
            raise ClientFailed(f"it printed what is no message of the protocol: {one_line(line, 200)}")
        self._liaison.show(one_line(line, 200))

    def _cancel(self) -> None:
        self._is_interrupted = self._is_cancelled = True
        self._peer.notify("session/cancel", {"sessionId": self._bookmark.id})

    async def _prompt(self, text: str) -> str | None:
        """Returns the reason if its last call was denied."""
        self._turn = turn = Turn(self._liaison, self._profile, self._spending)
        params = {"sessionId": self._bookmark.id, "prompt": [{"type": "text", "text": text}]}
        end, self._is_cancelled, self._cancelled_for = None, False, None
        try:
            with trio.CancelScope() as self._waiting:
                end = read(TurnEnd, await self._peer.request("session/prompt", params), "reply to a prompt")
        except RpcError as error:
            if not self._is_cancelled and not self._cancelled_for:  # some agents answer a cancel so
                raise self._failure(error) from None
        finally:
            self._turn = None
            turn.close()
        denial = self._cancelled_for or turn.last_denial
        if end is None:
            return self._cancelled_for
        self._spending.counted(end.usage, self._profile.counts_thoughts_apart)
        if end.stop_reason == "max_turn_requests":
            self._liaison.halt(Halt(Cause.LOOP, "it stopped itself, at a loop or at its own limit on replies"))
        elif end.stop_reason != "end_turn" and not self._is_interrupted and not denial:
            raise ClientFailed(_STOPS.get(end.stop_reason, f"it stopped early: {one_line(end.stop_reason)}"))
        return denial

    def _failure(self, error: RpcError) -> ClientFailed:
        data, headers = _headers_apart(error.data)
        text = f"{error.message} {data or ''}".strip()
        if halt := gave_up(text, error.code, headers):
            self._liaison.halt(halt)
        return ClientFailed(one_line(text, 1000) or f"it gave the error {error.code}")


def _has_changed(worktree: str, since: float) -> bool:
    """A deletion shows in its folder. Git is not asked: it would obey what the agent has written."""
    for folder, _, files in os.walk(worktree):
        for name in (".", *files):
            with contextlib.suppress(OSError):
                if os.lstat(os.path.join(folder, name)).st_ctime >= since:
                    return True
    return False


def _headers_apart(data: object) -> tuple[object, Json]:
    """OpenCode may pass on its provider's. They hold cookies, and name rate limits whatever the error is."""
    if not isinstance(data, dict):
        return data, {}
    rest = dict(cast(Json, data))
    return rest, table(rest.pop("responseHeaders", None))
