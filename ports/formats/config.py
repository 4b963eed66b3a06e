"""`cohorte.toml`, with `cohorte.local.toml` laid over it."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from pydantic import BeforeValidator, Field, field_validator

from ...domain import limits
from ...domain.errors import Refusal, Unsupported
from ...domain.plan import Agent, Driver
from ...domain.scope import ANYTHING, normalise
from ...domain.text import did_you_mean, one_line
from .documents import Command, Paths, Table, bad_file, read_toml, validate

SHARED, LOCAL = "cohorte.toml", "cohorte.local.toml"
VERSION = 1

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = re.compile(r"\s*(\d{1,9}(?:\.\d{1,9})?)\s*(ms|s|m|h|d)")
_CHECKS_EXAMPLE = 'a [checks] table, such as `test = ["python", "-m", "pytest"]`. An empty one means no gate.'


def seconds_in(value: object) -> float:
    text = value.lower().strip() if isinstance(value, str) else ""
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in _AMOUNT.findall(text))
    if _AMOUNT.sub("", text) or not seconds:
        raise ValueError('must be a duration above zero, such as "90s", "10m" or "1h30m"')
    return float(seconds)


_Duration = Annotated[float, BeforeValidator(seconds_in)]


class _Fleet(Table):
    agents: int = Field(4, ge=1, le=limits.AGENTS)
    worker: str = "claude"
    reviewer: str | None = None
    land: Literal["base", "branch", "pr"] = "base"
    base: str | None = None
    history: Literal["merge", "linear", "squash"] = "merge"
    scope: Literal["ask", "strict"] = "ask"
    retries: int = Field(2, ge=0, le=limits.REPEATS)
    fix_cycles: int = Field(2, ge=0, le=limits.REPEATS)
    stall: _Duration = 600
    wall: _Duration = 7200
    approve: list[Literal["land", "retry", "scope", "coverage"]] = Field(default_factory=list[Any])
    expire: _Duration | None = None
    tampering: Literal["approve", "review"] = "approve"
    sign: bool | None = None


class _Step(Table):
    argv: Command
    cwd: str = "."
    timeout: _Duration | None = None
    env: dict[str, str] = Field(default_factory=dict[str, str])
    paths: Paths = Field(default_factory=list[str])

    @field_validator("cwd")
    @classmethod
    def _inside(cls, cwd: str) -> str:
        folder = normalise(cwd).rstrip("/")
        return "." if folder == ANYTHING else folder

    @field_validator("env")
    @classmethod
    def _settable(cls, env: dict[str, str]) -> dict[str, str]:
        if any(not re.fullmatch(r"[^=\0]+", name) or "\0" in value for name, value in env.items()):
            raise ValueError("holds a name or a value that no environment can")
        return env


class _Check(_Step):
    required: bool = True
    flaky: int = Field(0, ge=0, le=limits.REPEATS)
    sandbox: bool = False


def _as_table(value: object) -> object:
    """A bare command is short for a table with only `argv`."""
    return cast(object, value) if isinstance(value, dict) else {"argv": value}


class _Files(Table):
    union: Paths = Field(default_factory=list[str])
    rebuild: dict[str, Command] = Field(default_factory=dict[str, list[str]])
    protect: Paths = Field(default_factory=list[str])

    @field_validator("rebuild")
    @classmethod
    def _inside(cls, rebuild: dict[str, list[str]]) -> dict[str, list[str]]:
        try:
            return {normalise(path): command for path, command in rebuild.items()}
        except ValueError as error:
            raise ValueError(f"has a path that {error}") from None


class _Agent(Table):
    command: Command | None = None
    sandbox: bool = False


class Config(Table):
    version: int = Field(VERSION, ge=1)
    fleet: _Fleet = Field(default_factory=lambda: _Fleet.model_validate({}))
    checks: dict[str, Annotated[_Check, BeforeValidator(_as_table)]] | None = None
    setup: dict[str, Annotated[_Step, BeforeValidator(_as_table)]] = Field(default_factory=dict[str, _Step])
    files: _Files = Field(default_factory=lambda: _Files.model_validate({}))
    agents: dict[str, _Agent] = Field(default_factory=dict[str, _Agent])

    def agent(self, name: str, key: str) -> Agent:
        if name in self.agents:
            return Agent(name, Driver.COMMAND, tuple(self.agents[name].command or ()))
        if name == "claude":
            return Agent(name, Driver.CLAUDE)
        if name == "codex":
            advice = 'Use "claude", or run it as a command agent: [agents.codex] with a `command`.'
            raise Unsupported(f'{SHARED}: `{key} = "codex"` is not supported yet.', advice)
        advice = f'{did_you_mean(name, ["claude", *self.agents])}Use "claude", or a name under [agents].'
        raise bad_file(SHARED, f"`{key}` in [fleet] names the unknown agent `{one_line(name)}`", advice)


def read_config(root: Path) -> Config:
    present = [name for name in (SHARED, LOCAL) if (root / name).exists()]
    if not present:
        raise Refusal(f"{root} has no {SHARED}.", f"Create it with {_CHECKS_EXAMPLE}")
    merged: dict[str, Any] = {}
    for name in present:
        document = read_toml(root / name, name)
        validate(Config, document, name)
        merged = _overlay(merged, document)
    label = " with ".join(present)
    config = validate(Config, merged, label)
    if config.checks is None:
        raise bad_file(label, "there is no [checks] table, so work would land unchecked", f"Add {_CHECKS_EXAMPLE}")
    for name, agent in config.agents.items():
        if not agent.command:
            raise bad_file(label, f"`command` is missing in [agents.{one_line(name)}]", 'Add `command = ["…"]`.')
    _refuse_unsupported(config, label)
    return config


def _overlay(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        both_tables = isinstance(value, dict) and isinstance(below.get(key), dict)
        merged[key] = _overlay(below[key], cast(dict[str, Any], value)) if both_tables else value
    return merged


def _refuse_unsupported(config: Config, label: str) -> None:
    fleet = config.fleet
    for asked, what, instead in (
        (fleet.land == "pr", '`land = "pr"`', 'Use "base", or "branch" and open the pull request yourself.'),
        (
            any(each.sandbox for each in (*config.agents.values(), *(config.checks or {}).values())),
            "`sandbox = true`",
            "Remove it, or put a sandbox of your own in the command.",
        ),
    ):
        if asked:
            raise Unsupported(f"{label}: {what} is not supported yet.", instead)
