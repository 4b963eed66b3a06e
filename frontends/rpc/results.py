"""What the methods answer that need a connection."""

from dataclasses import dataclass
from typing import Any

from ...workflows.v3.protocol import DatabaseFault, DatabaseHealth
from .handshake import Version


@dataclass(frozen=True)
class Welcome:
    server_version: str
    protocol_major: int
    protocol_minor: int
    capabilities: list[str]
    connection_id: str


@dataclass(frozen=True)
class Health:
    version: str
    database: DatabaseHealth | DatabaseFault
    uptime_seconds: float
    compatibility: Version


@dataclass(frozen=True)
class Subscribed:
    subscription_id: str
    watermark: int
    items: list[dict[str, Any]]


@dataclass(frozen=True)
class Watching:
    position: int


@dataclass(frozen=True)
class Unsubscribed:
    unsubscribed: bool = True


@dataclass(frozen=True)
class Cancelled:
    cancelled: bool


@dataclass(frozen=True)
class Accepted:
    accepted: bool = True
