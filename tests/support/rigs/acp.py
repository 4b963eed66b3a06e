"""Real ACP agents. A script may also give a `(tool, arguments)` pair, in the agent's own words."""

import contextlib
import json
import shutil

import psutil

from . import API_KEY, Rig, Shell, Write
from .gemini_api import Model

_KEY = "ACP_MODEL_KEY"


class _AcpRig(Rig):
    command: tuple
    counts_tokens = False  # they are told only when a turn ends

    def __enter__(self):
        assert shutil.which(self.command[0]), f"`{self.command[0]}` is not on PATH; .ci/run shows how to install it"
        self.requests = []
        self._model = Model(self)
        self.env = {_KEY: API_KEY}
        self.table = {"driver": "acp", "command": list(self.command), "env": self.settings(self._model.url)}
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._model.shutdown()
        self._model.server_close()

    def is_client(self, process):
        with contextlib.suppress(psutil.Error):
            return self.command[1] in process.cmdline()[1:3]
        return False


class Gemini(_AcpRig):
    command = ("gemini", "--acp", "--model=gemini-2.5-flash")

    def settings(self, url):
        file = self.site.folder / "home/.gemini/settings.json"
        file.parent.mkdir(exist_ok=True)
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "model": {"disableLoopDetection": True},  # it would stop a loop before cohorte's ladder does
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "telemetry": {"enabled": False},
            "tools": {"useRipgrep": False},
        }
        file.write_text(json.dumps(settings))
        return {"GEMINI_API_KEY": f"env:{_KEY}", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_NO_RELAUNCH": "1"}

    def call_for(self, move):
        match move:
            case Write(path, content):
                return "write_file", {"file_path": path, "content": content}
            case Shell(command):
                return "run_shell_command", {"command": command}
        return move


class OpenCode(_AcpRig):
    command = ("opencode", "acp")

    def settings(self, url):
        model = {"limit": {"context": 100_000, "output": 1000}, "cost": {"input": 1, "output": 10}}
        provider = {"npm": "@ai-sdk/google", "options": {"baseURL": f"{url}/v1beta"}, "models": {"m": model}}
        config = {"model": "made-up/m", "enabled_providers": ["made-up"], "provider": {"made-up": provider}}
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {
            "GOOGLE_GENERATIVE_AI_API_KEY": f"env:{_KEY}",
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "npm_config_offline": "true",  # it would install its library for plugins
            **{f"OPENCODE_DISABLE_{name}": "1" for name in off},
        }

    def call_for(self, move):
        match move:
            case Write(path, content):
                return "write", {"filePath": path, "content": content}
            case Shell(command):
                return "bash", {"command": command, "description": "Runs it"}
        return move


RIG = Gemini
