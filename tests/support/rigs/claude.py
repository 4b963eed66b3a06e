"""The Claude Code that comes with claude-agent-sdk. A script may also return whatever `Model` takes."""

import contextlib

import psutil

from ..model import Failure, Model
from . import API_KEY, Answer, Refuse, Report, Rig, Say, Shell, Write


class ClaudeRig(Rig):
    """It has a made-up subscription, since only a subscriber is told when a limit resets."""

    def __enter__(self):
        self._model = Model(self._reply).__enter__()
        self.table = {"driver": "claude", "env": {"ANTHROPIC_BASE_URL": self._model.env["ANTHROPIC_BASE_URL"]}}
        self.env = self._model.env | {"CLAUDE_CODE_OAUTH_TOKEN": API_KEY, "CLAUDE_CODE_SUBSCRIPTION_TYPE": "max"}
        del self.env["ANTHROPIC_API_KEY"]
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._model.__exit__()

    def is_client(self, process):
        with contextlib.suppress(psutil.Error):
            return "stream-json" in process.cmdline()

    def _reply(self, turn):
        match move := self.play(turn):
            case Say(text):
                return text
            case Write(path, content):
                return "Write", {"file_path": f"{turn.cwd}/{path}", "content": content}
            case Shell(command):
                return "Bash", {"command": command}
            case Answer(value):
                return "StructuredOutput", value
            case Report({"question": question}):
                return "mcp__cohorte__ask_person", {"question": question}
            case Report({"remember": [note]}):
                return "mcp__cohorte__remember", note
            case Report(keys):
                return "mcp__cohorte__report", {"status": "done", "note": ""} | keys
            case Refuse("login"):
                return Failure(401, "authentication_error", "OAuth token has expired.")
            case Refuse("limit", resets_at):
                limit = {"status": "rejected", "reset": str(resets_at), "representative-claim": "five_hour"}
                headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
                return Failure(429, "rate_limit_error", headers=headers if resets_at else {})
            case Refuse("overload"):
                return Failure(529, "overloaded_error", "Overloaded")
            case Refuse():
                return Failure(400, "invalid_request_error")
            case _:
                return move


RIG = ClaudeRig
