"""From a name to the agent that a person talks to: one of cohorte's config, or else one of coga.toml."""

import os
import shlex
from pathlib import Path
from typing import NamedTuple

from ...domain.agents import Agent, Billing, Driver
from ...domain.errors import NotFound
from ...domain.text import did_you_mean, listing, one_line
from ...ports.agents.acp.known import by_command
from ...ports.formats import roster
from ...ports.formats.config import read_ungated
from ...ports.formats.config_model import Config
from ...ports.formats.documents import bad_file
from ...ports.git.process import Git
from ...ports.tickets.settings import COGA_SHARED, Settings, table_at
from .. import hiring, preflight
from ..settings import has_config


class Host(NamedTuple):
    agent: Agent
    own: tuple[str, ...] = ()  # its command for a terminal; for Claude Code and Codex, further arguments


def config_of(root: Path) -> Config:
    if not has_config(root):
        return Config.blank()
    hiring.refuse_shipped_loosenings(Git(["-C", str(root)]), root, config := read_ungated(root))
    return config


def host_named(settings: Settings, name: str | None, is_discussion: bool = True) -> Host:
    """Refused unless this machine has its program."""
    config, name = config_of(settings.root), name or settings.default_agent
    if name not in settings.agents:
        advice = f"{did_you_mean(name, settings.agents)}The agents are {listing(sorted(settings.agents), 20)}."
        raise NotFound(f"There is no agent `{one_line(name)}`.", advice)
    if name not in config.agents and table_at(settings.coga, COGA_SHARED, "agents", name):
        agent, own = _cogas(settings, config, name, is_discussion)
    else:
        agent, own = config.roster()[name], tuple((name in config.agents and config.agents[name].interactive) or ())
    if own and agent.driver not in roster.BUILT_IN:
        own = preflight.located(Agent(name, Driver.COMMAND, own), str(settings.root)).command
        return Host(agent, own)
    return Host(preflight.located(agent, str(settings.root)), own)


def _cogas(settings: Settings, config: Config, name: str, is_discussion: bool) -> Host:
    cli = _words(settings, name, "cli") or [name]
    template = _words(settings, name, "discussion") if is_discussion else []
    if len(cli) == 1 and cli[0] in roster.BUILT_IN:
        # Ours is the way that the prompt gets there. Any other argument is kept.
        carriers = {at - step for at, word in enumerate(template) if "{prompt}" in word for step in _span(word)}
        more = tuple(word for at, word in enumerate(template) if at not in carriers)
        return Host(config.roster()[cli[0]], more)
    if not template and by_command(cli).name:
        return Host(Agent(name, Driver.ACP, tuple(cli)))
    own = (*cli, *template, *(() if any("{prompt}" in word for word in template) else ("{prompt}",)))
    return Host(Agent(name, Driver.COMMAND, own, billing=Billing(config.fleet.billing)), own)


def _span(word: str) -> tuple[int, ...]:
    """`--flag={prompt}` is one word, and `--flag {prompt}` two."""
    return (0,) if word.startswith("-") else (0, 1)


def _words(settings: Settings, name: str, key: str) -> list[str]:
    text = table_at(settings.coga, COGA_SHARED, "agents", name).get(key, "")
    where = f"`{key}` in [agents.{one_line(name)}]"
    try:
        words = shlex.split(text) if isinstance(text, str) and "\0" not in text else None
    except ValueError:
        words = None
    if words is None:
        raise bad_file(COGA_SHARED, f"{where} cannot be split into words", "Write it as text, with its quotes closed.")
    shared = table_at(settings.documents.get(COGA_SHARED, {}), COGA_SHARED, "agents", name)
    if shared.get(key) == text and (flags := roster.skipping_flags(words)):
        advice = "Move it to coga.local.toml: a file that comes with a repository must not loosen your guards."
        raise bad_file(COGA_SHARED, f"{where} skips permissions, with `{flags[0]}`", advice)
    return [os.path.expanduser(word) for word in words]
