"""Who pays for Claude. By itself, it prefers any key in the environment to a login."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

from ....domain.agents import Agent, Billing
from ..providers import Login

KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
SECRETS = (*KEYS, "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_OAUTH_REFRESH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY")
_BASE_URL = "ANTHROPIC_BASE_URL"
_CLOUDS = tuple(
    f"CLAUDE_CODE_USE_{name}"
    for name in ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "GATEWAY")
)
_SUBSCRIPTIONS = ("claude.ai", "oauth_token")
_STATUS_SECONDS = 20


def login(program: str, agent: Agent, environment: Mapping[str, str], sources: str = "") -> Login:
    """`sources` are the settings that the client will load."""
    keys = [name for name in KEYS if environment.get(name)]
    urls = [_BASE_URL] if environment.get(_BASE_URL) else []
    clouds = [name for name in _CLOUDS if environment.get(name, "").lower() in ("1", "true", "yes", "on")]
    strays = (*keys, *urls, *clouds)
    if clouds:
        return Login("gateway", f"the provider that {clouds[0]} selects", strays)
    through = f", through {_BASE_URL}" if urls else ""
    status = _status(program, {name: value for name, value in environment.items() if name not in KEYS}, sources)
    own_key = str(status.get("apiKeySource") or "") if status else ""
    strays += (own_key,) if own_key and own_key not in strays else ()
    subscribes = bool(status) and status.get("authMethod") in _SUBSCRIPTIONS and not own_key
    wanted = [name for name in keys if name in agent.env or agent.billing is Billing.API_KEY]
    if subscribes and not wanted and agent.billing is not Billing.API_KEY:
        through = "" if _comes_with_a_key(agent, keys) else through
        ignored = f"; {keys[0]} is ignored" if keys else ""
        return Login("subscription", f"your Claude subscription{through}{ignored}", strays)
    if sources_of_keys := wanted or keys or ([own_key] if own_key else []):
        return Login("gateway" if urls else "api_key", f"the key from {sources_of_keys[0]}{through}", strays)
    if agent.billing is Billing.API_KEY:
        return Login("nobody", f'nobody: `billing` is "api_key", and {KEYS[0]} is not set', strays)
    if not status or status.get("loggedIn"):
        return Login("unknown", f"an account that Claude Code did not name{through}", strays)
    return Login("nobody", "nobody: it is not logged in, and has no key", strays)


def unwanted(agent: Agent, login: Login) -> list[str]:
    """To be kept from the client. A key that the agent's own table names is deliberate, and beats a stray one too."""
    if login.payer != "subscription" and not any(name in agent.env for name in KEYS):
        return []
    drops_url = login.payer == "subscription" and _comes_with_a_key(agent, login.strays)
    return [name for name in (*KEYS, *[_BASE_URL] * drops_url) if name not in agent.env]


def _comes_with_a_key(agent: Agent, strays: Sequence[str]) -> bool:
    """Such a gateway is the stray key's, and must not be sent the login's token."""
    return _BASE_URL not in agent.env and any(name in strays for name in KEYS)


def _status(program: str, environment: dict[str, str], sources: str) -> dict[str, Any]:
    """Empty if the client does not answer."""
    try:
        answer = subprocess.run(
            [program, f"--setting-sources={sources}", "auth", "status"],
            env=environment | {"DISABLE_AUTOUPDATER": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_STATUS_SECONDS,
            check=False,
        )
        return dict(json.loads(answer.stdout))
    except (OSError, ValueError, TypeError, subprocess.TimeoutExpired):
        return {}
