"""Follows one prompt: from the agent's updates to what the liaison is told."""

import os
import time

from ....domain.spending import Usage
from ..driving import ClientFailed
from ..liaison import Liaison, ToolKind
from .calls import CHANGING, Call
from .outages import outage
from .profile import Profile
from .schema import CallNews, Chunk, Meter, Plan, read
from .spending import Spending

_CATEGORIES: dict[str, ToolKind] = {
    "read": "read",
    "search": "search",
    "execute": "execute",
    "fetch": "fetch",
    "edit": "edit",
    "delete": "edit",
    "move": "edit",
}
_SHORT_WAIT_SECONDS = 30


class Turn:
    def __init__(self, liaison: Liaison, profile: Profile, spending: Spending) -> None:
        self._liaison, self._profile, self._spending = liaison, profile, spending
        self._open: dict[str, Call] = {}
        self._ended: set[str] = set()
        self._words: list[str] = []
        self._message: str | None = None
        self._in_reply = self._is_retrying = False
        self.unasked_calls = 0
        self.last_denial: str | None = None  # unless a call has gone through since

    def take(self, kind: str, update: object) -> None:
        what = f"update `{kind}`"
        match kind:
            case "agent_message_chunk":
                self._hear(read(Chunk, update, what))
            case "agent_thought_chunk":
                if error := self._profile.retry_in_thought(read(Chunk, update, what).content.text or ""):
                    self.retries_after(error)
                else:
                    self._replying()
            case "tool_call" | "tool_call_update":
                self._follow(read(CallNews, update, what), is_new=kind == "tool_call")
            case "plan":
                entries = read(Plan, update, what).entries
                self._liaison.planned(each.content for each in entries if each.status != "completed")
            case "usage_update":
                self._spending.metered(read(Meter, update, what))
                if self._profile.meters_each_reply:
                    self._is_retrying = False
                    self._liaison.used(Usage(turns=1))
            case _:
                pass

    def asked_about(self, news: CallNews) -> Call:
        call = self._learn(news)
        call.was_asked = True
        self._show(call)
        return call

    def retries_after(self, error: str) -> None:
        """It may try once more, since a halt costs more than a short wait."""
        if halt := outage(error):
            if self._is_retrying or (halt.resets_at or 0) > time.time() + _SHORT_WAIT_SECONDS:
                self._liaison.halt(halt)
            self._is_retrying = True

    def close(self) -> None:
        """Not every agent says that a call has ended, if it was denied or cancelled."""
        self._say()
        for call in list(self._open.values()):
            self._end(call, completed=False)

    def _replying(self) -> None:
        """The protocol does not mark a reply. One begins with whatever follows the prompt, or the last call's end."""
        if not self._in_reply and not self._profile.meters_each_reply:
            self._liaison.used(Usage(turns=1))
            self._is_retrying = False
        self._in_reply = True

    def _hear(self, chunk: Chunk) -> None:
        self._replying()
        if chunk.meta and chunk.meta.get("reset"):  # a broken reply begins again
            self._words.clear()
        if chunk.message_id != self._message:
            self._say()
        self._message = chunk.message_id
        self._words.append(chunk.content.text or "")

    def _say(self) -> None:
        self._liaison.said("".join(self._words))
        self._words.clear()

    def _learn(self, news: CallNews) -> Call:
        if news.tool_call_id not in self._open:
            self._say()
            for call in [each for each in self._open.values() if each.denial]:
                self._end(call, completed=False)
            self._replying()
        call = self._open.setdefault(news.tool_call_id, Call(news.tool_call_id))
        call.learn(news)
        return call

    def _follow(self, news: CallNews, is_new: bool) -> None:
        if not is_new and news.tool_call_id in self._ended and news.tool_call_id not in self._open:
            return
        call = self._learn(news)
        if news.status in ("completed", "failed"):
            self._end(call, news.status == "completed")
        elif news.status == "in_progress":  # while it is pending, its arguments may be missing
            self._show(call)

    def _show(self, call: Call) -> None:
        if not call.is_shown:
            call.is_shown = True
            self.unasked_calls += not call.was_asked
            self._liaison.tool_started(call.id, call.kind, _CATEGORIES.get(call.kind, "other"), call.detail)

    def _end(self, call: Call, completed: bool) -> None:
        liaison = self._liaison
        self._show(call)
        del self._open[call.id]
        self._ended.add(call.id)
        self._in_reply, self.last_denial = bool(self._open), call.denial
        if call.denial:
            liaison.tool_ended(call.id, "denied", call.denial)
            return
        paths = {os.path.normpath(os.path.join(liaison.worktree, path)) for path in call.paths}
        outcome = "ok" if completed and not call.has_failed else "failed"
        liaison.tool_ended(call.id, outcome, call.output, paths if call.kind in CHANGING else ())
        tools = liaison.agent.tools
        if completed and not call.was_asked and tools is not None and call.kind in set(_CATEGORIES) - set(tools):
            advice = "Set it to ask for permission, or remove `tools`."
            raise ClientFailed(f"it used a tool of the kind `{call.kind}` unasked, which `tools` leaves out. {advice}")
