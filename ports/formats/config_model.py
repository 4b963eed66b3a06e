"""The config's tables and keys, with their defaults and limits. `config.py` reads the files into them."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, cast

from pydantic import BeforeValidator, Field, GetPydanticSchema, WithJsonSchema, field_validator

from ...domain import limits
from ...domain.agents import Agent
from ...domain.batching import FULL_ROOM
from ...domain.code_settings import CodeSettings
from ...domain.plan import BRIEFING_TOKENS
from ...domain.scope import ANYTHING, normalise
from ...domain.text import did_you_mean, one_line
from . import roster
from .advisor_table import AdvisorTable
from .choices import BillingName, HistoryName
from .code_table import CodeTable, Place
from .docs_table import DocsTable
from .documents import COMMAND_SCHEMA, PATH_SCHEMA, Command, Paths, Table, bad_file
from .executor_table import ExecutorTable
from .kanban.table import KanbanTable
from .linked_tables import DesignTable, RetrievalTable
from .notify_table import NotifyTable
from .pr_table import PrTable
from .staff_tables import AccountTable, AgentTable, BudgetTable, ReviewerTable, Roles, TermsTable
from .tickets.table import TicketsTable
from .values import Convention, Duration, Environment, Label

SHARED, LOCAL = "cohorte.toml", "cohorte.local.toml"
VERSION = 1


class _Fleet(Table):
    agents: int = Field(4, ge=1, le=limits.AGENTS, description="Agents at once, reviewers and fixers included.")
    worker: str = Field(
        "claude", description='The agent that works and fixes: "claude", "codex", or a name under [agents].'
    )
    reviewer: str | None = Field(
        None, description='The agent that reviews; by default the worker, in a fresh session. "none" turns review off.'
    )
    land: Literal["base", "branch", "pr"] = Field(
        "base",
        description='"base" moves the base branch; "branch" stops at cohorte/FEATURE; "pr" pushes that branch, and '
        "opens a pull request.",
    )
    base: str | None = Field(None, description="The branch that features start from; by default the one checked out.")
    history: HistoryName = Field(
        "merge",
        description='"merge": a merge commit a feature; "linear": a commit a task or fix; "squash": one a feature.',
    )
    scope: Literal["ask", "strict"] = Field(
        "ask", description='"ask": an agent may ask for paths beyond `touches`; "strict": it may not.'
    )
    retries: int = Field(2, ge=0, le=limits.REPEATS, description="Further attempts after a task's or a review's first.")
    fix_cycles: int = Field(
        2, ge=0, le=limits.REPEATS, description="Repairs of a feature after findings, a red check or a conflict."
    )
    stall: Duration = Field(
        600, description="An agent with no output or file change for this long is nudged; at twice that it is stopped."
    )
    wall: Duration = Field(7200, description="The time limit of each attempt and check.")
    approve: list[Literal["land", "retry", "scope", "coverage", "drift", "pr"]] = Field(
        default_factory=list[Any],
        description='When to wait for approval. "land": before a feature lands; "retry": before a failed task is '
        'retried; "scope": when an agent changed paths beyond `touches`; "coverage": before landing a feature with '
        'criteria that no task covers; "drift": before a task that departs from its `touches` or `symbols` merges; '
        '"pr": before a branch is pushed for its pull request.',
    )
    expire: Duration | None = Field(None, description="How long an approval request may wait; by default, for ever.")
    tampering: Literal["approve", "review"] = Field(
        "approve",
        description='Signs of weakened tests need approval ("approve"), or are only shown to the reviewer ("review").',
    )
    sign: bool | None = Field(None, description="Whether to sign commits, in place of git's commit.gpgSign.")
    billing: BillingName = Field(
        "auto",
        description='"auto": a login wins over a key in the environment; "subscription_only": a key or a gateway is '
        'refused; "api_key": the key is used.',
    )
    questions: bool = Field(True, description="Whether an agent may break off to ask you a question or a permission.")
    decisions: int = Field(3, ge=1, le=20, description="How often manager agents may revise one feature.")
    max_fail: int | None = Field(None, ge=1, le=10**6, description="Stop the run after this many failed attempts.")
    batch: int = Field(FULL_ROOM, ge=1, le=FULL_ROOM, description="The most features that are checked together.")
    last_review: bool = Field(False, description="Review all features together before any of them lands.")
    conventions: list[Convention] = Field(
        default_factory=list[Any],
        max_length=limits.CONVENTIONS,
        description="Rules that every worker, fixer and reviewer is told. `cohorte retro-apply` adds to them.",
    )
    briefing: int = Field(
        BRIEFING_TOKENS,
        ge=0,
        le=10**6,
        description="Tokens of a prompt for the code graph and memories, or 0.",
    )


class _Step(Table):
    argv: Command = Field(description="The command: a list of words, or a string to split. No shell runs.")
    cwd: Annotated[str, WithJsonSchema(PATH_SCHEMA)] = Field(
        ".", description="The folder to run it in, from the repository's root."
    )
    timeout: Duration | None = Field(None, description="Its time limit; by default `wall`.")
    env: Environment = Field(
        default_factory=dict[str, str], description="Variables to add. A secret is `env:NAME` or `op://…`."
    )
    paths: Paths = Field(default_factory=list[str], description="Run it again when files that match these change.")
    sandbox: bool = Field(False, description="Confine it with bubblewrap: it writes only its worktree.")
    network: bool = Field(True, description="false: its sandbox reaches no network.")

    @field_validator("cwd")
    @classmethod
    def _inside(cls, cwd: str) -> str:
        folder = normalise(cwd).rstrip("/")
        return "." if folder == ANYTHING else folder


class _Check(_Step):
    paths: Paths = Field(default_factory=list[str], description="Run it only when files that match these changed.")
    required: bool = Field(True, description="false: a red result is recorded, but does not block.")
    flaky: int = Field(0, ge=0, le=limits.REPEATS, description="How many times to run it again when it is red.")
    runs_on: Label | None = Field(None, description="With [executor]: the label that its worker must have.")


def as_table(value: object) -> object:
    """A bare command is short for a table with only `argv`."""
    return cast(object, value) if isinstance(value, dict) else {"argv": value}


_OR_COMMAND = GetPydanticSchema(
    get_pydantic_json_schema=lambda table, schema_of: {"anyOf": [*COMMAND_SCHEMA["anyOf"], schema_of(table)]}
)


class _Files(Table):
    union: Paths = Field(default_factory=list[str], description="Shared files; a merge keeps the lines of both sides.")
    rebuild: dict[str, Command] = Field(
        default_factory=dict[str, list[str]],
        description="Shared files, each with the command that makes it again when both sides changed it.",
        json_schema_extra={"propertyNames": PATH_SCHEMA},
    )
    protect: Paths = Field(
        default_factory=list[str], description="Files changed only by a task whose `touches` name the very file."
    )

    @field_validator("rebuild")
    @classmethod
    def _inside(cls, rebuild: dict[str, list[str]]) -> dict[str, list[str]]:
        try:
            return {normalise(path): command for path, command in rebuild.items()}
        except ValueError as error:
            raise ValueError(f"has a path that {error}") from None


class _Specs(Table):
    folder: Place = Field(CodeSettings().specs, description="The folder of specs, from the repository's root.")
    mode: Literal["standard", "prod", "parallel"] = Field(
        "standard",
        description='For work by hand. "standard": one task at a time; "prod": an implemented task also unblocks '
        'others; "parallel": as "prod", with several tasks at once.',
    )
    hosts: list[Literal["claude", "codex", "copilot", "cursor", "kiro"]] = Field(
        ["claude", "codex", "copilot", "cursor", "kiro"],
        description="The agent hosts that `spec render` writes a pointer file for.",
    )


class Config(Table):
    version: int = Field(VERSION, ge=1, le=VERSION, description="The version of this file's format.")
    fleet: _Fleet = Field(default_factory=_Fleet.blank, description="How features are run and landed.")
    checks: dict[str, Annotated[_Check, BeforeValidator(as_table), _OR_COMMAND]] | None = Field(
        None, description="The gate: each must exit 0 on the exact tree that lands. An empty table means no gate."
    )
    setup: dict[str, Annotated[_Step, BeforeValidator(as_table), _OR_COMMAND]] = Field(
        default_factory=dict[str, _Step],
        description="Steps that run in each worktree, and again when files that match their `paths` change.",
    )
    files: _Files = Field(
        default_factory=_Files.blank,
        description="Files that all tasks share, or must leave alone.",
    )
    agents: dict[str, AgentTable] = Field(
        default_factory=dict[str, AgentTable], description="Your own agents, and settings of claude and codex, by name."
    )
    roles: Roles = Field(default_factory=Roles.blank, description="The terms of each role.")
    reviewers: dict[str, ReviewerTable] = Field(
        default_factory=dict[str, ReviewerTable], description="Further reviewers that must approve, by name."
    )
    surfaces: dict[str, Paths] = Field(
        default_factory=dict[str, list[str]], description="Named parts of the project. A review must cover each change."
    )
    accounts: dict[str, AccountTable] = Field(
        default_factory=dict[str, AccountTable], description="Limits of the accounts that agents work on, by name."
    )
    budget: BudgetTable = Field(
        default_factory=BudgetTable.blank, description="At a cap, work is kept and you are asked."
    )
    executor: ExecutorTable = Field(default_factory=ExecutorTable.blank, description="Where jobs run; by default here.")
    pr: PrTable = Field(default_factory=PrTable.blank, description="Where pull requests go.")
    spec: _Specs = Field(
        default_factory=_Specs.blank,
        description="Where specs are, and how plans are worked by hand.",
    )
    documentation: DocsTable | None = Field(
        None, description="The docs stage of plans that are neither TOML nor kvx. Without this table they have none."
    )
    code: CodeTable = Field(default_factory=CodeTable.blank, description="The code graph.")
    retrieval: RetrievalTable = Field(default_factory=RetrievalTable.blank, description="Where `retrieve` looks.")
    design: DesignTable = Field(default_factory=DesignTable.blank, description="The design system; by default none.")
    notify: NotifyTable = Field(
        default_factory=NotifyTable.blank,
        description="Where notifications go; by default nowhere.",
    )
    kanban: KanbanTable = Field(
        default_factory=KanbanTable.blank, description="An Obsidian board that follows the runs."
    )
    tickets: TicketsTable = Field(default_factory=TicketsTable.blank, description="Tickets in Markdown.")
    advisor: AdvisorTable = Field(
        default_factory=AdvisorTable.blank,
        description="The model that gives advice; by default none. Only in cohorte.local.toml.",
    )
    aliases: dict[str, Command] = Field(
        default_factory=dict[str, list[str]], description="Short names for cohorte commands, such as `ticket list`."
    )

    def roster(self) -> dict[str, Agent]:
        tables = {name.value: AgentTable.blank() for name in roster.BUILT_IN} | self.agents
        return {name: roster.compile_agent(name, table, self.fleet.billing) for name, table in tables.items()}

    def agent(self, name: str, key: str, where: str = "[fleet]") -> Agent:
        if name not in (known := self.roster()):
            advice = f'{did_you_mean(name, known)}Use "claude", "codex", or a name under [agents].'
            raise bad_file(SHARED, f"`{key}` in {where} names the unknown agent `{one_line(name)}`", advice)
        return known[name]

    def terms_tables(self) -> Iterator[tuple[str, TermsTable]]:
        roles: dict[str, TermsTable | None] = vars(self.roles)
        yield from ((f"[roles.{role}]", table) for role, table in roles.items() if table)
        yield from ((f"[reviewers.{one_line(name)}]", table) for name, table in self.reviewers.items())
