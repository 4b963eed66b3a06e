"""From a job to the request that its runner reads."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial

from ...domain.agents import Driver
from ...domain.jobs import Briefing, Job, Setup
from ...domain.plan import Step
from ..agents.policy import Places
from . import briefing, sandbox
from .folder import Command, JobFolder, Request
from .provisioning import Provisioner, command, due_setup
from .stash import Stash
from .worktree import Worktree

_ENV_FILE = re.compile(r"(?:^|/)\.env[^/]*$|\.env$")


class RequestWriter:
    def __init__(
        self, provisioner: Provisioner, places: Places, stash: Stash, withheld: Callable[[], list[str]]
    ) -> None:
        self._withheld = withheld
        self._provisioner, self._places, self._stash = provisioner, places, stash
        # Later jobs inherit the variables that an earlier one referred to, and may print them.
        self._referenced: set[str] = set()

    def remember(self, names: Iterable[str]) -> None:
        self._referenced.update(names)

    def lay_out(self, job: Job, folder: JobFolder, worktree: Worktree) -> Request:
        self._provisioner.copy_included(worktree.git, worktree.path, job.workshop)
        variables = {f"COHORTE_{name}": value for name, value in job.labels.items()}
        variables |= self._provisioner.variables(worktree, job.workshop)
        if isinstance(job.program, Briefing):
            step = briefing.lay_out(folder, job.program, job.access, self._places)
            agent, stall = job.program.agent, job.program.stall
            variables |= briefing.variables(folder, job.program)
            variables |= self._stash.denial if agent.driver in (Driver.COMMAND, Driver.ACP) else {}
        else:
            step, agent, stall = job.program, None, None
        steps = (step, *job.workshop.setup.values())
        self.remember([value[4:] for each in steps for value in each.env.values() if value.startswith("env:")])
        if any(each.sandbox for each in steps) or (agent and agent.sandbox):
            worktree.distrust()
        build = partial(self._command, folder, worktree, job.wall)
        return Request(
            command=build(step, ""),
            setup=[] if job.setup is Setup.SKIP else due_setup(worktree, job.workshop, build),
            needs_setup=job.setup is Setup.REQUIRED,
            worktree=str(worktree.path),
            admin=str(worktree.admin),
            variables=variables,
            marker=f"COHORTE_JOB_{os.urandom(8).hex()}",
            commit=job.commit,
            access=job.access,
            driver=agent and agent.driver,
            stall=stall,
            referenced=sorted(self._referenced),
            env_files=[f"{self._places.checkout}/{path}" for path in filter(_ENV_FILE.search, job.workshop.include)],
            stashes=self._stash.entries() if agent else [],
            withheld=self._withheld(),
        )

    def _command(self, folder: JobFolder, worktree: Worktree, wall: float, step: Step, label: str) -> Command:
        plain = command(step, worktree.path, wall, label)
        if not step.sandbox:
            return plain
        grants = sandbox.Grants(step.read, step.write, step.network)
        environment = os.environ | {
            name: os.environ.get(value[4:], "") if value.startswith("env:") else value
            for name, value in step.env.items()
        }
        try:
            plain["argv"] = sandbox.confine(
                step.argv, folder, str(worktree.path), self._places, grants, cwd=plain["cwd"], environment=environment
            )
            plain["confined"] = True
        except sandbox.SandboxMissing as error:
            plain["refusal"] = f"No sandbox: {error}. {sandbox.REMEDY}"
        return plain
