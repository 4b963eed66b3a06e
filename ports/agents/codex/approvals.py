"""Answers to what Codex asks. With a sandbox, each request is one to leave it."""

import json

from ..guard import NO_STASH, stashes
from ..liaison import Liaison, Message
from ..rpc import METHOD_NOT_FOUND, RpcError
from .activity import Activity, changed_paths
from .install import Table, table


def answer(liaison: Liaison, activity: Activity, method: str, params: Table) -> Table:
    is_free = not liaison.agent.sandbox
    match method:
        case "item/commandExecution/requestApproval":
            if stashes(params.get("command") or ""):
                liaison.outbox.send_nowait(Message(NO_STASH))
                return {"decision": "decline"}
            return {"decision": "accept" if is_free else _decide(liaison, _command(liaison, params))}
        case "item/fileChange/requestApproval":
            paths = ", ".join(changed_paths(activity.open.get(params["itemId"], {})))
            if is_free and liaison.edits:
                return {"decision": "accept"}
            return {"decision": _decide(liaison, paths and f"write outside the sandbox: {paths}")}
        case "mcpServer/elicitation/request":
            told = table(params, "_meta")
            if told.get("codex_approval_kind") != "mcp_tool_call":
                return {"action": "decline"}
            given = json.dumps(told.get("tool_params"), ensure_ascii=False, sort_keys=True)
            action = f"use the MCP server {params['serverName']}: {params.get('message')} {given}"
            return {"action": _decide(liaison, action), "content": {}}
        case "item/permissions/requestApproval":  # for a whole turn; it can still ask for each command
            return {"permissions": {}}
        case _:
            raise RpcError(METHOD_NOT_FOUND, f"cohorte does not answer {method}")


def _command(liaison: Liaison, params: Table) -> str:
    if host := table(params, "networkApprovalContext").get("host"):
        return f"reach the host {host}"
    where = "" if (cwd := params.get("cwd")) in (None, liaison.worktree) else f", in {cwd}"
    return f"run outside the sandbox{where}: {params['command']}" if params.get("command") else ""


def _decide(liaison: Liaison, action: str) -> str:
    """What cannot be put into words is declined. The next attempt has another scratch folder."""
    if action and liaison.edits and liaison.permits(action.replace(liaison.folder.scratch, "$TMPDIR")):
        return "accept"
    return "cancel" if liaison.halted.is_set() else "decline"
