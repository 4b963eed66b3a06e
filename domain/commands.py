"""Commands to a run. Each is a row in the inbox until the run's fleet has obeyed it."""

from .delivery import Remote
from .plan import Feature
from .records import frozen
from .states import ApprovalState, Stopping


@frozen
class Pause:
    pass


@frozen
class Resume:
    release: bool = True  # whatever waits is tried again
    fix: bool = False  # and a red base is no longer a reason to spare the fixer
    feature: str = ""  # only its waits end


@frozen
class Down:
    how: Stopping


@frozen
class Answer:
    """To a request for approval."""

    request: int
    approved: bool
    by: str
    note: str = ""
    for_run: bool = False

    @property
    def state(self) -> ApprovalState:
        return ApprovalState.APPROVED if self.approved else ApprovalState.DENIED


@frozen
class Revise:
    features: tuple[Feature, ...]
    update: bool = False  # they are unfinished in the run; otherwise they are new to it, or finished and run again


@frozen
class Cancel:
    feature: str


@frozen
class Steer:
    feature: str
    task: str  # '' for every agent of the feature
    text: str


@frozen
class Heed:
    """A person has commented on the feature's diff."""

    feature: str


@frozen
class Decide:
    """From a manager agent, whose decision is stored with the referral."""

    referral: int


@frozen
class Ship:
    """Pushes an approved candidate, and opens its pull request."""

    feature: str
    remote: Remote
    base: str = ""  # the commit that the remote's base must be at; '' for the one that the feature started from


@frozen
class Merge:
    """The run's open pull requests, lowest number first, until one will not merge."""

    feature: str = ""  # only this one's


@frozen
class Look:
    """At the forge, now; and whatever failed there is tried again."""


@frozen
class Conclude:
    """From the courier: the feature's pull request was merged or closed, as its delivery's row says."""

    feature: str


Command = Pause | Resume | Down | Answer | Revise | Cancel | Steer | Heed | Decide | Ship | Merge | Look | Conclude


def recalls(command: Command) -> list[str]:
    """The features that must not land between the posting of a command and its effect."""
    if isinstance(command, Cancel | Conclude | Heed):
        return [command.feature]
    return [feature.id for feature in command.features] if isinstance(command, Revise) and command.update else []
