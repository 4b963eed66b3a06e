"""The Claude driver: one Claude Code session through claude-agent-sdk, as a runner's child.

Its guards come from the job's pinned policy, so they hold with no supervisor alive. It prints a transcript,
spools events that hold no content, and leaves a structured answer in the result file, as a command agent does.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import trio
from claude_agent_sdk import (
    AssistantMessage,
    ClaudeAgentOptions,
    ClaudeSDKClient,
    ClaudeSDKError,
    HookContext,
    HookInput,
    HookJSONOutput,
    HookMatcher,
    Message,
    ResultMessage,
    SystemMessage,
    TextBlock,
    ToolResultBlock,
    ToolUseBlock,
    UserMessage,
)

from ....domain import codec
from ....domain.jobs import Access
from ....domain.scope import Bounds
from ...formats.reports import schema_of
from ...local.folder import JobFolder, read_json, write_json
from ..guard import WriteGuard
from . import tools as claude_tools

READ_TOOLS = ["Read", "Grep", "Glob"]
WRITE_TOOLS = ["Write", "Edit"]
# One edit of a large file comes back as one message, far over the SDK's default of 1 MiB.
_MESSAGE_BYTES = 64 << 20
_SHOWN_CHARACTERS = 2_000


class Session:
    def __init__(self, folder: JobFolder) -> None:
        self._folder = folder
        self._policy: dict[str, Any] = read_json(folder.policy)
        self._edits = self._policy["access"] == Access.EDIT
        self._guard = WriteGuard(os.getcwd(), codec.loads(Bounds, json.dumps(self._policy["bounds"])))
        self._desk = claude_tools.Desk(self._guard, folder.result)
        self._tools: dict[str, str] = {}
        self._denied: set[str] = set()
        self._unheard: list[str] = []
        self._cost = 0.0

    async def run(self) -> bool:
        result: ResultMessage | None = None
        async with ClaudeSDKClient(self._options()) as client, trio.open_nursery() as nursery:
            await client.query(await trio.Path(self._folder.prompt).read_text(encoding="utf-8"))
            nursery.start_soon(self._pass_on_steering, client)
            async for message in client.receive_messages():
                self._observe(message)
                # Steering that arrives during the final reply starts one more turn.
                if isinstance(message, ResultMessage) and ((result := message).is_error or not self._unheard):
                    break
            nursery.cancel_scope.cancel()
        if result is None or result.is_error:
            _say(f"Claude failed: {result and (result.result or '; '.join(result.errors or []) or result.subtype)}")
            return False
        self._desk.close()
        if result.structured_output is not None:
            write_json(self._folder.result, result.structured_output)
        return True

    def _options(self) -> ClaudeAgentOptions:
        tools = READ_TOOLS + ([*WRITE_TOOLS, "Bash"] if self._edits else [])
        output = self._policy["output"]
        return ClaudeAgentOptions(
            system_prompt={"type": "preset", "preset": "claude_code"},
            tools=tools,
            # Nothing can prompt, and only the hook allows a write: should it not run, the write is denied.
            permission_mode="dontAsk",
            allowed_tools=["Bash", *claude_tools.NAMES] if self._edits else [],
            mcp_servers={claude_tools.SERVER: self._desk.server()} if self._edits else {},
            hooks={"PreToolUse": [HookMatcher("|".join(WRITE_TOOLS), [self._judge_write], on_failure="block")]},
            # A repository's own hooks and MCP servers would otherwise start with no question asked.
            setting_sources=[],
            strict_mcp_config=True,
            verbatim_prompts=True,  # `@path` in a spec is text
            output_format={"type": "json_schema", "schema": schema_of(output)} if output else None,
            max_buffer_size=_MESSAGE_BYTES,
            extra_args={"replay-user-messages": None},
            env={"DISABLE_AUTOUPDATER": "1"},
            stderr=_say,
        )

    async def _judge_write(self, call: HookInput, call_id: str | None, _: HookContext) -> HookJSONOutput:
        arguments: dict[str, Any] = call.get("tool_input", {})
        objection = self._guard.objection(arguments.get("file_path")) if self._edits else "This session only reads."
        if objection and call_id:
            self._denied.add(call_id)
        return {
            "hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny" if objection else "allow",
                "permissionDecisionReason": objection or "Within the task's scope.",
            }
        }

    async def _pass_on_steering(self, client: ClaudeSDKClient) -> None:
        bell, offset = self._folder.steering.listen(), 0
        while True:
            entries, offset = self._folder.steering.read(offset)
            for entry in entries:
                self._unheard.append(entry["text"])
                await client.query(entry["text"])
                _say(f"Steering: {entry['text']}")
            await trio.lowlevel.wait_readable(bell)
            await trio.to_thread.run_sync(os.read, bell, 1 << 16)

    def _observe(self, message: Message) -> None:
        match message:
            case SystemMessage(subtype="init"):
                self._emit("agent.turn.started")
            case SystemMessage(subtype="api_retry"):
                _say(f"The API answered {message.data.get('error_status')}; Claude tries again.")
            case AssistantMessage():
                for block in message.content:
                    if isinstance(block, TextBlock):
                        _say(block.text)
                    elif isinstance(block, ToolUseBlock):
                        self._tools[block.id] = block.name
                        _say(f"> {block.name} {json.dumps(block.input, ensure_ascii=False)[:_SHOWN_CHARACTERS]}")
            case UserMessage(content=str(text)):
                self._heard(text)
            case UserMessage(content=list(blocks)):
                for block in blocks:
                    if isinstance(block, TextBlock):
                        self._heard(block.text)
                    elif isinstance(block, ToolResultBlock):
                        self._tool_ended(block)
            case ResultMessage():
                self._turn_ended(message)
            case _:
                pass

    def _heard(self, text: str) -> None:
        """Claude echoes each message as it takes it in."""
        self._unheard = [sent for sent in self._unheard if sent.strip() not in text]

    def _tool_ended(self, block: ToolResultBlock) -> None:
        denied = block.tool_use_id in self._denied
        name = self._tools.pop(block.tool_use_id, "")
        # The model chooses the name, so only one that exists goes into an event.
        tool = (
            name if name in (*READ_TOOLS, *WRITE_TOOLS, "Bash", "StructuredOutput", *claude_tools.NAMES) else "unknown"
        )
        self._emit("agent.tool", tool=tool, outcome="denied" if denied else "failed" if block.is_error else "ok")
        _say(f"< {str(block.content or '')[:_SHOWN_CHARACTERS]}")

    def _turn_ended(self, result: ResultMessage) -> None:
        usage, cost = result.usage or {}, result.total_cost_usd
        self._emit(
            "agent.usage",
            input_tokens=usage.get("input_tokens"),
            output_tokens=usage.get("output_tokens"),
            cache_read_tokens=usage.get("cache_read_input_tokens"),
            cache_write_tokens=usage.get("cache_creation_input_tokens"),
            estimated_cost=None if cost is None else round(cost - self._cost, 6),  # the client's total is cumulative
        )
        self._cost = cost or self._cost
        if result.permission_denials:
            self._emit("agent.permission.denials", count=len(result.permission_denials))
        self._emit("agent.turn.finished", status="failed" if result.is_error else "completed")

    def _emit(self, kind: str, **data: object) -> None:
        about = {"provider": "claude", "access": "workspace_write" if self._edits else "read_only"}
        self._folder.progress.append({"kind": kind, "data": about | data})


def _say(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="replace") + b"\n")
    sys.stdout.buffer.flush()


def main(folder: Path) -> int:
    code = 1
    try:
        code = 0 if trio.run(Session(JobFolder(str(folder))).run) else 1
    except* ClaudeSDKError as errors:
        _say(f"Claude failed: {' '.join(str(errors.exceptions[0]).split())}")
    return code
