"""One run, as one transaction sees it."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar, cast

from ...domain.indexing import PlanIndex
from ...domain.spending import Spend
from ...domain.text import listing, printable
from ...storage import approvals, glances, rows, runs, spend
from ...storage.approvals import Approval
from ...storage.database import Tx
from ...supervisor.project import Project
from ..approving import by_now
from ..context import Context
from ..status import open_run, run_view
from ..v3.locating import locate_run
from ..whereabouts import RemoteJob, remote_jobs
from .shapes.common import ProjectHead, ReviewFinding, RunHead, RunStanding

T = TypeVar("T")

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))")


class Scene:
    def __init__(self, tx: Tx, project: Project, head: ProjectHead, run: rows.RunRow) -> None:
        self.tx, self.project, self.head, self.run = tx, project, head, run
        self.state: RunStanding = cast(RunStanding, run_view(run, head.supervised).state)
        self.is_fleet = run.workflow == rows.FLEET_WORKFLOW

    @cached_property
    def plan(self) -> PlanIndex:
        return runs.current_plan(self.tx, self.run.id)

    @cached_property
    def features(self) -> dict[str, rows.FeatureRow]:
        return {row.id: row for row in rows.features(self.tx, self.run.id)}

    @cached_property
    def requests(self) -> list[Approval]:
        return [each for each in approvals.pending(self.tx, self.run.id) if by_now(each) == each]

    @cached_property
    def remote_jobs(self) -> list[RemoteJob]:
        return remote_jobs(self.tx, self.project.jobs, self.run.id)

    def is_latest_of(self, feature: str) -> bool:
        """Whether no later run has taken the feature up."""
        found = rows.last_outing(self.tx, feature)
        return bool(found and found[0] == self.run.id)

    def findings(self, feature: str) -> list[ReviewFinding]:
        return [finding_of(each) for each in rows.findings(self.tx, self.run.id, feature)]

    def spent(self, feature: str | None = None) -> Spend:
        return spend.total(self.tx, self.run.id, feature, on_workers=runs.is_on_workers(self.tx, self.run.id))

    def run_head(self, spent: Spend | None = None) -> RunHead:
        tx, run, features = self.tx, self.run, self.features.values()
        return RunHead(
            *(run.id, self.project.id, run.workflow, listing([each.title for each in features], 3), self.state),
            *(run.stopping, run.reason, run.started_at, run.ended_at, spent or self.spent()),
            features=dict(Counter(each.state.value for each in features)),
            tasks=glances.task_states(tx, run.id),
            agents=glances.agents_at_work(tx, run.id),
        )


def look(context: Context, run_id: str | None, read: Callable[[Scene], T]) -> T:
    if run_id:
        project, database, run = locate_run(context, run_id, Project.look)
    else:
        project, (database, run) = context.project, open_run(context.project, None, context.project.look())
    with contextlib.closing(database):
        head = project_head(project)  # first: a supervisor that finishes in between must not look like a crash
        return database.read(lambda tx: read(Scene(tx, project, head, rows.run(tx, run.id))))


def project_head(project: Project) -> ProjectHead:
    pid = project.supervisor_pid() if project.common_dir else None
    name = printable(os.path.basename(project.root))
    return ProjectHead(project.id, name, project.root, bool(project.common_dir), pid is not None, pid)


def finding_of(row: rows.FindingRow) -> ReviewFinding:
    return ReviewFinding(row.severity, row.path and printable(row.path), row.line, plain(row.message), row.status)


def plain(output: str) -> str:
    """Without colours and links, and with whatever else a terminal would obey spelled out."""
    return printable(_ESCAPES.sub("", output).replace("\r\n", "\n"))
