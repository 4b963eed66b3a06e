"""`fleet status`: read from the store alone, so it works with no supervisor alive."""

import os
import time

from ..domain.errors import NotFound
from ..domain.records import record
from ..domain.refs import delivery_branch, feature_branch, short_ref
from ..domain.states import SUPERVISED_RUN, FeatureState, Hold, RunState
from ..domain.text import one_line
from ..storage import rows, waits
from ..storage.database import Database, Tx
from ..supervisor.project import Project
from .context import Context, RunRequest
from .whereabouts import RemoteJob, held_up, remote_jobs

INTERRUPTED = "interrupted"
_MENDED_IN_GIT = (None, Hold.CHECKOUT, Hold.BASE)


@record
class RunView:
    id: str
    state: str
    stopping: str | None
    started_at: str
    ended_at: str | None
    reason: str | None  # why it stopped by itself
    spend: dict[str, float | None] | None

    lands = True


class ReadingView(RunView):
    """The same keys, for a run whose agents only read."""

    lands = False


@record
class SupervisorView:
    pid: int | None
    alive: bool
    log: str
    build: str | None
    watcher: int | None  # the pid of the process that restarts it
    restarts: int
    gave_up: bool


@record
class TaskView:
    id: str
    title: str
    state: str
    reason: str | None
    attempts: int
    set_aside: list[str]
    covered_by: str | None = None  # the task whose attempts do this one too
    drift: tuple[str, ...] = ()


@record
class DeliveryView:
    remote: str | None
    branch: str
    into: str
    pushed: str | None
    number: int | None
    url: str | None
    state: str | None  # of the pull request
    ci: str
    red_jobs: list[str]
    trouble: str | None
    commands: list[str]  # with which a person does what cohorte could not


@record
class FindingView:
    severity: str
    path: str | None
    line: int | None
    message: str
    status: str


@record
class FeatureView:
    id: str
    title: str
    state: str
    reason: str | None
    branch: str | None
    landed_on: str | None
    commit: str | None
    tasks: list[TaskView]
    findings: list[FindingView]
    spend: dict[str, float | None]
    held_by: str | None
    delivery: DeliveryView | None = None
    waits_for: tuple[str, ...] = ()  # the features that must land before it starts


@record
class Status:
    run: RunView | None
    supervisor: SupervisorView
    feed_url: str | None
    features: list[FeatureView]
    next_command: str | None
    waits: list[str]  # what keeps ready work from starting
    notifications: tuple[str, ...] = ()  # what is wrong with each channel that fails
    board_trouble: str | None = None  # why the Obsidian board is behind
    remote_jobs: tuple[RemoteJob, ...] = ()


def status(context: Context, request: RunRequest) -> Status:
    database, run = open_run(context.project, request.run, context.project.look())
    return read_status(context.project, database, run.id)


def open_run(project: Project, wanted: str | None, database: Database | None = None) -> tuple[Database, rows.RunRow]:
    database = database or project.open_database()
    run = database.read(lambda tx: rows.find_run(tx, wanted) if wanted else rows.latest_fleet_run(tx))
    if run:
        return database, run
    if wanted:
        raise NotFound(f"There is no run `{one_line(wanted)}` in this repository.", "`cohorte fleet runs` lists them.")
    elsewhere = project.holder().data_dir
    other = f" Its last run used `--data-dir {elsewhere}`." if elsewhere not in (None, project.data_dir) else ""
    raise NotFound("This repository has no fleet run yet.", f"Start one with `cohorte fleet up`.{other}")


def read_status(project: Project, database: Database, run_id: str) -> Status:
    # Before the store: a supervisor that finishes and leaves in between must not look like a crash.
    supervisor = supervisor_view(project)

    def read(tx: Tx) -> Status:
        spent, held = rows.spend_by_feature(tx, run_id), waits.of_run(tx, run_id)
        row = rows.run(tx, run_id)
        run, features = run_view(row, supervisor.alive, spent[""]), _features(tx, run_id, spent, held)
        is_coming_back = run.state == INTERRUPTED and supervisor.watcher
        next_command = (
            "cohorte fleet wait" if is_coming_back else _next(run, features, rows.has_open_requests(tx, run_id))
        )
        if row.workflow == rows.PLAN_WORKFLOW:  # `fleet` commands mean another run
            next_command = None if run.state == RunState.CANCELLED else f"cohorte plan --resume {run_id}"
        elif row.workflow in (*rows.READINGS, *rows.CONSENTS) and run.state == RunState.DONE:  # nothing was shipped
            next_command = f"cohorte resume {run_id} --live" if row.workflow in rows.READINGS else None
        elif row.workflow == rows.TICKET_WORKFLOW and next_command and next_command.startswith("cohorte fleet"):
            next_command += f" --run {run_id}" * (next_command.split()[2] not in ("approvals", "checkpoint", "pr"))
        elif row.workflow in rows.V3_WORKFLOWS:
            next_command = _next_in_v3(run, features, rows.has_open_requests(tx, run_id))
        reasons = list(dict.fromkeys(line for each in held for line in each.reason.split("\n")))
        troubles = _troubles(tx, project), _board_trouble(tx, project, run_id)
        away = tuple(remote_jobs(tx, project.jobs, run_id))
        reasons += held_up(away) if supervisor.alive else ()
        return Status(run, supervisor, project.feed_url(), features, next_command, reasons, *troubles, away)

    return database.read(read)


def _troubles(tx: Tx, project: Project) -> tuple[str, ...]:
    if not os.path.exists(project.channels):
        return ()
    from ..storage import notices

    return tuple(each.text for each in notices.troubles(tx))


def _board_trouble(tx: Tx, project: Project, run: str) -> str | None:
    if not os.path.exists(project.boards):
        return None
    from ..storage import cards

    return cards.trouble(tx, run)


def supervisor_view(project: Project) -> SupervisorView:
    holder = project.holder()
    pid = holder.pid if holder.serving and holder.data_dir == project.data_dir else None
    return SupervisorView(pid, pid is not None, project.log, holder.build if pid else None, *project.watcher())


def run_view(run: rows.RunRow, supervised: bool, spent: rows.Spent | None = None) -> RunView:
    rests = run.state is RunState.WAITING and run.workflow != rows.FLEET_WORKFLOW
    interrupted = run.state in SUPERVISED_RUN and not supervised and not rests
    ended_at = None if run.ended_at is None else timestamp(run.ended_at)
    state = INTERRUPTED if interrupted else run.state
    return (ReadingView if run.workflow in rows.READINGS else RunView)(
        run.id, state, run.stopping, timestamp(run.started_at), ended_at, run.reason, spent and _spend(spent)
    )


def _spend(spent: rows.Spent) -> dict[str, float | None]:
    return dict(zip(("estimated_cost", "tokens", "turns"), spent, strict=True))


def timestamp(seconds: float) -> str:
    """Without `datetime`, whose import `fleet status` would notice."""
    whole, micro = divmod(round(seconds * 1e6), 1_000_000)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(whole))}.{micro:06}Z"


def _features(tx: Tx, run: str, spent: dict[str, rows.Spent], held: list[waits.Wait]) -> list[FeatureView]:
    why = {(each.feature, each.task): " ".join(each.reason.split("\n")) for each in held}
    counts, set_aside = rows.attempt_counts(tx, run), rows.set_aside(tx, run)
    drift = rows.drift(tx, run)
    tasks: dict[str, list[TaskView]] = {}
    groups = rows.covered(tx, run, found := rows.tasks(tx, run))
    folded = {(key[0], name) for key, titles in groups.items() for name in titles if name != key[1]}
    for task in (task for task in found if (task.feature, task.id) not in folded):
        key = task.feature, task.id
        shared = (task.state, task.reason or why.get(key), counts.get(key, 0))
        views = tasks.setdefault(task.feature, [])
        views.append(TaskView(task.id, task.title, *shared, set_aside.get(key, []), None, drift.get(key, ())))
        if key in groups:
            views += (
                TaskView(name, title, *shared, [], task.id) for name, title in groups[key].items() if name != task.id
            )
    features = rows.features(tx, run)
    unmet = _unmet(tx, run, features)
    return [
        FeatureView(
            feature.id,
            feature.title,
            feature.state,
            why.get((feature.id, ""), feature.reason),
            feature.head and feature_branch(run, feature.id),
            feature.landed_on,
            feature.landed,
            tasks.get(feature.id, []),
            [FindingView(*finding) for finding in rows.findings(tx, run, feature.id)],
            _spend(spent.get(feature.id, (None, None, None))),
            feature.held_by,
            delivery_view(tx, run, feature),
            unmet.get(feature.id, ()),
        )
        for feature in features
    ]


def _unmet(tx: Tx, run: str, features: list[rows.FeatureRow]) -> dict[str, tuple[str, ...]]:
    pending = [each.id for each in features if each.state is FeatureState.PENDING]
    required = rows.requirements(tx, run) if pending else {}
    to_come = {each.id for each in features if not each.can_be_built_on}
    return {name: tuple(each for each in required.get(name, ()) if each in to_come) for name in pending}


def delivery_view(tx: Tx, run: str, feature: rows.FeatureRow) -> DeliveryView | None:
    if not feature.delivered:
        return None
    from ..storage import deliveries

    if not (row := deliveries.find(tx, run, feature.id)):
        return None
    where = (row.remote and row.remote.name, row.branch, row.into, row.pushed)
    red = [job.name for job in row.jobs if job.state == "failed"]
    return DeliveryView(*where, row.number, row.url or None, row.state, row.ci, red, row.trouble, list(row.commands))


def _next_delivery(features: list[FeatureView]) -> str | None:
    held = [(each.id, each.delivery) for each in features if each.held_by == Hold.DELIVERY and each.delivery]
    if troubled := [name for name, delivery in held if delivery.trouble]:
        return f"cohorte fleet pr {troubled[0]}"
    return "cohorte fleet checkpoint" if any(delivery.state == "open" for _, delivery in held) else None


def _next(run: RunView, features: list[FeatureView], is_asked: bool) -> str | None:
    waiting_tasks = any(task.state == "waiting" for feature in features for task in feature.tasks)
    match run.state:
        case "running" | "waiting" if is_asked:
            return "cohorte fleet approvals"
        case "running":
            return "cohorte fleet wait"
        case "waiting" if command := _next_delivery(features):
            return command
        case "waiting" if not waiting_tasks and all(each.held_by in _MENDED_IN_GIT for each in features):
            return "cohorte fleet status"
        case "waiting" if edited := [each.id for each in features if each.held_by == Hold.SPEC]:
            return f"cohorte fleet update {edited[0]}"
        case "paused" | "waiting":
            return "cohorte fleet resume"
        case "interrupted" | "stopped":
            return "cohorte fleet up --resume"
        case "blocked":
            blocked = [feature for feature in features if feature.state == FeatureState.BLOCKED]
            tried = [feature for feature in blocked if feature.branch]
            return f"cohorte fleet why {(tried or blocked)[0].id}"
        case _:
            if merged := [each.delivery for each in features if each.delivery and each.delivery.state == "merged"]:
                return f"git pull {merged[0].remote} {merged[0].into}"
            if branches := [each.landed_on for each in features if each.landed_on == delivery_branch(each.id)]:
                return f"git merge {short_ref(str(branches[-1]))}"
            landed = [feature.commit[:12] for feature in features if feature.commit]
            return f"git show --stat --first-parent {' '.join(landed[:10])}" if landed else None


def _next_in_v3(run: RunView, features: list[FeatureView], is_asked: bool) -> str | None:
    if run.state in (RunState.DONE, RunState.CANCELLED):
        return f"cohorte delivery-status {run.id} --live" if run.state == RunState.DONE else None
    if run.state == RunState.WAITING and is_asked:
        return f"cohorte fleet approvals --run {run.id}"
    is_approved = run.state == RunState.WAITING and any(each.held_by == Hold.SHIP for each in features)
    return f"cohorte {'ship' if is_approved else 'resume'} {run.id} --live"
