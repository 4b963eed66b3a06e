"""Before a run: whether the sandboxes and the secrets that it asks for can be had."""

import os
import shutil
from collections.abc import Iterable

from ..domain.agents import Agent, Driver
from ..domain.errors import Unavailable
from ..domain.plan import Settings
from ..domain.text import one_line
from ..ports.local import sandbox


def check_confinement(settings: Settings, agents: Iterable[Agent]) -> None:
    """Claude and Codex bring their own sandboxes, which their providers check."""
    named = {f"The agent `{one_line(agent.name)}`": agent for agent in agents}
    steps = {f"The check `{one_line(name)}`": step for name, step in settings.checks.items()}
    steps |= {f"The setup step `{one_line(name)}`": step for name, step in settings.workshop.setup.items()}
    confined = [who for who, agent in named.items() if agent.sandbox and agent.driver in (Driver.COMMAND, Driver.ACP)]
    confined += [who for who, step in steps.items() if step.sandbox]
    if confined and (problem := sandbox.probe()):
        raise Unavailable(f"{confined[0]} asks for a sandbox, but {problem}.", sandbox.REMEDY, code="SANDBOX_MISSING")
    for who, user in (named | steps).items():
        for name, value in user.env.items():
            takes = f"{who} takes `{one_line(name)}` from `{one_line(value)}`"
            if value.startswith("op://") and not shutil.which("op"):
                advice = "Install the 1Password CLI, or use an `env:NAME` reference."
                raise Unavailable(f"{takes}, and `op` is not on PATH.", advice, code="PROGRAM_MISSING")
            if value.startswith("env:") and who in named and value[4:] not in os.environ:
                advice = f"Set `{one_line(value[4:])}`, or take it out of the agent's `env`."
                raise Unavailable(f"{takes}, which is not set.", advice, code="SECRET_MISSING")


def describe_sandbox() -> tuple[bool, str]:
    """Whether `sandbox = true` works here, and a sentence that says so."""
    if problem := sandbox.probe():
        return False, f"No sandbox: {problem}. {sandbox.REMEDY}"
    return True, "bubblewrap can make a sandbox."
