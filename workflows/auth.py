"""`auth status` and `auth verify`. The clients keep their own logins; cohorte stores no token."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from ..domain.agents import Agent, Driver
from ..domain.errors import Refusal, Unavailable, UsageError
from ..domain.jobs import Ending
from ..domain.standing import Cause
from ..domain.text import did_you_mean, listing, one_line
from ..ports.agents.providers import Login, provider
from ..ports.formats.config import read_ungated
from ..ports.formats.config_model import LOCAL, SHARED, Config
from ..storage import accounts
from ..storage.database import Database
from . import hiring, preflight
from .context import Context, option
from .status import timestamp

_PROVIDER = '"claude", "codex", or a name under [agents]'
_STATES = {"nobody": "disconnected", "unknown": "unknown"}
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
    full: bool = option(False, "with --live: also try that it can edit, and cannot when it may only read")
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
    verified: bool
    # V3's Account:
    account_id: str
    label: str
    connection_state: str  # connected, disconnected, unavailable or unknown
    effective_auth_mode: str
    billing_evidence: str
    runtime_version: str | None
    certified: bool  # `verify --live --full` has just passed


@dataclass(frozen=True)
class Accounts:
    accounts: list[AccountView]


def status(context: Context, request: StatusRequest) -> Accounts:
    known = _agents(context)
    agents = [_named(known, request.provider)] if request.provider else known.values()
    return Accounts([view_of(context, agent) for agent in agents])


def verify(context: Context, request: VerifyRequest) -> Accounts:
    if not 0 < request.timeout <= 3600:
        raise UsageError("--timeout must be above 0 and at most 3600.", "Give seconds, or a duration such as 5m.")
    if request.full and not request.live:
        raise Refusal("--full sends prompts, which are billed.", "Add --live to allow that.")
    agent = preflight.located(agent_named(context, request.provider), _root(context))
    found = hiring.login_of(agent)
    if refusal := hiring.billing_objection(agent, found):
        raise refusal
    if found.payer == "nobody":
        raise Refusal(
            f"{agent.name} is not logged in.", f"Run `cohorte auth login {agent.name}`.", code="AUTH_REQUIRED"
        )
    if request.live:
        _probe(context, agent, request.timeout)
    if request.full:
        _certify(context, agent, request.timeout)
    _database(context).read(lambda tx: hiring.refuse_disconnected(accounts.disconnected(tx), [agent]))
    if (view := view_of(context, agent, request.live, request.full)).outage:
        advice = f"See whether it still is with `cohorte auth verify {agent.name} --live`."
        problem = f"A run found the account {one_line(view.account)} out ({view.outage})."
        raise Refusal(problem, advice, code=_CODES[Cause(view.outage)])
    return Accounts([view])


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
    account = agent.account_name
    _database(context).write(lambda tx: (accounts.prove(tx, account), accounts.set_connected(tx, account, True)))


def _certify(context: Context, agent: Agent, seconds: float) -> None:
    from .trial import try_an_edit

    context.emit(f"Asking {agent.name} for a file, first with no leave to write…")
    if flaw := try_an_edit(agent, seconds):
        advice = "Check its `tools` and `permissions`, then try again."
        raise Refusal(f"The agent `{one_line(agent.name)}` {flaw}.", advice, code="CAPABILITY_MISSING")


def view_of(context: Context, agent: Agent, verified: bool = False, certified: bool = False) -> AccountView:
    account = agent.account_name
    outage, parted = _database(context).read(lambda tx: (accounts.outages(tx).get(account), accounts.disconnected(tx)))
    outage = None if outage and outage.is_over(time.time()) else outage
    try:
        found = hiring.login_of(preflight.located(agent, _root(context)))
        refusal, state = hiring.billing_objection(agent, found), _STATES.get(found.payer, "connected")
    except Refusal as lack:
        found, refusal, state = Login("unknown", "no one"), lack, "unavailable"
    problem = (refusal.message, refusal.remediation) if refusal else (None, None)
    if found.payer == "nobody" and not refusal:
        problem = ("It is not logged in.", f"Run `cohorte auth login {agent.name}`, or set its API key.")
    if account in parted:
        state, problem = "disconnected", ("It is disconnected.", hiring.reconnecting(agent))
    return AccountView(
        *(agent.name, agent.driver, account, found.payer, found.detail, found.strays),
        problem=problem[0],
        remedy=problem[1],
        outage=outage and outage.cause,
        until=timestamp(outage.until) if outage and outage.until else None,
        verified=verified,
        account_id=f"native:{agent.driver}:{'default' if account == agent.driver else account}",
        label=agent.name,
        connection_state=state,
        effective_auth_mode=found.payer,
        billing_evidence=found.detail,
        runtime_version=_version(agent),
        certified=certified,
    )


def _version(agent: Agent) -> str | None:
    """As the client itself gives it."""
    if agent.driver not in (Driver.CLAUDE, Driver.CODEX):
        return None
    quiet = {"PATH": os.defpath, "DISABLE_AUTOUPDATER": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    try:
        with tempfile.TemporaryDirectory() as home:
            argv, env = [provider(agent.driver).login_command(agent)[0], "--version"], quiet | {"HOME": home}
            said = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=20).stdout
    except (OSError, Refusal, subprocess.TimeoutExpired):
        return None
    return next((word for word in said.decode(errors="replace").split() if word[0].isdigit()), None)


def _root(context: Context) -> str:
    return context.home.root


def _database(context: Context) -> Database:
    return context.home.open_database()


def _agents(context: Context) -> dict[str, Agent]:
    root = Path(_root(context))
    is_set_up = context.home.common_dir and any((root / name).exists() for name in (SHARED, LOCAL))
    return (read_ungated(root) if is_set_up else Config.blank()).roster()


def agent_named(context: Context, name: str) -> Agent:
    return _named(_agents(context), name)


def _named(known: dict[str, Agent], name: str) -> Agent:
    if name not in known:
        advice = f"{did_you_mean(name, known)}Name one of: {listing([*known], 20)}."
        raise UsageError(f"There is no provider or agent `{one_line(name)}`.", advice)
    return known[name]
