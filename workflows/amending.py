"""Changing what the fleet works on: `fleet add`, `update`, `cancel`, `retry`, `redo` and `revert`."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ..domain.commands import Cancel, Revise
from ..domain.errors import Refusal, UsageError
from ..domain.marks import Watched
from ..domain.plan import Feature, Task
from ..domain.refs import delivery_branch
from ..domain.states import OPEN_FEATURE, FeatureState, TaskState
from ..domain.text import listing, one_line
from ..domain.work import Problem
from ..ports.formats.config_model import LOCAL, SHARED
from ..ports.git.history import Landing
from ..storage import events, rows, runs
from ..storage.database import Database
from . import carrying, control, mending, preflight
from .context import Context, RunRequest, option
from .following_up import apart_from_marks, landings_of, latest_work, marks_to_take_back
from .hosting import launch, report
from .launched import Launched
from .outings import find_work, meant_by, refuse_a_dream
from .overtaken import landed_unrecorded
from .planning import Choice, Planner
from .status import Status, open_run, read_status

_FOREGROUND = "show progress and return as `fleet wait` does"


@dataclass(frozen=True)
class AddRequest(RunRequest):
    specs: tuple[str, ...] = option(
        (),
        "a feature's or a ticket's name, or the path of a spec or of any plan file",
        metavar="SPEC",
        positional=True,
        required=True,
    )
    first: bool = option(False, "start their tasks before the others that are ready")
    profile: str | None = option(None, "for V3's JSON specs: the project's profile", metavar="FILE")


@dataclass(frozen=True)
class FeatureRequest(RunRequest):
    feature: str = option("", "the feature's name", metavar="FEATURE", positional=True, required=True)


@dataclass(frozen=True)
class RetryRequest:
    features: tuple[str, ...] = option(
        (), "by default, all that are blocked in the latest run", metavar="FEATURE", positional=True
    )
    note: str = option("", "for the prompts of their agents", metavar="TEXT")
    foreground: bool = option(False, _FOREGROUND)


@dataclass(frozen=True)
class RevertRequest:
    feature: str = option("", "a feature that has landed", metavar="FEATURE", positional=True, required=True)
    foreground: bool = option(False, _FOREGROUND)


@dataclass(frozen=True)
class RedoRequest(RevertRequest):
    note: str = option("", "what the fixer is to change", metavar="TEXT", required=True)


def add(context: Context, request: AddRequest) -> Launched:
    database, run = _unfinished(context, request.run)
    planner = planner_for(context, database, run)
    planner.choice = Choice(request.profile and os.path.join(context.cwd, request.profile))
    features = planner.select(request.specs, everything=False)
    if request.first:
        features = [replace(feature, priority=database.read(events.latest)) for feature in features]
    if placed := planner.place(features):
        carrying.hold_starts(planner.git, placed)
        control.deliver(context.project, database, run.id, Revise(placed))
        context.emit(f"Added {listing([each.id for each in placed], 10)} to the run.")
    return report(context, planner, run.id, foreground=False, since=0)


def update(context: Context, request: FeatureRequest) -> Launched:
    database, run = _unfinished(context, request.run)
    outing, _ = find_work(database, request.feature, run.id)
    old, _ = database.read(outing.pinned)
    if not old.watched:
        raise Refusal(
            f"This go at {old.id} has no spec to read again.", f"End it with `cohorte fleet cancel {old.id}`."
        )
    if not os.path.exists(old.watched.path):
        advice = f"Put it back, or end the feature with `cohorte fleet cancel {old.id}`."
        raise Refusal(f"{old.source} is gone. Unless it is cancelled, {old.id} lands as it was planned.", advice)
    planner = planner_for(context, database, run)
    rest = planner.read_again(outing, old.watched)
    if isinstance(rest, str):
        problem = "has landed" if rest == "landed" else "is done, or cannot run"
        raise Refusal(f"Every task of {old.source} {problem}.", f"End it with `cohorte fleet cancel {old.id}`.")
    control.deliver(context.project, database, run.id, Revise(planner.place([rest]), update=True))
    context.emit(f"{old.id} now follows {old.source}.")
    merged = database.read(lambda tx: rows.tasks_in(tx, run.id, old.id, {TaskState.MERGED}))
    if dropped := sorted({row.id for row in merged} - {task.id for task in rest.tasks}):
        advice = f"To take it out, run `cohorte fleet cancel {old.id}` and then `cohorte fleet retry {old.id}`."
        planner.warnings.append(f"The work of {listing(dropped)} has merged, and stays. {advice}")
    return report(context, planner, run.id, foreground=False, since=0)


def cancel(context: Context, request: FeatureRequest) -> Status:
    database, run = _unfinished(context, request.run)
    outing, task = find_work(database, request.feature, run.id)
    if task:
        name = outing.row.id
        advice = f"Take it out of the plan and run `cohorte fleet update {name}`, or run `cohorte fleet cancel {name}`."
        raise Refusal(f"{name}/{task.id} is a task, and only a whole feature can be cancelled.", advice)
    control.deliver(context.project, database, run.id, Cancel(outing.row.id))
    return read_status(context.project, database, run.id)


def retry(context: Context, request: RetryRequest) -> Launched:
    handed_back: list[str] = []

    def compile_(planner: Planner) -> Iterable[Feature]:
        outings = [find_work(planner.database, name)[0] for name in _to_retry(planner.database, request.features)]
        for outing in outings:
            refuse_a_dream(planner.database, outing)
        olds = [planner.database.read(outing.pinned)[0] for outing in outings]
        if any(not old.ticket for old in olds) or not olds:
            planner.settle(Path(old.plan_file.path) for old in olds if old.plan_file)
        yield from (
            planner.tickets.again([old.ticket for old in olds if old.ticket]) if any(o.ticket for o in olds) else ()
        )
        for outing, old in zip(outings, olds, strict=True):
            name = old.id
            if old.ticket:
                continue
            if old.watched:
                found = planner.select([_address(planner, name, old.watched)], everything=False)
            elif old.has_passed and planner.settings.to_pulls and name in planner.specs.by_name:
                found = planner.select([name], everything=False)
            elif old.delivery and (old.has_passed or outing.row.delivered):  # only its pull request is left
                found = [planner.outlet.passed(name)] if planner.outlet.record.is_on_branch(name) else []
                planner.left_out |= {} if found else {name: "landed"}
            else:  # a redo or a revert
                _landings(planner, name)
                found = [] if landed_unrecorded(planner.git, planner.database, outing.run, old) else [old]
                planner.left_out |= {} if found else {name: "landed"}
            for feature in found:
                mended = mending.take_back(planner, feature, outing)
                handed_back.extend([name] if mended is not feature else [])
                yield replace(mended, note=request.note.strip() or old.note)

    def tidy() -> None:
        for name in handed_back:
            mending.close(context.project, name)

    with mending.pointing_home(context.project):
        return enlist(context, compile_, request.foreground, tidy)


def redo(context: Context, request: RedoRequest) -> Launched:
    if not request.note.strip():
        raise UsageError("A redo needs a note that says what to change.", 'Add --note "…".')

    def compile_(planner: Planner) -> Iterable[Feature]:
        old = _last_go(planner, name := request.feature)
        refuse_a_dream(planner.database, planner.outing(name))
        digest = _landings(planner, name)[-1].digest
        feature = Feature(name, f"Follow up on {name}", (Task("redo", "What landed before"),), source=name)
        if old and not old.reverts and old.plan_file and not old.plan_file.is_spec:
            feature = replace(old, start=None, stale=(), guidance=(), delivery=None)
        elif path := planner.specs.by_name.get(name):
            feature = planner.read(path, named=False).feature
        done = {task.id: "" for task in feature.tasks}
        problem = Problem("A person asked for a change", request.note)
        marks = marks_to_take_back(planner, name)
        feature = replace(feature, follows_up=marks and replace(marks, tasks={}))
        yield replace(feature, requires=(), digest=digest, watched=None, done=done, problem=problem, note=request.note)

    return enlist(context, compile_, request.foreground)


def revert(context: Context, request: RevertRequest) -> Launched:
    def compile_(planner: Planner) -> Iterable[Feature]:
        _last_go(planner, name := request.feature)
        settings = planner.grounded
        _landings(planner, name)
        if settings.to_pulls:
            planner.outlet.prepare_revert(name)
        destination = delivery_branch(name, settings.branches) if settings.to_branches else settings.base
        landings, marks = latest_work(planner, name, marks_to_take_back(planner, name))
        undone = [apart_from_marks(planner, each, marks) for each in landings]
        feature = carrying.revert_of(planner.git, settings, name, undone, destination)
        yield replace(feature, reverts=tuple(each.commit for each in landings), follows_up=marks)

    return enlist(context, compile_, request.foreground)


def enlist(
    context: Context,
    compile_: Callable[[Planner], Iterable[Feature]],
    foreground: bool,
    stored: Callable[[], None] = lambda: None,
) -> Launched:
    """In the live run, or in a new one."""
    database = context.project.open_database()
    live = database.read(rows.live_fleet_run)
    planner = planner_for(context, database, live)
    features = planner.place(compile_(planner))
    if not live or not features:
        return launch(context, planner, features, foreground, stored)
    since = database.read(events.latest)
    carrying.hold_starts(planner.git, features)
    database.read(lambda tx: planner.refuse_if_overtaken(tx, features))
    try:
        control.deliver(context.project, database, live.id, Revise(features))
    except Refusal:
        if database.read(lambda tx: rows.run(tx, live.id)).ended_at is None:
            raise
        return enlist(context, compile_, foreground, stored)  # it ended just then
    stored()
    context.emit(f"Added {listing([each.id for each in features], 10)} to the run.")
    return report(context, planner, live.id, foreground, since)


def planner_for(context: Context, database: Database, live: rows.RunRow | None, dry_run: bool = False) -> Planner:
    git = preflight.checked_git(context.project)
    preflight.check_places(context.project)
    pinned = live and (live.id, database.read(lambda tx: runs.plan(tx, live.id, live.revision)).settings)
    planner = Planner(context, git, database, pinned, dry_run=dry_run)
    for path in (Path(context.project.root, name) for name in (SHARED, LOCAL)) if live else ():
        if live and path.exists() and path.stat().st_mtime > live.started_at:
            planner.warnings.append(f"{path.name} was saved after the run began. The run keeps its own settings.")
    return planner


def _unfinished(context: Context, wanted: str | None) -> tuple[Database, rows.RunRow]:
    database, run = open_run(context.project, wanted)
    if run.ended_at is not None:
        raise Refusal(f"Run {run.id} has finished.", "Start a new one with `cohorte fleet up`.", code="COMMAND_REFUSED")
    return database, run


def _last_go(planner: Planner, name: str) -> Feature | None:
    """The run takes the settings that go with its plan file."""
    outing = planner.outing(name)
    old = planner.database.read(outing.pinned)[0] if outing else None
    planner.settle([Path(old.plan_file.path)] if old and old.plan_file else [])
    return old


def _address(planner: Planner, name: str, watched: Watched) -> str:
    """A plan that has moved is looked for by its name."""
    if watched.is_spec:
        return name if name in planner.specs.by_name else watched.path
    return f"{watched.path}#{name}" if os.path.exists(watched.path) else name


def _landings(planner: Planner, name: str) -> list[Landing]:
    if landings := landings_of(planner, name):
        return landings
    if tasks := planner.record.tasks_of(name):
        problem = f"The feature `{name}` has not landed as a whole: git has only commits of its tasks {listing(tasks)}."
        raise Refusal(problem, f"Change or revert those with git: `git log --grep '^Cohorte-.*: {name}[ /]'`.")
    if not planner.outing(name) and (guess := meant_by(planner.database, name)):
        raise Refusal(f"No run has had a feature `{one_line(name)}`.", guess.rstrip())
    advice = "`git log --grep ^Cohorte-Feature:` shows what has."
    raise Refusal(f"The feature `{name}` has not landed, or was reverted.", advice)


def _to_retry(database: Database, named: tuple[str, ...]) -> list[str]:
    """The named features, and those that were blocked only for needing them."""
    outings = [find_work(database, name)[0] for name in named]
    for name, state in ((each.row.id, each.row.state) for each in outings):
        if state in OPEN_FEATURE or state is FeatureState.LANDED:
            advice = f"See `cohorte fleet {'redo --help' if state is FeatureState.LANDED else 'status'}`."
            raise Refusal(f"The feature {name} is {state}; only blocked or cancelled work is retried.", advice)
    for outing in outings:
        if database.read(lambda tx, run=outing.run: rows.run(tx, run)).workflow in rows.V3_WORKFLOWS:
            problem = f"The feature {outing.row.id} belongs to run {outing.run}, which is not one of `fleet up`."
            raise Refusal(problem, f"Run `cohorte resume {outing.run} --live`.")
    latest = database.read(rows.latest_fleet_run)
    names = [each.row.id for each in outings]
    if latest:
        plan = database.read(lambda tx: runs.plan(tx, latest.id, latest.revision))
        states = {row.id: row for row in database.read(lambda tx: rows.features(tx, latest.id))}
        blocked = [feature for feature in plan.features if states[feature.id].state is FeatureState.BLOCKED]
        names += [] if named else [feature.id for feature in blocked]

        def follows(feature: Feature) -> bool:
            dead = {
                name
                for name in feature.requires
                if states[name].state in (FeatureState.BLOCKED, FeatureState.CANCELLED)
            }
            return feature.id not in names and not states[feature.id].head and bool(dead) and dead <= set(names)

        while follower := next(filter(follows, blocked), None):
            names.append(follower.id)
    return list(dict.fromkeys(names))
