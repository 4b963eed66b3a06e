"""The tools through which Claude reports. They write what a command agent would write to its result file."""

from typing import Any

from claude_agent_sdk import McpSdkServerConfig, create_sdk_mcp_server, tool

from ...local.folder import write_json
from ..guard import ASK_TOOL, WriteGuard

SERVER = "cohorte"
NAMES = [f"mcp__{SERVER}__{name}" for name in (ASK_TOOL, "report")]

_REPORT = {
    "type": "object",
    "properties": {
        "status": {"type": "string", "enum": ["done", "already_done", "cannot"]},
        "note": {"type": "string"},
    },
    "required": ["status", "note"],
}


class Desk:
    def __init__(self, guard: WriteGuard, result_file: str) -> None:
        self._guard, self._result_file = guard, result_file
        self._report: dict[str, Any] = {}

    def server(self) -> McpSdkServerConfig:
        ask = tool(ASK_TOOL, "Ask to change a file or folder outside your scope.", {"path": str, "why": str})
        about = "Say how the task ended: done, already_done if nothing needs to change, or cannot; with a short note."
        return create_sdk_mcp_server(SERVER, tools=[ask(self._ask), tool("report", about, _REPORT)(self._take_report)])

    def close(self) -> None:
        """A status is written only now, since a runner takes it for the agent's last word."""
        if self._report or self._guard.asked:
            write_json(self._result_file, self._report | {"also_touches": self._guard.asked})

    async def _ask(self, arguments: dict[str, Any]) -> dict[str, Any]:
        refusal = self._guard.ask(arguments["path"], arguments["why"])
        if not refusal:  # should it be killed, its work there is still within bounds
            write_json(self._result_file, {"also_touches": self._guard.asked})
        return _reply(refusal or "Granted. The reviewer will see your reason.", failed=bool(refusal))

    async def _take_report(self, arguments: dict[str, Any]) -> dict[str, Any]:
        self._report = {"status": arguments["status"], "note": arguments["note"]}
        return _reply("Noted.")


def _reply(text: str, failed: bool = False) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "is_error": failed}
