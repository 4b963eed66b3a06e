"""`initialize`: the protocol's version, and what each transport offers."""

from dataclasses import dataclass
from typing import Any

from ...domain.errors import NotFound, Refusal
from ...workflows.calling.params import build


@dataclass(frozen=True)
class Version:
    protocol_major: int
    protocol_minor: int


VERSION = Version(1, 0)
LIVE = "events.live"

_EVERYWHERE = (
    *("accounts.passive-status", "events.replay", "metrics.grouped"),
    *("projects.read", "requests.respond", "runs.control"),
)
# Ours. They are named only to a client that names them, so that one written for V3 sees what it knows.
_PUSH, _OPERATIONS = "events.push", "operations.call"


@dataclass(frozen=True)
class Hello(Version):
    client: dict[str, str]
    capabilities: tuple[str, ...] = ()


def agree(params: dict[str, Any], is_service: bool) -> list[str]:
    """The connection's capabilities."""
    if type(major := params.get("protocol_major")) is int and major != VERSION.protocol_major:
        raise _incompatible("This server speaks only version 1 of the protocol.")
    asked = build(Hello, params, NotFound).capabilities
    live = [LIVE] if is_service or _PUSH in asked else []
    ours = [name for name in (_PUSH, _OPERATIONS) if name in asked]
    return [*_EVERYWHERE, *live, "service.control" if is_service else "service.foreground", *ours]


def not_yet() -> Refusal:
    return _incompatible("The handshake must come first.")


def _incompatible(problem: str) -> Refusal:
    advice = 'Send `initialize` with {"protocol_major": 1, "protocol_minor": 0, "client": {"name": "…"}}.'
    return Refusal(problem, advice, code="PROTOCOL_INCOMPATIBLE")
