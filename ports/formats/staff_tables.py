"""The tables that say who does the work and on what terms. Specs share some of them with the config."""

from typing import Annotated

from pydantic import Field, StringConstraints

from ...domain import limits
from ...domain.agents import Terms
from ...domain.spending import Spend
from .choices import BillingName, DriverName, PermissionsName
from .documents import Command, Paths, Table
from .values import Duration, Environment, Label

_Word = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x20-][^\x00-\x1f]*$", max_length=200)]
_Place = Annotated[str, StringConstraints(pattern=r"^[^\x00]+$", max_length=limits.TOUCHES_LENGTH)]
_Price = Annotated[float, Field(ge=0, le=1e6)]


class SpendTable(Table):
    cost: float | None = Field(None, gt=0, le=1e9, description="US dollars, as estimated.")
    tokens: int | None = Field(None, gt=0, le=10**15, description="Tokens in and out, less those read from a cache.")
    turns: int | None = Field(None, gt=0, le=10**9, description="Replies of the model.")
    time: Duration | None = Field(None, description="Time during which at least one of its agents works.")

    def compiled(self) -> Spend:
        return Spend(self.cost, self.tokens, self.turns, self.time)


def no_caps() -> SpendTable:
    return SpendTable.blank()


class _Tuning(Table):
    model: _Word | None = Field(None, description="The model, by the client's name for it.")
    effort: _Word | None = Field(None, description='How hard the model thinks, such as "low" or "high".')
    tools: list[_Word] | None = Field(None, description="The tools that it may use, in place of the usual ones.")


class TermsTable(_Tuning):
    agent: str | None = Field(None, description='"claude", "codex", or a name under [agents].')
    fallback: list[str] | None = Field(
        None, description="Agents that take over, in order, when an account is out. The first gets the last retry."
    )
    retries: int | None = Field(None, ge=0, le=limits.REPEATS, description="Further attempts after the first.")
    stall: Duration | None = Field(None, description="Silence that earns a nudge; twice that, a stop.")
    wall: Duration | None = Field(None, description="The time limit of each attempt.")
    spend: SpendTable = Field(default_factory=no_caps, description="Caps on each attempt.")

    def terms(self) -> Terms:
        fallback, tools = (None if names is None else tuple(names) for names in (self.fallback, self.tools))
        limited = (self.retries, self.stall, self.wall, self.spend.compiled())
        return Terms(self.agent, fallback, self.model, self.effort, tools, *limited)


class FeatureRoles(Table):
    worker: TermsTable | None = Field(None, description="Does the tasks.")
    fixer: TermsTable | None = Field(None, description="Repairs a feature; by default on the worker's terms.")
    reviewer: TermsTable | None = Field(None, description="Reviews each feature.")
    manager: TermsTable | None = Field(None, description="Decides when a task's retries or the fix cycles run out.")

    def terms(self) -> dict[str, Terms]:
        tables: dict[str, TermsTable | None] = vars(self)
        return {role: table.terms() for role, table in tables.items() if table}


class Roles(FeatureRoles):
    main: TermsTable | None = Field(None, description="Decides what a manager escalates, and gives the last review.")
    planner: TermsTable | None = Field(None, description="Proposes features; by default on the worker's terms.")


class ReviewerTable(TermsTable):
    paths: Paths = Field(default_factory=list[str], description="It must approve a feature that changes these.")
    surfaces: list[str] = Field(default_factory=list[str], description="Or one that changes these surfaces.")
    focus: str = Field("", description="What it is to look for. A reviewer named `security` comes with its own.")


class _Prices(Table):
    input: _Price = Field(description="US dollars for a million tokens in.")
    output: _Price = Field(description="US dollars for a million tokens out.")
    cache_read: _Price | None = Field(None, description="For a million read from a cache; by default as `input`.")
    cache_write: _Price | None = Field(None, description="For a million written to a cache; by default as `input`.")


class AgentTable(_Tuning):
    driver: DriverName | None = Field(
        None, description='How cohorte speaks to it; by default "command", or its name if that is claude or codex.'
    )
    command: Command | None = Field(
        None, description="A command agent runs in the worktree, with the prompt on standard input; or an ACP server."
    )
    interactive: Command | None = Field(
        None, description="Its command in a terminal. `{prompt_file}` is its briefing; `{prompt}` says to read that."
    )
    env: Environment = Field(
        default_factory=dict[str, str], description="Variables to add. A secret is `env:NAME` or `op://…`."
    )
    account: _Word | None = Field(None, description="Agents of one account share its slots, and wait together.")
    billing: BillingName | None = Field(None, description="In place of `billing` in [fleet].")
    prices: _Prices | None = Field(None, description="To estimate a cost that the client does not give.")
    sandbox: bool | None = Field(None, description="Confine it. By default only Codex is, by its own sandbox.")
    network: bool | None = Field(None, description="Whether commands in its sandbox reach the network.")
    permissions: PermissionsName | None = Field(
        None, description='For an action beyond its rules: "ask" a person (default), "deny", or "skip" the question.'
    )
    trust_repository: bool = Field(False, description="Load the repository's own agent hooks and MCP servers.")
    read: list[_Place] = Field(default_factory=list[str], description="Paths beyond the worktree that it may read.")
    write: list[_Place] = Field(default_factory=list[str], description="Further paths that its sandbox may write.")
    runs_on: Label | None = Field(None, description="With [executor]: the label that its worker must have.")


class AccountTable(Table):
    slots: int | None = Field(None, ge=1, le=limits.AGENTS, description="Its agents at once, over all your projects.")
    backoff: Duration = Field(30, description="The first pause after an overload, or a limit with no reset time.")


class BudgetTable(Table):
    attempt: SpendTable = Field(default_factory=no_caps, description="Caps on each attempt.")
    feature: SpendTable = Field(default_factory=no_caps, description="Caps on each feature.")
    run: SpendTable = Field(default_factory=no_caps, description="Caps on the whole run.")
