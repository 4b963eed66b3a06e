"""What actors tell each other.

A message says where to look, and the store says what is true. So one that comes twice is harmless,
and an actor that starts afresh needs none of those that its earlier self took.
"""

from ..domain.records import frozen


@frozen
class AttemptOpened:
    attempt: int


@frozen
class AttemptYielded:
    """Its actor has returned: the attempt has ended, is parked, or is ready to merge."""

    attempt: int


@frozen
class SlotFreed:
    feature: str
    attempt: int


@frozen
class TaskMerged:
    """And the lookout is to examine it."""

    attempt: int


@frozen
class FeatureChanged:
    feature: str


@frozen
class TasksChanged:
    pass


@frozen
class CommandPosted:
    pass


@frozen
class QueueChanged:
    pass


@frozen
class DeliveriesChanged:
    pass


@frozen
class Stop:
    run: str


@frozen
class Steered:
    """There is a new message for an agent."""


FleetMessage = SlotFreed | TaskMerged | FeatureChanged | CommandPosted
ManagerMessage = AttemptOpened | AttemptYielded | TasksChanged | Steered | Stop
IntegratorMessage = QueueChanged | AttemptYielded | Stop
AttemptMessage = Steered | Stop
