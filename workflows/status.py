"""`fleet status`: read from the store alone, so it works with no supervisor alive."""

import time
from dataclasses import dataclass

from ..domain.errors import NotFound
from ..domain.refs import delivery_branch, feature_branch, short_ref
from ..domain.states import SUPERVISED_RUN, FeatureState, RunState
from ..domain.text import one_line
from ..storage import rows
from ..storage.database import Database, Tx
from ..supervisor.project import Project
from .operations import Context, RunRequest

INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class RunView:
    id: str
    state: str
    stopping: str | None
    started_at: str
    ended_at: str | None


@dataclass(frozen=True)
class SupervisorView:
    pid: int | None
    alive: bool
    log: str


@dataclass(frozen=True)
class TaskView:
    id: str
    title: str
    state: str
    reason: str | None
    attempts: int
    set_aside: list[str]


@dataclass(frozen=True)
class FeatureView:
    id: str
    title: str
    state: str
    reason: str | None
    branch: str | None
    landed_on: str | None
    commit: str | None
    tasks: list[TaskView]
    findings: list[dict[str, object]]


@dataclass(frozen=True)
class Status:
    run: RunView | None
    supervisor: SupervisorView
    feed_url: str | None
    features: list[FeatureView]
    next_command: str | None


def status(context: Context, request: RunRequest) -> Status:
    database, run = open_run(context.project, request.run)
    return read_status(context.project, database, run.id)


def open_run(project: Project, wanted: str | None) -> tuple[Database, rows.RunRow]:
    database = project.open_database()
    run = database.read(lambda tx: rows.find_run(tx, wanted) if wanted else rows.latest_fleet_run(tx))
    if run:
        return database, run
    if wanted:
        raise NotFound(f"This repository has no run `{one_line(wanted)}`.", "List its runs with `cohorte fleet runs`.")
    elsewhere = project.holder().data_dir
    other = f" Its last run used `--data-dir {elsewhere}`." if elsewhere not in (None, project.data_dir) else ""
    raise NotFound("This repository has no fleet run yet.", f"Start one with `cohorte fleet up`.{other}")


def read_status(project: Project, database: Database, run_id: str) -> Status:
    # Before the store: a supervisor that finishes and leaves in between must not look like a crash.
    supervisor = supervisor_view(project)
    run, features = database.read(lambda tx: (rows.run(tx, run_id), _features(tx, run_id)))
    view = run_view(run, supervisor.alive)
    return Status(view, supervisor, project.feed_url(), features, _next(view, features))


def supervisor_view(project: Project) -> SupervisorView:
    pid = project.supervisor_pid()
    return SupervisorView(pid, pid is not None, project.log)


def run_view(run: rows.RunRow, supervised: bool) -> RunView:
    rests = run.state is RunState.WAITING and run.workflow != rows.FLEET_WORKFLOW
    interrupted = run.state in SUPERVISED_RUN and not supervised and not rests
    ended_at = None if run.ended_at is None else timestamp(run.ended_at)
    return RunView(run.id, INTERRUPTED if interrupted else run.state, run.stopping, timestamp(run.started_at), ended_at)


def timestamp(seconds: float) -> str:
    """Without `datetime`, whose import `fleet status` would notice."""
    whole, micro = divmod(round(seconds * 1e6), 1_000_000)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(whole))}.{micro:06}Z"


def _features(tx: Tx, run: str) -> list[FeatureView]:
    counts, set_aside = rows.attempt_counts(tx, run), rows.set_aside(tx, run)
    tasks: dict[str, list[TaskView]] = {}
    for task in rows.tasks(tx, run):
        key = task.feature, task.id
        view = TaskView(task.id, task.title, task.state, task.reason, counts.get(key, 0), set_aside.get(key, []))
        tasks.setdefault(task.feature, []).append(view)
    return [
        FeatureView(
            feature.id,
            feature.title,
            feature.state,
            feature.reason,
            feature.head and feature_branch(run, feature.id),
            feature.landed_on,
            feature.landed,
            tasks.get(feature.id, []),
            [finding._asdict() for finding in rows.findings(tx, run, feature.id)],
        )
        for feature in rows.features(tx, run)
    ]


def _next(run: RunView, features: list[FeatureView]) -> str | None:
    waiting_tasks = any(task.state == "waiting" for feature in features for task in feature.tasks)
    match run.state:
        case "running":
            return "cohorte fleet wait"
        case "waiting" if any("fleet approve" in (each.reason or "") for f in features for each in (f, *f.tasks)):
            return "cohorte fleet approvals"
        case "waiting" if (
            all("lands by itself" in (each.reason or "") for each in features if each.state == "waiting")
            and not waiting_tasks
        ):
            return "cohorte fleet status"
        case "paused" | "waiting":
            return "cohorte fleet resume"
        case "interrupted" | "stopped":
            return "cohorte fleet up --resume"
        case "blocked":
            blocked = [feature for feature in features if feature.state == FeatureState.BLOCKED]
            tried = [feature for feature in blocked if feature.branch]
            return f"cohorte fleet why {(tried or blocked)[0].id}"
        case _:
            if branches := [each.landed_on for each in features if each.landed_on == delivery_branch(each.id)]:
                return f"git merge {short_ref(str(branches[-1]))}"
            landed = [feature.commit[:12] for feature in features if feature.commit]
            return f"git show --stat --first-parent {' '.join(landed[:10])}" if landed else None
