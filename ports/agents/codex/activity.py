"""Tells the liaison what Codex does: its messages, tool calls and usage."""

import json
import re
from typing import Any

from ....domain.spending import Usage
from ..liaison import Liaison, ToolKind, ToolOutcome
from .install import Table, table

STEERING = "cohorte-steering"
# An item's type: the tool, its kind, and the keys that say what was asked.
_TOOLS: dict[str, tuple[str, ToolKind, tuple[str, ...]]] = {
    "commandExecution": ("shell", "execute", ("command",)),
    "fileChange": ("apply_patch", "edit", ("changes",)),
    "mcpToolCall": ("mcp", "other", ("server", "tool", "arguments")),
    "webSearch": ("web_search", "fetch", ("query",)),
    "imageView": ("view_image", "read", ("path",)),
}
_OUTCOMES: dict[object, ToolOutcome] = {"failed": "failed", "declined": "denied"}
_UNSHOWN: dict[object, tuple[str, ToolKind]] = {
    "exec_command": ("shell", "execute"),
    "apply_patch": ("apply_patch", "edit"),
}
_CHUNK_HEAD = re.compile(r"\AChunk ID: .*?^Output:\n", re.DOTALL | re.MULTILINE)


class Activity:
    def __init__(self, liaison: Liaison) -> None:
        self._liaison = liaison
        self.open: dict[str, Table] = {}
        self._total: Table = {}
        self._is_told_early = self._ended_with_words = False
        self._unshown: dict[str, Table] = {}

    def take(self, method: str, params: Table, is_current: bool) -> None:
        item = table(params, "item")
        match method:
            case "item/started":
                self._start(item)
            case "item/completed":
                self._complete(item)
            case "turn/plan/updated":
                self._liaison.planned(step["step"] for step in params["plan"] if step["status"] != "completed")
            case "thread/tokenUsage/updated":
                self._take_total(table(params, "tokenUsage", "total"), is_current)
            # Only a new thread has raw events. They come before a reply's tools run; the total comes after.
            case "rawResponse/completed":
                self._is_told_early = True
                self._liaison.used(_usage(params["usage"], {}) if params.get("usage") else Usage(turns=1))
            case "rawResponseItem/completed":
                self._take_raw(item)
            case _:
                pass

    def _start(self, item: Table) -> None:
        if tool := _TOOLS.get(item["type"]):
            name, kind, keys = tool
            self.open[item["id"]] = item
            self._unshown.pop(item["id"], None)
            asked = [item.get(key) for key in keys]
            self._liaison.tool_started(item["id"], name, kind, asked[0] if len(asked) == 1 else asked)

    def _complete(self, item: Table) -> None:
        liaison = self._liaison
        self._ended_with_words = item["type"] == "agentMessage" and item.get("phase") != "commentary"
        if item["type"] == "agentMessage":
            liaison.said(item["text"])
        elif item["type"] == "userMessage" and str(item.get("clientId")).startswith(STEERING):
            liaison.heard("".join(part.get("text", "") for part in item["content"]))
        elif item["type"] == "reasoning" and item.get("summary"):
            liaison.show("\n".join(item["summary"]))
        elif item["type"] in _TOOLS:
            if item["id"] not in self.open:
                self._start(item)
            del self.open[item["id"]]
            result = item.get("error") or item.get("result")
            output = item.get("aggregatedOutput") or (json.dumps(result, ensure_ascii=False) if result else "")
            liaison.tool_ended(item["id"], _OUTCOMES.get(item.get("status"), "ok"), output, changed_paths(item))

    def _take_raw(self, item: Table) -> None:
        """A command that the sandbox stopped, or a patch that does not apply, becomes no item of its own."""
        call: Any = item.get("call_id")
        if item.get("name") in _UNSHOWN:
            self._unshown[call] = item
        elif "output" in item and (asked := self._unshown.pop(call, None)):
            output = item["output"] if isinstance(item["output"], str) else json.dumps(item["output"])
            self._liaison.tool_started(call, *_UNSHOWN[asked["name"]], asked.get("arguments") or asked.get("input"))
            is_denied = _CHUNK_HEAD.match(output) or output.startswith("patch rejected")
            self._liaison.tool_ended(call, "denied" if is_denied else "failed", _CHUNK_HEAD.sub("", output))

    def _take_total(self, total: Table, is_current: bool) -> None:
        """A resumed thread first tells its total so far, and an error repeats the last one."""
        before, self._total = self._total, total
        if is_current and total != before:
            if not self._is_told_early:
                self._liaison.used(_usage(total, before))
            if not self._ended_with_words:
                self._liaison.halt_if_spent()
            self._ended_with_words = False


def changed_paths(item: Table) -> list[str]:
    changes: list[Table] = item.get("changes") or []
    return [path for change in changes for path in (change["path"], table(change, "kind").get("move_path")) if path]


def _usage(total: Table, before: Table) -> Usage:
    names = ("inputTokens", "outputTokens", "cachedInputTokens", "cacheWriteInputTokens")
    given, made, read, written = (max(0, total.get(name, 0) - before.get(name, 0)) for name in names)
    return Usage(max(0, given - read - written), made, read, written, turns=1)
