"""What Codex's commands and patches may read and write, as one of its permission profiles.

A profile, unlike the older sandbox modes, can hide files, and leaves the system's temporary folder closed.
"""

import contextlib
import glob
import os
from collections.abc import Mapping

from ....domain.jobs import Access
from ..credentials import DASHBOARD_TOKENS, credential_stores
from ..guard import is_within
from ..policy import Policy
from .install import Table, codex_home, user_home

# Codex makes these in each writable folder to keep them read-only, and may leave them behind.
PLACEHOLDERS = (".codex", ".aws", ".agents")
# CODEX_HOME cannot be hidden whole: the sandbox's own helper is in it.
_IN_CODEX_HOME = ("auth.json", ".credentials.json", ".env", "config.toml", "secrets", "sessions", "shell_snapshots")
# With these a command could give orders to a supervisor, or read its feed.
_IN_PROJECT_FOLDER = ("control.sock", "feed.json")


def profile(policy: Policy, worktree: str, scratch: str, environment: Mapping[str, str]) -> Table:
    agent, edits, real = policy.agent, policy.access is Access.EDIT, os.path.realpath
    granted = [real(path) for path in agent.write] if edits else []
    rules = {":root": "read"}
    for place in map(real, vars(policy.places).values()):
        if any(is_within(place, path) for path in granted):
            rules[place] = "read"
    rules |= dict.fromkeys((*granted, real(scratch), *([real(worktree)] if edits else [])), "write")
    projects = glob.escape(real(policy.places.data_dir)) + "/projects/*"
    hidden = [path for name in _IN_PROJECT_FOLDER for path in glob.glob(f"{projects}/{name}")]
    hidden += glob.glob(glob.escape(real(policy.places.data_dir)) + "/service.sock")
    tokens = os.path.join(real(policy.places.data_dir), DASHBOARD_TOKENS)
    with contextlib.suppress(OSError):
        os.mkdir(tokens, 0o700)  # only what exists can be hidden, and a dashboard may start later
    hidden += [tokens] if os.path.isdir(tokens) else []
    hidden += [path for path in secret_places(environment) if os.path.exists(path)]
    # While anything is hidden, Codex keeps in the sandbox even a command that the user's own rules allow.
    hidden = hidden or [os.path.join(real(codex_home(environment)), "auth.json")]
    return {"filesystem": rules | dict.fromkeys(hidden, "deny"), "network": {"enabled": bool(agent.network)}}


def secret_places(environment: Mapping[str, str]) -> list[str]:
    home = os.path.realpath(codex_home(environment))
    stores = (*credential_stores(user_home(environment)), *(os.path.join(home, name) for name in _IN_CODEX_HOME))
    return [store for store in map(os.path.realpath, stores) if not is_within(home, store)]
