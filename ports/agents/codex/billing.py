"""Who pays for Codex. `auth status` and the driver ask the same question, so they cannot disagree."""

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field

from ....domain.agents import Agent, Billing
from ..providers import Login, Payer
from .install import Table, program, table, user_config

KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")
BASE_URL, ACCESS_TOKEN = "OPENAI_BASE_URL", "CODEX_ACCESS_TOKEN"
_STATUS_SECONDS = 20
_DETAILS: dict[Payer, str] = {
    "subscription": "your ChatGPT login",
    "api_key": "the API key that `codex login` stored",
    "nobody": "nobody: it is not logged in",
    "unknown": "a login of a kind that Codex did not name",
}


@dataclass(frozen=True)
class Bill:
    login: Login
    key: str | None = None  # the variable whose key stands in for a login
    base_url: str | None = field(default=None, repr=False)  # from the environment
    provider_variables: tuple[str, ...] = ()  # those that the user's own model provider reads


def bill(agent: Agent, environment: Mapping[str, str]) -> Bill:
    config = user_config(environment)
    keys = sorted((name for name in KEYS if environment.get(name)), key=lambda name: name not in agent.env)
    strays = (*keys, *([BASE_URL] if environment.get(BASE_URL) else []), *gateways(config))
    name = str(config.get("model_provider") or "openai")
    own = table(config, "model_providers", name)
    variables = tuple(str(each) for each in (own.get("env_key"), *table(own, "env_http_headers").values()) if each)
    if name != "openai" and (own.get("env_key") or not own.get("requires_openai_auth")):
        login = Login("gateway", f"the model provider `{name}` of Codex's config", strays)
        if (wanted := own.get("env_key")) and not environment.get(str(wanted)):
            login = Login("nobody", f"nobody: its model provider `{name}` needs {wanted}, which is not set", strays)
        return Bill(login, provider_variables=variables)

    key = keys[0] if keys and agent.billing is not Billing.SUBSCRIPTION_ONLY else None
    key_wins = key and (key in agent.env or agent.billing is Billing.API_KEY)
    payer = "nobody" if key_wins else _stored_login(environment)
    if key and payer == "nobody":
        payer, detail = "api_key", f"the API key in {key}"
    elif payer == "subscription" and agent.billing is Billing.API_KEY:
        payer, detail = "nobody", 'nobody: `billing` is "api_key", and OPENAI_API_KEY is not set'
    else:
        key, detail = None, _DETAILS[payer]
    # A stray address goes with the stray key, and is never sent a login.
    base_url = environment.get(BASE_URL) if key or BASE_URL in agent.env else None
    if payer != "nobody" and (way := [BASE_URL] if base_url else gateways(config)):
        payer, detail = "gateway", f"the gateway that {way[0]} names, with {detail}"
    return Bill(Login(payer, detail, strays), key, base_url, variables)


def gateways(config: Table) -> list[str]:
    found = ["model_provider"] if config.get("model_provider") not in (None, "openai") else []
    found += [
        key
        for key, usual in (("openai_base_url", ""), ("chatgpt_base_url", "https://chatgpt.com/backend-api"))
        if str(config.get(key) or usual).rstrip("/") != usual
    ]
    return [f"`{key}` in Codex's config" for key in found]


def objection(agent: Agent, login: Login) -> str | None:
    """Why the agent may not run."""
    if agent.billing is Billing.SUBSCRIPTION_ONLY:
        if login.strays:
            return f'`billing` is "subscription_only", and Codex has {" and ".join(login.strays)}.'
        if login.payer != "subscription":
            return f'`billing` is "subscription_only", and Codex is billed to {login.detail}.'
    return f"Codex is billed to {login.detail}." if login.payer == "nobody" else None


def _stored_login(environment: Mapping[str, str]) -> Payer:
    """What Codex prints holds a part of a stored key, so it goes no further."""
    if environment.get(ACCESS_TOKEN):  # of a ChatGPT workspace; Codex may ask its server about it
        return "subscription"
    try:
        status = subprocess.run(
            [program(), "login", "status"],
            env={name: value for name, value in environment.items() if name not in KEYS},
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_STATUS_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return "unknown"
    said = (status.stderr + status.stdout).lower()
    if status.returncode:
        return "nobody" if b"not logged in" in said else "unknown"
    return "api_key" if b"api key" in said else "subscription" if b"chatgpt" in said else "unknown"
