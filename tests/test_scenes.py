"""Orders of events that few seeds of the simulator reach, each played on purpose."""

import json
from dataclasses import replace

import trio

from cohorte.actors.lookout import Lookout
from cohorte.domain.agents import Agent, Driver, Terms
from cohorte.domain.plan import Feature, Plan, Settings, Task
from cohorte.ports.formats.templates import read_templates

from .simulation import simulate
from .simulation.agents import Cast
from .simulation.git import BASE
from .simulation.running import Simulation


def task(name, **more):
    return Task(name, name, scope=(f"{name}.py",), reservation=(f"{name}.py",), **more)


class Overtaken(Simulation):
    """A task fails and is split, and its parts merge, all while a sibling is at work."""

    def __init__(self, seed):
        tasks = task("slow", verify=("verify",)), task("large")
        agent, roles = Agent("agent", Driver.CLAUDE), {"manager": Terms()}
        settings = Settings(BASE, agent, None, agents=2, retries=0, roles=roles, prompts=read_templates())
        super().__init__(seed, Plan(settings, (Feature("f", "f", tasks, digest="0", destination=BASE),)), self)
        self.fate.calm()

    def play(self, job):
        _, outcome = Cast(self.graph, self.fate, self.now).play(job)
        if job.labels["ROLE"] == "manager":
            split = {"action": "split", "guidance": "Halve it", "parts": [{"title": "Half", "do": ""}] * 2}
            return 1, replace(outcome, report=json.dumps(split))
        name = job.labels.get("TASK")
        fails = name == "large" and not self.watch.kinds["plan.revised"]
        return (100 if name == "slow" else 1), replace(outcome, exit_code=int(fails))

    async def _live_through(self, _):
        await trio.sleep(3600)
        self.watch.require(False, "the run does not finish")


def test_a_task_catches_up_with_an_unexamined_one_that_was_added_after_it_began(monkeypatch):
    async def examine_nothing(*_):
        await trio.lowlevel.checkpoint()

    monkeypatch.setattr(Lookout, "_after_a_merge", examine_nothing)
    result = simulate(0, kind=Overtaken)
    assert result.violation is None
    assert (result.tally["task.merged"], result.tally["feature.landed"]) == (3, 1)
