"""`auth status`, `auth verify` and `auth login`. The clients keep their own logins; cohorte stores no token."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from ..domain.agents import Agent, Driver
from ..domain.errors import NotFound, Refusal, Unavailable, UsageError
from ..domain.jobs import Ending
from ..domain.standing import Cause
from ..domain.text import did_you_mean, listing, one_line
from ..ports.agents.providers import provider
from ..ports.formats.config import LOCAL, SHARED, Config, read_config
from ..storage import accounts
from ..storage.database import Database
from ..supervisor.project import Project
from . import hiring, preflight
from .operations import Context, option
from .status import timestamp

_PROVIDER = '"claude", "codex", or a name under [agents]'
_CODES = {Cause.LOGIN: "AUTH_REQUIRED", Cause.LIMIT: "QUOTA_EXHAUSTED", Cause.OVERLOAD: "PROVIDER_UNAVAILABLE"}


@dataclass(frozen=True)
class StatusRequest:
    provider: str | None = option(None, f"{_PROVIDER}; by default all", metavar="PROVIDER", positional=True)


@dataclass(frozen=True)
class LoginRequest:
    provider: str = option("", _PROVIDER, metavar="PROVIDER", positional=True, required=True)


@dataclass(frozen=True)
class VerifyRequest(LoginRequest):
    live: bool = option(False, "send one tiny prompt, which is billed; without it nothing is sent")
    timeout: float = option(60.0, "give up on the probe after this long", metavar="SECONDS")


@dataclass(frozen=True)
class AccountView:
    agent: str
    provider: str
    account: str
    payer: str  # subscription, api_key, gateway, nobody or unknown
    billed_to: str
    strays: tuple[str, ...]
    problem: str | None
    remedy: str | None
    outage: str | None
    until: str | None
    verified: bool = False


@dataclass(frozen=True)
class Accounts:
    accounts: list[AccountView]


def status(context: Context, request: StatusRequest) -> Accounts:
    known = _agents(context)
    agents = [_named(known, request.provider)] if request.provider else known.values()
    return Accounts([_view(context, agent) for agent in agents])


def verify(context: Context, request: VerifyRequest) -> Accounts:
    if not 0 < request.timeout <= 3600:
        raise UsageError("--timeout must be above 0 and at most 3600.", "Give a number of seconds.")
    agent = preflight.located(_named(_agents(context), request.provider), _root(context))
    found = hiring.login_of(agent)
    if refusal := hiring.billing_objection(agent, found):
        raise refusal
    if found.payer == "nobody":
        raise Refusal(
            f"{agent.name} is not logged in.", f"Run `cohorte auth login {agent.name}`.", code="AUTH_REQUIRED"
        )
    if request.live:
        _probe(context, agent, request.timeout)
    if (view := _view(context, agent, verified=request.live)).outage:
        advice = f"See whether it still is with `cohorte auth verify {agent.name} --live`."
        problem = f"A run found the account {one_line(view.account)} out ({view.outage})."
        raise Refusal(problem, advice, code=_CODES[Cause(view.outage)])
    return Accounts([view])


def login(context: Context, request: LoginRequest) -> Accounts:
    agent = _named(_agents(context), request.provider)
    if agent.driver is Driver.COMMAND:
        advice = "Log in as its own manual says, then run `cohorte fleet resume` if a run waits for it."
        raise Refusal(f"The agent `{one_line(agent.name)}` is a command, and has no login that cohorte knows.", advice)
    command = provider(agent.driver).login_command(agent)
    places = {name: value for name, value in agent.env.items() if not value.startswith(("env:", "op://"))}
    # Its prompts go to standard error, so that standard output holds our result alone.
    if code := subprocess.run(command, env={**os.environ, **places}, stdout=2, check=False).returncode:
        raise Refusal(f"The client's login ended with code {code}.", "Run the command again.", code="AUTH_REQUIRED")
    _database(context).write(lambda tx: accounts.try_again(tx, [agent.account_name]))
    return Accounts([_view(context, agent)])


def _probe(context: Context, agent: Agent, seconds: float) -> None:
    from .trial import try_an_agent

    context.emit(f"Asking {agent.name} for one word…")
    outcome = try_an_agent(agent, seconds)
    if (halt := outcome.standing.halt) and halt.cause.is_outage:
        until = f" It resets at {timestamp(halt.resets_at)[:19]}Z." if halt.resets_at else ""
        advice = f"Run `cohorte auth login {agent.name}`, or set a valid key." if halt.cause is Cause.LOGIN else ""
        problem = f"{halt.describe(f'The agent `{one_line(agent.name)}`')}.{until}"
        raise Refusal(problem, advice or "Try again later.", code=_CODES[halt.cause], retryable=not advice)
    if not outcome.succeeded:
        late = outcome.ending in (Ending.TIMED_OUT, Ending.STALLED)
        how = "The probe had no answer within --timeout" if late else outcome.describe("The probe")
        problem = f"{how}: {outcome.last_words or 'it printed nothing'}"
        raise Unavailable(problem, "Check the network and the agent's settings.", code="PROVIDER_UNAVAILABLE")
    _database(context).write(lambda tx: accounts.prove(tx, agent.account_name))


def _view(context: Context, agent: Agent, verified: bool = False) -> AccountView:
    outage = _database(context).read(accounts.outages).get(agent.account_name)
    outage = None if outage and outage.is_over(time.time()) else outage
    out = (outage and outage.cause, timestamp(outage.until) if outage and outage.until else None, verified)
    who = (agent.name, agent.driver, agent.account_name)
    try:
        found = hiring.login_of(preflight.located(agent, _root(context)))
    except Refusal as refusal:
        return AccountView(*who, "unknown", "no one", (), refusal.message, refusal.remediation, *out)
    refusal = hiring.billing_objection(agent, found)
    problem = (refusal.message, refusal.remediation) if refusal else (None, None)
    if found.payer == "nobody" and not refusal:
        problem = ("It is not logged in.", f"Run `cohorte auth login {agent.name}`, or set its API key.")
    return AccountView(*who, found.payer, found.detail, found.strays, *problem, *out)


def _project(context: Context) -> Project:
    """Accounts belong to no repository, so these commands work outside one too."""
    try:
        return context.project
    except Unavailable:
        return Project.outside(context.cwd, context.data_dir)


def _root(context: Context) -> str:
    return _project(context).root


def _database(context: Context) -> Database:
    return _project(context).open_database()


def _agents(context: Context) -> dict[str, Agent]:
    root = Path(_root(context))
    is_set_up = _project(context).common_dir and any((root / name).exists() for name in (SHARED, LOCAL))
    return (read_config(root) if is_set_up else Config.model_validate({})).roster()


def _named(known: dict[str, Agent], name: str) -> Agent:
    if name not in known:
        advice = f"{did_you_mean(name, known)}Name one of: {listing([*known], 20)}."
        raise NotFound(f"There is no provider or agent `{one_line(name)}`.", advice)
    return known[name]
