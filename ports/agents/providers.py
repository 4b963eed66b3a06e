"""What cohorte asks of an agent's client outside a job. Each driver has a light module, `provider`, that answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Literal, Protocol, cast

from ...domain.agents import Agent, Driver

Payer = Literal["subscription", "api_key", "gateway", "nobody", "unknown"]


@dataclass(frozen=True)
class Login:
    """It holds names of variables and methods, never a credential or a part of one."""

    payer: Payer  # who is billed, once the agent's `billing` has been applied
    detail: str  # completes "claude is billed to …"
    strays: tuple[str, ...] = ()  # keys and gateways in the environment or the client's config, used or not


class Provider(Protocol):
    def check(self, agent: Agent) -> None:
        """Raises a Refusal if the client is missing, a sandbox that it needs is, or it cannot obey a setting."""
        ...

    def login(self, agent: Agent, environment: Mapping[str, str]) -> Login:
        """Passive: it sends nothing, and reads no token."""
        ...

    def login_command(self, agent: Agent) -> list[str]:
        """The client's own way to log in. Raises a Refusal if it has none."""
        ...


def provider(driver: Driver) -> Provider:
    return cast(Provider, import_module(f".{driver}.provider", __package__))
