"""The settings of a run from V3's files: what the profile decides, and what is left to cohorte.toml."""

from dataclasses import replace
from pathlib import Path

from ...domain.agents import Account, Billing, Terms
from ...domain.errors import Refusal
from ...domain.plan import Settings, Step
from ...domain.text import did_you_mean, listing, one_line
from ...ports.formats.config import Document, config_from, overlay
from ...ports.formats.config_model import SHARED, Config
from ...ports.formats.v3.profile import Check, Profile
from ...ports.git.process import Git
from ...ports.local.editable import find_editable
from ...ports.local.secrets import masked
from ..settings import compile_settings, config_documents

INHERITED = ("PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "SYSTEMROOT", "WINDIR")
SETUP = "dependency_setup"
_MAY_FAIL = ("sh", "-c", '"$@" || true', "sh")


def step_of(check: Check, required: bool = False) -> Step:
    return Step(
        tuple(check.argv), check.cwd, check.timeout_seconds, required=required or check.required, inherits=INHERITED
    )


def settings_for_a_branch(
    git: Git, root: Path, profile: Profile, agent: str | None, base: str
) -> tuple[Settings, list[str]]:
    """For `loop` and `fleet`. The profile says who works and what is asked; the config only how agents are run."""
    config, policy = _config(root, {}), profile.policy
    decided: Document = {
        "worker": _known(config, agent) or profile.agent_defaults.provider,
        "reviewer": None,
        "agents": policy.max_parallel_global,
        "fix_cycles": policy.max_fix_cycles,
        "land": "base",
        "approve": [],
        "tampering": "review",
        "last_review": False,
    }
    kept = {name: getattr(config, name) for name in ("setup", "agents", "accounts", "budget", "executor")}
    kept["files"] = config.files.model_copy(update={"union": [], "rebuild": {}})
    config = Config.blank().model_copy(update=kept | {"fleet": config.fleet.model_copy(update=decided)})
    settings, warnings = compile_settings(git, root, config=config, base=base)
    settings = replace(settings, strays_fail=True)
    return _with_profile(settings, warnings, root, profile, is_its_choice=agent is None)


def settings_from_config(
    git: Git, root: Path, config: Config, agent: str | None, base: str
) -> tuple[Settings, list[str]]:
    """As `settings_for_a_branch`, with no profile: the config's agents, roles and reviewers do the work."""
    decided: Document = {"land": "base", "approve": [], "last_review": False}
    decided |= {"worker": agent} if _known(config, agent) else {}
    decided |= {"reviewer": None} if agent and config.fleet.reviewer != "none" else {}
    files = config.files.model_copy(update={"union": [], "rebuild": {}})
    own = config.model_copy(update={"fleet": config.fleet.model_copy(update=decided), "files": files})
    settings, warnings = compile_settings(git, root, config=own, base=base)
    settings = replace(settings, checks={}, strays_fail=True)
    return _all_by(settings, agent) if agent else settings, warnings


def config_of(root: Path) -> Config:
    return _config(root, {})


def has_checks(root: Path) -> bool:
    return any("checks" in each for each in config_documents(root).values())


def settings_for_up(
    git: Git, root: Path, profile: Profile, agent: str | None, agents: int | None, max_fail: int | None
) -> tuple[Settings, list[str]]:
    """For `fleet up`. The profile lies under the config."""
    policy = profile.policy
    config = _config(root, {"agents": policy.max_parallel_global, "fix_cycles": policy.max_fix_cycles})
    is_staffed = "worker" in config.fleet.model_fields_set or bool(config.roles.worker and config.roles.worker.agent)
    if _known(config, agent) or not is_staffed:
        staff: Document = {"worker": agent or profile.agent_defaults.provider}
        staff |= {"reviewer": None} if agent and config.fleet.reviewer != "none" else {}
        config = config.model_copy(update={"fleet": config.fleet.model_copy(update=staff)})
    settings, warnings = compile_settings(git, root, agents, max_fail, config=config)
    settings = replace(settings, lacks_a_gate=not has_checks(root))
    if agent:
        settings = _all_by(settings, agent)
    return _with_profile(settings, warnings, root, profile, is_its_choice=not agent and not is_staffed)


def _config(root: Path, fleet: Document) -> Config:
    """It may be missing, and needs no [checks]: the profile has them."""
    documents = config_documents(root)
    return config_from(documents | {SHARED: overlay({"checks": {}, "fleet": fleet}, documents.get(SHARED, {}))})


def _known(config: Config, agent: str | None) -> str | None:
    if agent is not None and agent not in (known := sorted(config.roster())):
        advice = f"{did_you_mean(agent, known)}The agents are {listing(known, 20)}. Add yours to {SHARED}"
        raise Refusal(f"--agent names the unknown agent `{one_line(agent, 100)}`.", f"{advice} as [agents.NAME].")
    return agent


def _all_by(settings: Settings, name: str) -> Settings:
    def handed_over(terms: Terms) -> Terms:
        """Tuning belongs to the agent that it was written for."""
        return replace(terms, agent=None, fallback=None, model=None, effort=None, tools=None)

    agent = settings.roster[name]
    return replace(
        settings,
        worker=agent,
        reviewer=settings.reviewer and agent,
        roles={role: handed_over(terms) for role, terms in settings.roles.items()},
        reviewers={key: replace(each, terms=handed_over(each.terms)) for key, each in settings.reviewers.items()},
    )


def _with_profile(
    settings: Settings, warnings: list[str], root: Path, profile: Profile, is_its_choice: bool
) -> tuple[Settings, list[str]]:
    worker, defaults, workshop = settings.worker, profile.agent_defaults, settings.workshop
    if worker.name == defaults.provider and defaults.model:
        worker = replace(worker, model=defaults.model)
    if is_its_choice:
        worker = replace(worker, billing=Billing.SUBSCRIPTION_ONLY)
    account = settings.accounts.get(worker.account_name, Account())
    slots = min(filter(None, (account.slots, profile.policy.max_parallel_per_account)))
    if check := profile.execution.dependency_setup:
        argv = tuple(check.argv) if check.required else (*_MAY_FAIL, *check.argv)
        workshop = replace(workshop, setup={**workshop.setup, SETUP: Step(argv, check.cwd, check.timeout_seconds)})
    editable = find_editable(root, map(step_of, profile.checks))
    settings = replace(
        settings,
        worker=worker,
        reviewer=worker if settings.reviewer and settings.reviewer.name == worker.name else settings.reviewer,
        roster={**settings.roster, worker.name: worker},
        conventions=tuple(dict.fromkeys((*settings.conventions, *map(masked, profile.conventions)))),
        accounts={**settings.accounts, worker.account_name: replace(account, slots=slots)},
        workshop=replace(workshop, import_paths=tuple(dict.fromkeys((*workshop.import_paths, *editable.import_paths)))),
    )
    return settings, list(dict.fromkeys([*warnings, *editable.warnings]))
