"""Finding Claude Code."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from ....domain.agents import Agent
from ....domain.errors import Unavailable


def program() -> str:
    spec = find_spec("claude_agent_sdk")
    bundled = spec and spec.origin and Path(spec.origin).with_name("_bundled") / "claude"
    if spec and (found := str(bundled) if bundled and bundled.exists() else shutil.which("claude")):
        return found
    advice = "Reinstall cohorte with its dependencies, or install Claude Code so that `claude` is on PATH."
    raise Unavailable("The agent `claude` needs Claude Code, which was not found.", advice)


def check(agent: Agent) -> None:
    program()


def login_command(agent: Agent) -> list[str]:
    return [program(), "auth", "login"]
