"""Judges each of Claude's tool calls. Its guards hold always; `permissions` decides only what Claude would ask."""

import json
from typing import Any, cast

import trio
from claude_agent_sdk import (
    HookContext,
    HookInput,
    HookJSONOutput,
    PermissionResult,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
)

from ..guard import NO_STASH, stashes
from ..liaison import Liaison
from . import tools
from .catalog import ANSWER_TOOL, KINDS, USUAL_TOOLS
from .reading import ReadGuard

_NETWORK = "SandboxNetworkAccess"
_CATCH_UP_SECONDS = 2.0


def written_path(arguments: dict[str, Any]) -> Any:
    return arguments.get("notebook_path", arguments.get("file_path"))


class Warden:
    def __init__(self, liaison: Liaison, session: str) -> None:
        self._liaison = liaison
        self._reading = ReadGuard(liaison.worktree, liaison.policy, session)
        named = USUAL_TOOLS if liaison.agent.tools is None else liaison.agent.tools
        self.tools = [name for name in named if liaison.edits or KINDS.get(name) in ("read", "search", "fetch")]
        self.denied: set[str] = set()
        self._writing: dict[str, trio.Event] = {}
        self._seen: dict[str, trio.Event] = {}

    def call_seen(self, call: str) -> None:
        self._seen.setdefault(call, trio.Event()).set()

    def call_ended(self, call: str) -> None:
        self._seen.pop(call, None)
        self._writing.pop(call, trio.Event()).set()

    async def writes_ended(self) -> None:
        for ended in list(self._writing.values()):
            await ended.wait()

    async def before_tool(self, hook: HookInput, call: str | None, _: HookContext) -> HookJSONOutput:
        told, call = cast(dict[str, Any], hook), call or ""
        # Hooks overtake messages, and what came before this call may be a reason to halt.
        with trio.move_on_after(_CATCH_UP_SECONDS):
            await self._seen.setdefault(call, trio.Event()).wait()
        name = told["tool_name"]
        if objection := self._objection(name, told["tool_input"], told["cwd"]):
            self.denied.add(call)
        elif name not in (*self.tools, *tools.KINDS, ANSWER_TOOL):
            return {}  # one of the repository's, for which Claude asks
        elif KINDS.get(name) == "edit":
            self._writing[call] = trio.Event()
        return {
            "hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny" if objection else "allow",
                "permissionDecisionReason": objection or "Within the task's rules.",
            }
        }

    async def on_request(
        self, name: str, arguments: dict[str, Any], context: ToolPermissionContext
    ) -> PermissionResult:
        """For what Claude would ask a person at a terminal."""
        liaison = self._liaison
        objection = self._objection(name, arguments, liaison.worktree)
        if name == _NETWORK and liaison.agent.network is not None:
            objection = None if liaison.agent.network else "The sandbox has no network."
        elif not objection and not liaison.permits(_action(name, arguments)):
            asked = "A person is asked to permit this. Stop now; the answer will come in a later message."
            objection = asked if liaison.halted.is_set() else "This is not permitted. Go on without it."
        if objection is None:
            return PermissionResultAllow()
        self.denied.add(context.tool_use_id or "")
        return PermissionResultDeny(message=objection)

    def _objection(self, name: str, arguments: dict[str, Any], cwd: str) -> str | None:
        liaison, kind = self._liaison, KINDS.get(name)
        if liaison.halted.is_set():
            return "You are being interrupted, so this call was not made."
        if name in (ANSWER_TOOL, _NETWORK) or name in tools.KINDS:
            return None
        if name not in self.tools and (kind or not liaison.edits or liaison.agent.tools is not None):
            return "You do not have this tool." if liaison.edits else "This session only reads."
        if kind == "edit":
            path = written_path(arguments)
            # The shell may have changed folder, and the tool would follow it.
            is_relative = isinstance(path, str) and path.strip()[:1] not in ("/", "~", "")
            return liaison.guard.objection(f"{cwd}/{path.strip()}" if is_relative else path)
        if kind == "read":
            return self._reading.objection(arguments.get("file_path"), cwd)
        if kind == "search":
            pattern = arguments.get("pattern" if name == "Glob" else "glob")
            root = arguments.get("path") or cwd
            return self._reading.objection(root, cwd) or self._reading.objection(root, cwd, pattern)
        if liaison.agent.sandbox and arguments.get("dangerouslyDisableSandbox"):
            return "Every command runs in the sandbox."
        return NO_STASH if kind == "execute" and stashes(str(arguments.get("command"))) else None


def _action(name: str, arguments: dict[str, Any]) -> str:
    """It leaves out what the model words anew each time, such as a command's description."""
    if name == _NETWORK:
        return f"connect to {arguments.get('host')}"
    if name == "Bash":
        return f"run: {arguments.get('command')}"
    if KINDS.get(name) == "edit":
        return f"change {written_path(arguments)}"
    return f"use {name} with {json.dumps(arguments, sort_keys=True, ensure_ascii=False)}"
