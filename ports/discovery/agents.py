"""Which coding agents are installed. None is run."""

import os
import shutil
from collections.abc import Iterator
from importlib.util import find_spec

from .findings import InstalledAgent

_OTHERS = ("codex", "gemini", "aider", "opencode", "cursor-agent")


def installed() -> Iterator[InstalledAgent]:
    spec = find_spec("claude_agent_sdk")
    bundled = os.path.join(os.path.dirname(spec.origin), "_bundled", "claude") if spec and spec.origin else ""
    if claude := bundled if os.path.isfile(bundled) else shutil.which("claude"):
        yield InstalledAgent("claude", claude, built_in=True)
    yield from (InstalledAgent(name, path, built_in=False) for name in _OTHERS if (path := shutil.which(name)))
