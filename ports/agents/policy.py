"""What a driver may do in one job. It is pinned in the job's folder, so it holds with no supervisor alive."""

from dataclasses import field

from ...domain.agents import Agent
from ...domain.jobs import Access
from ...domain.records import frozen
from ...domain.scope import Bounds
from ...domain.spending import Spend


@frozen
class Places:
    """What lies outside the worktree, and is not the agent's to change."""

    checkout: str
    git_folder: str  # the common one, with refs and hooks
    data_dir: str


@frozen
class Policy:
    agent: Agent
    access: Access
    bounds: Bounds
    places: Places
    output: str | None = None  # the type of report that it owes
    allowance: Spend = field(default_factory=Spend)
    session: str | None = None  # to resume
    may_ask: bool = False  # whether it may break off to ask a person
    permitted: tuple[str, ...] = ()  # what a person has permitted, in the words of the request
    forbidden: tuple[str, ...] = ()  # and denied, so that it is not asked again
