"""A run of any size, written straight into the store with no agent or supervisor, so it reads as interrupted."""

import contextlib
import json
import os
import time
from itertools import count
from typing import NamedTuple

from cohorte.domain import states
from cohorte.domain.agents import Agent, Driver
from cohorte.domain.plan import Feature, Plan, Settings, Task, TaskKey
from cohorte.domain.spending import Usage
from cohorte.domain.states import Role
from cohorte.ports.local.folder import JobFolder, write_json
from cohorte.ports.local.tagging import tagged
from cohorte.storage import attempts, projects, runs, spend

_EACH = 20


class LargeRun(NamedTuple):
    run: str
    work: str  # the running task with the long transcript
    attempt: int
    log: str  # append `tagged` entries, and a follower sees them


def large_run(site, tasks=1000, entries=10_000):
    """Features of 20 tasks. The first three fifths have landed."""
    features = [_feature(number) for number in range(max(1, tasks // _EACH))]
    plan = Plan(Settings(f"refs/heads/{site.branch}", Agent("coder", Driver.COMMAND, ("true",)), None), tuple(features))
    run, project, head = f"20260102-030405-{os.urandom(2).hex()}", site.project, site.git("rev-parse", "HEAD")
    clock = count(time.time() - tasks * 10, 4.0)

    def begin(tx, key):
        tx.now = next(clock)
        attempt = attempts.begin(tx, run, key.feature, Role.WORKER, key.task, "coder")
        runs.move_task(tx, run, key, states.START_TASK, attempt=1)
        spend.add(tx, attempt.id, usage := Usage(9000, 1200, estimated_cost=0.12, turns=5))
        attempts.announce(tx, attempt, "agent.usage", **vars(usage))
        return attempt

    def build(tx, feature):
        runs.move_feature(tx, run, feature.id, states.START_FEATURE)
        for wave in range(0, _EACH, 4):
            for attempt in [begin(tx, TaskKey(feature.id, task.id)) for task in feature.tasks[wave : wave + 4]]:
                tx.now = next(clock)
                attempts.move(tx, attempt.id, states.OFFER_ATTEMPT)
                attempts.move(tx, attempt.id, states.PASS_ATTEMPT)
                runs.move_task(tx, run, attempt.key, states.MERGE_TASK)
        runs.move_feature(tx, run, feature.id, states.QUEUE_FEATURE)
        tx.now = next(clock)
        runs.move_feature(tx, run, feature.id, states.GATE_FEATURE)
        gate = attempts.begin(tx, run, feature.id, Role.GATE)
        tx.now = next(clock)
        attempts.move(tx, gate.id, states.PASS_ATTEMPT)
        runs.set_landed(tx, run, feature.id, plan.settings.base, head)
        runs.move_feature(tx, run, feature.id, states.LAND_FEATURE)

    def write(tx):
        tx.now = next(clock)
        projects.register(tx, project.root)
        runs.create(tx, run, "fleet", plan)
        for feature in features[: (landed := len(features) * 3 // 5)]:
            build(tx, feature)
        runs.move_feature(tx, run, (current := features[landed]).id, states.START_FEATURE)
        return [begin(tx, TaskKey(current.id, task.id)) for task in current.tasks[:4]][0]  # noqa: RUF015

    with contextlib.closing(project.create_database()) as database:
        attempt = database.write(write)
    os.makedirs((folder := JobFolder(f"{project.jobs}/{attempt.job}")).path)
    write_json(folder.request, {"driver": "command", "variables": {}, "admin": ""})
    with open(folder.output, "wb") as log:
        log.writelines(map(_entry, range(entries)))
    return LargeRun(run, str(attempt.key), attempt.id, folder.output)


def _feature(number):
    name = f"service-{number:02}"
    tasks = []
    for at in range(_EACH):
        path = (f"{name}/part{at}.py",)
        requires = (f"part-{at - 4}",) * (at >= 4)
        tasks.append(
            Task(f"part-{at}", f"Move part {at} to the new client", requires=requires, scope=path, reservation=path)
        )
    requires = (f"service-{number - 5:02}",) * (number >= 5)
    return Feature(name, f"Migrate service {number}", tuple(tasks), requires=requires, destination="refs/heads/main")


def _entry(number):
    call = number // 3 + 1
    if number % 3 == 0:
        return tagged("text", f"Entry {number}: the next caller to move is in module {call}.")
    if number % 3 == 1:
        return tagged("tool", f"> Bash {json.dumps({'command': f'pytest -q tests/test_{call}.py'})}", call, "Bash")
    return tagged("result", f"< collected 12 items\n12 passed in 0.{call % 90 + 10}s", call, "ok")
