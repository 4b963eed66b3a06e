"""What `fleet up --dry-run` shows."""

import shlex
from dataclasses import dataclass

from ..domain import forecast
from ..domain.agents import Agent, Driver
from ..domain.plan import Plan, PlanIndex
from ..domain.refs import short_ref
from ..ports.local.launching import driver_command

_MOST_OVERLAPS = 50


@dataclass(frozen=True)
class PreviewedTask:
    id: str
    title: str
    round: int  # if every task took the same time; a real run has no barrier between rounds
    touches: tuple[str, ...]
    verify: str | None


@dataclass(frozen=True)
class Preview:
    agents: int
    destinations: dict[str, str]
    worker: str
    reviewer: str | None
    setup: dict[str, str]
    checks: dict[str, str]
    order: list[PreviewedTask]
    overlaps: list[forecast.Overlap]
    critical_path: list[str]


def preview(plan: Plan) -> Preview:
    index, settings = PlanIndex(plan), plan.settings
    order = [
        PreviewedTask(str(key), task.title, number, task.scope, shlex.join(task.verify) or None)
        for number, started in enumerate(forecast.rounds(index), start=1)
        for key, task in ((key, index.tasks[key]) for key in started)
    ]
    return Preview(
        agents=settings.agents,
        destinations={feature.id: short_ref(feature.destination) for feature in plan.features if feature.destination},
        worker=_command_line(settings.worker),
        reviewer=settings.reviewer and _command_line(settings.reviewer),
        setup={name: shlex.join(step.argv) for name, step in settings.workshop.setup.items()},
        checks={name: shlex.join(check.argv) for name, check in settings.checks.items()},
        order=order,
        overlaps=forecast.overlaps(index, _MOST_OVERLAPS),
        critical_path=[str(key) for key in forecast.critical_path(index)],
    )


def _command_line(agent: Agent) -> str:
    return shlex.join(agent.command if agent.driver is Driver.COMMAND else driver_command(agent.driver, "JOB_FOLDER"))
