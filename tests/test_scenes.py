"""Orders of events that few seeds of the simulator reach, each played on purpose."""

import json
from dataclasses import replace
from functools import partial

import trio

from cohorte.actors.lookout import Lookout
from cohorte.domain.agents import Agent, Driver, Terms
from cohorte.domain.commands import Pause, Resume, Revise
from cohorte.domain.plan import Feature, Plan, Settings, Task
from cohorte.ports.formats.templates import read_templates
from cohorte.storage import inbox

from .simulation import simulate
from .simulation.agents import Cast
from .simulation.git import BASE
from .simulation.running import Simulation
from .simulation.watching import RUN


def task(name, **more):
    return Task(name, name, scope=(f"{name}.py",), reservation=(f"{name}.py",), **more)


def feature(*tasks, digest="0"):
    return Feature("f", "f", tasks, digest=digest, destination=BASE)


class Scene(Simulation):
    """The task `slow` takes 100 seconds, and a command comes every 40. A task is retried once, or else split."""

    def __init__(self, first, fails, commands=(), splits=False):
        agent, roles = Agent("agent", Driver.CLAUDE), {"manager": Terms()} if splits else {}
        settings = Settings(BASE, agent, None, agents=2, retries=int(not splits), roles=roles, prompts=read_templates())
        super().__init__(0, Plan(settings, (first,)), self)
        self._fails, self._commands = fails, commands
        self.fate.calm()

    def play(self, job):
        _, outcome = Cast(self.graph, self.fate, self.now).play(job)
        if job.labels["ROLE"] == "manager":
            split = {"action": "split", "guidance": "Halve it", "parts": [{"title": "Half", "do": ""}] * 2}
            return 1, replace(outcome, report=json.dumps(split))
        name = job.labels.get("TASK")
        fails = self._fails(name, self.watch.kinds["plan.revised"])
        return (100 if name == "slow" else 1), replace(outcome, exit_code=int(fails))

    async def _live_through(self, _):
        for number, command in enumerate(self._commands):
            await trio.sleep(40)
            self.store.write_now(partial(inbox.post, key=str(number), run=RUN, command=command))
            await self.wake()
        await trio.sleep(3600)
        self.watch.require(False, "the run does not finish")

    def tally(self):
        result = simulate(0, kind=lambda _: self)
        assert result.violation is None
        return result.tally


def test_a_task_catches_up_with_an_unexamined_one_that_was_added_after_it_began(monkeypatch):
    async def examine_nothing(*_):
        await trio.lowlevel.checkpoint()

    monkeypatch.setattr(Lookout, "_after_a_merge", examine_nothing)
    first = feature(task("slow", verify=("verify",)), task("large"))
    tally = Scene(first, lambda name, revisions: name == "large" and not revisions, splits=True).tally()
    assert (tally["task.merged"], tally["feature.landed"]) == (3, 1)


def test_a_task_that_fails_after_what_it_requires_was_edited_and_blocked_is_blocked_too():
    slow = task("slow", requires=("ground",))
    first, edited = feature(task("ground"), slow), feature(task("ground", do="More"), slow, digest="1")
    commands = Revise((edited,), update=True), Pause(), Resume()
    tally = Scene(first, lambda name, revisions: name == "slow" or revisions, commands).tally()
    assert (tally["task.blocked"], tally["feature.blocked"], tally["run.finished"]) == (2, 1, 1)


def test_the_parts_of_a_task_that_is_split_behind_a_blocked_one_are_blocked_too():
    class Impossible(Scene):
        def play(self, job):
            seconds, outcome = super().play(job)
            if job.labels.get("TASK") == "ground" and self.watch.kinds["plan.revised"]:
                return seconds, replace(outcome, report=json.dumps({"status": "cannot", "note": "No way."}))
            return seconds, outcome

    slow = task("slow", requires=("ground",))
    first, edited = feature(task("ground"), slow), feature(task("ground", do="More"), slow, digest="1")
    commands = Revise((edited,), update=True), Pause(), Resume()
    tally = Impossible(first, lambda name, _: name == "slow", commands, splits=True).tally()
    assert (tally["manager.decided"], tally["task.blocked"], tally["run.finished"]) == (1, 3, 1)
