"""Running the checks on the base alone, in a fresh worktree, as the gate would."""

import math
import shutil
import tempfile
from collections.abc import Sequence

import trio

from ..domain.jobs import Access, Job, JobId, Outcome, Progress
from ..domain.plan import Settings
from ..ports.git import objects
from ..ports.git.process import Git
from ..storage import projects
from ..supervisor.project import Project
from ..supervisor.service import local_executor


def try_the_base(project: Project, git: Git, settings: Settings) -> dict[str, Outcome]:
    """The results are remembered, for the warning before a run."""
    database, commit = project.create_database(), objects.resolve(git, settings.base)
    assert commit
    folder = tempfile.mkdtemp(prefix="trial-", dir=project.folder)
    executor, pool = local_executor(project, objects.with_identity(git), folder)
    outcomes: dict[str, Outcome] = {}

    async def ignore(_: Sequence[Progress], __: int) -> None:
        pass

    async def run_checks() -> None:
        await executor.recover([])
        for step, (name, check) in enumerate(settings.checks.items()):
            labels = {"ROLE": "gate", "CHECK": name}
            job = Job(JobId("trial", 1, step), commit, Access.CHECK, check, settings.wall, labels, settings.workshop)
            await executor.start(job)
            try:
                outcomes[name] = await executor.attach(job.id, 0, ignore)
            finally:
                if name not in outcomes:  # Ctrl-C, which a detached runner never sees
                    with trio.CancelScope(shield=True):
                        await executor.stop(job.id)
                        await executor.attach(job.id, 0, ignore)

    try:
        trio.run(run_checks)
    finally:
        executor.close()
        pool.remove_unused(math.inf, dry_run=False)
        shutil.rmtree(folder, ignore_errors=True)
    tree = objects.tree_of(git, commit)
    required = {name: outcome for name, outcome in outcomes.items() if settings.checks[name].required}
    database.write(
        lambda tx: [
            projects.record_base_check(tx, tree, settings.checks[name], each.succeeded)
            for name, each in required.items()
        ]
    )
    return outcomes
