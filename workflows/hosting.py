"""Storing a plan as a run, seeing that a supervisor hosts it, and following it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ..domain.commands import Resume
from ..domain.plan import Feature, Plan
from ..domain.states import RunState, Stopping
from ..storage import events, projects, rows
from ..storage.database import Database
from ..supervisor import builds
from ..supervisor.compatibility import RUN_FORMAT
from ..supervisor.link import ensure_supervisor, ensure_watcher, refuse_other_data_dir
from ..supervisor.project import Project
from . import control
from .context import Context
from .enrolling import enrol
from .events import Reader
from .launched import Launched
from .preview import Preview
from .status import Status, read_status, supervisor_view
from .submitting import submit
from .waiting import is_at_rest, reach, wait_until

if TYPE_CHECKING:
    from .planning import Planner


def launch(
    context: Context,
    planner: "Planner",
    features: tuple[Feature, ...],
    foreground: bool,
    stored: Callable[[], None] = lambda: None,
    restart: bool = False,
    workflow: str = rows.FLEET_WORKFLOW,
) -> Launched:
    from .carrying import hold_starts
    from .memory.place import Place
    from .spreading import disclose

    if not features:
        return not_started(planner, None)
    refuse_other_data_dir(context.project)
    disclose(context, planner.settings, features, planner.warnings.append)
    planner.warnings += enrol(context.project)
    planner.database = context.project.create_database()
    since = planner.database.read(events.latest)
    for agent, payer in planner.billed.items():
        context.emit(f"{agent} is billed to {payer}.")
    hold_starts(planner.git, features)
    Place(context, planner.database).catch_up()
    projects.ensure_registered(planner.database, context.project.root)
    settings = replace(planner.settings, build=builds.own_id(), run_format=RUN_FORMAT)
    guard = partial(planner.refuse_if_overtaken, features=features)
    run_id = submit(planner.database, workflow, Plan(settings, features), guard)
    stored()
    if any(each.standard for each in features):
        planner.v3.follow_board(run_id)
    return host(context, planner.database, run_id, foreground, since, planner, restart)


def report(context: Context, planner: "Planner", run_id: str, foreground: bool, since: int) -> Launched:
    return host(context, planner.database, run_id, foreground, since, planner)


def not_started(planner: "Planner", shown: Preview | None) -> Launched:
    nothing = Status(None, supervisor_view(planner.project), None, [], None, [])
    return Launched(**vars(nothing), **_remarks(planner), preview=shown)


def _remarks(planner: "Planner | None") -> dict[str, Any]:
    return (
        {name: getattr(planner, name) for name in ("left_out", "warnings", "billed", "unread", "commands")}
        if planner
        else {}
    )


def host(
    context: Context,
    database: Database,
    run_id: str,
    foreground: bool,
    since: int,
    planner: "Planner | None",
    restart: bool = False,
    warnings: Sequence[str] = (),
) -> Launched:
    project, interrupted = context.project, False

    def launched(waited: bool) -> Launched:
        status = vars(read_status(project, database, run_id))
        remarks = _remarks(planner) or {"warnings": list(warnings)}
        return Launched(**status, **remarks, waited=waited, interrupted=interrupted)

    try:
        _supervise(project, database, run_id)
        if restart and database.read(lambda tx: rows.run(tx, run_id)).ended_at is None:
            ensure_watcher(project)
        if foreground:
            context.emit(launched(waited=False))
            follow(context, project, database, since, lambda: is_at_rest(database, run_id))
    except KeyboardInterrupt:
        if not foreground:
            raise
        context.emit("Stopping. Work is kept.")
        control.stop(project, database, run_id, Stopping.NOW)
        interrupted = True
    return launched(waited=foreground)


def _supervise(project: Project, database: Database, run_id: str) -> None:
    control.settle_stop_notes(project, database, run_id)
    run = database.read(lambda tx: rows.run(tx, run_id))
    if run.ended_at is not None:
        return
    refuse_other_data_dir(project)
    cut_short_drain = run.stopping is Stopping.DRAIN and not project.supervisor_pid()
    if run.stopping is Stopping.NOW:  # a stop that a crash cut short has to finish first
        control.stop(project, database, run_id, Stopping.NOW)
        _supervise(project, database, run_id)
    elif (run.state is RunState.STOPPED and not run.stopping) or cut_short_drain:
        control.deliver(project, database, run_id, Resume(release=False))
    else:
        ensure_supervisor(project).close()


def follow(context: Context, project: Project, database: Database, since: int, rests: Callable[[], bool]) -> None:
    """Emits events until the run rests, and an empty page every second for a clock to tick by."""
    reader = Reader(since)

    def emit_new() -> bool:
        at_rest = rests()
        context.emit(page := reader.next_page(database))
        while page:
            context.emit(page := reader.next_page(database))
        return at_rest

    if not emit_new():
        wait_until(emit_new, reach(project), beat=1.0)
