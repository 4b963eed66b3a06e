"""Commands to a run. Each is a row in the inbox until the run's fleet has obeyed it."""

from dataclasses import dataclass

from .plan import Plan
from .states import Stopping


@dataclass(frozen=True)
class Pause:
    pass


@dataclass(frozen=True)
class Resume:
    pass


@dataclass(frozen=True)
class Down:
    how: Stopping


@dataclass(frozen=True)
class Decide:
    """A person's answer to a task of the kind `person`."""

    feature: str
    task: str
    approved: bool
    note: str = ""


@dataclass(frozen=True)
class Revise:
    plan: Plan


Command = Pause | Resume | Down | Decide | Revise
