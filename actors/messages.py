"""What actors tell each other.

A message says where to look, and the store says what is true. So one that comes twice is harmless,
and an actor that starts afresh needs none of those that its earlier self took.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class AttemptOpened:
    attempt: int


@dataclass(frozen=True)
class AttemptYielded:
    """Its actor has returned: the attempt has ended, is parked, or is ready to merge."""

    attempt: int


@dataclass(frozen=True)
class SlotFreed:
    feature: str
    attempt: int


@dataclass(frozen=True)
class FeatureChanged:
    feature: str


@dataclass(frozen=True)
class TasksChanged:
    pass


@dataclass(frozen=True)
class CommandPosted:
    pass


@dataclass(frozen=True)
class QueueChanged:
    pass


@dataclass(frozen=True)
class Stop:
    run: str


@dataclass(frozen=True)
class Steered:
    """A person has sent a message."""


FleetMessage = SlotFreed | FeatureChanged | CommandPosted
ManagerMessage = AttemptOpened | AttemptYielded | TasksChanged | Steered | Stop
IntegratorMessage = QueueChanged | AttemptYielded | Stop
AttemptMessage = Steered | Stop
