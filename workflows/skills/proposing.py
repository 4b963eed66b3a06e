"""`skill update --pr`: commits made beside the checkout, which go through the gate and the courier with no agent."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from ...domain import commits
from ...domain.jobs import Access, Job, JobId
from ...domain.plan import Argv, Feature, Footing, Plan, Settings, Step, Task
from ...domain.refs import delivery_branch, short_ref
from ...domain.states import OPEN_FEATURE
from ...domain.text import listing
from ...ports.formats.config import ungated
from ...ports.git import objects
from ...ports.git.process import Git
from ...ports.library import Library
from ...ports.library.packs import Files, digest_of_files, files_of
from ...ports.library.sources import members_at
from ...storage import deliveries, events, projects, rows
from ...supervisor import builds
from ...supervisor.compatibility import RUN_FORMAT
from ...supervisor.link import refuse_other_data_dir
from .. import preflight, spreading, trial
from ..carrying import hold_starts
from ..context import Context
from ..hosting import report
from ..planning import Planner
from ..pulling import Pulled, outcome_of
from ..settings import compile_settings, config_documents
from ..submitting import submit
from .standing import Row, Standing, State
from .updating import failure, scratch_for


def propose(
    context: Context, library: Library, found: list[Standing], commands: list[Argv]
) -> tuple[list[Row], Pulled | None]:
    git = objects.with_identity(preflight.checked_git(context.project))
    settings, warnings = _settings(git, library.folder.root)
    refuse_other_data_dir(context.project)
    planner = Planner(context, git, context.project.create_database(), ("", settings))
    base = tip = objects.resolve(git, planner.grounded.base)
    assert base and tip
    told, trees, marks = list[Row](), list[str](), sha256()
    for each in found:
        if each.newer:
            each, commit = _tried(context, planner, each, trees[-1] if trees else base, commands)
            if commit:
                trees.append(commit)
                marks.update(f"{each.row.name}\0{digest_of_files(each.newer or {})}".encode())
        told.append(each.row)
    if not (proposed := [each for each in told if each.state is State.PROPOSED]):
        return told, None
    name = f"skill-update-{marks.hexdigest()[:8]}"  # the same update is proposed only once
    tasks, done = tuple(_task(place, each) for place, each in enumerate(proposed)), dict[str, str]()
    for task, tree in zip(tasks, trees, strict=True):
        done[task.id] = tip = objects.commit(git, tree, [tip], commits.task_message(name, task), settings.sign)
    feature = Feature(
        name,
        f"Update skills: {listing([each.name for each in proposed])}",
        tasks,
        goal="\n".join(["Agents will follow this text, so read it before you merge.", *map(_line, proposed)]),
        digest=marks.hexdigest()[:16],
        source="skill update",
        destination=delivery_branch(name, settings.branches),
        start=Footing(base, tip),
        done=done,
    )
    return told, replace(_delivered(context, planner, feature), warnings=[*warnings, *planner.warnings])


def _settings(git: Git, root: Path) -> tuple[Settings, list[str]]:
    """No agent reviews or repairs it, and nothing merges it but a person."""
    config = ungated(config_documents(root))
    settings, warnings = compile_settings(git, root, config=config)
    has_remote = settings.aim.remote in git("remote").text.splitlines()
    settings = replace(settings, reviewer=None, roles={}, reviewers={}, surfaces={}, fix_cycles=0, last_review=False)
    settings = replace(settings, to_branches=True, to_pulls=has_remote, aim=replace(settings.aim, merges=False))
    return replace(settings, build=builds.own_id(), run_format=RUN_FORMAT), warnings


def _tried(
    context: Context, planner: Planner, due: Standing, parent: str, commands: list[Argv]
) -> tuple[Standing, str | None]:
    git, settings, path, name = planner.git, planner.settings, due.row.path or "", due.row.name
    old = list(members_at(git, parent, f"{path}/"))
    if digest_of_files(files_of(old, path, path)) != digest_of_files(due.files or {}):
        base = short_ref(settings.base)
        where = f"{settings.aim.remote}/{base}" if settings.to_pulls else base
        return due.now(State.UNCOMMITTED, f"It is not the same on {where}. Commit and push it, or pull."), None
    removed = [f"0 {'0' * len(parent)}\t{each.path}" for each in old]
    tree = objects.edit_tree(git, parent, [*removed, *_entries(git, path, due.newer or {})])
    commit = objects.commit(git, tree, [parent], "A trial of an update\n")
    for argv in commands:
        job = Job(
            JobId("skill", 1, 0), commit, Access.CHECK, Step(argv), settings.wall, {"SKILL": name}, settings.workshop
        )
        with scratch_for(context) as scratch:
            (outcome,) = trial.perform(context.project, git, scratch, [job])
        if not outcome.succeeded:
            return due.now(State.UNDONE, failure(argv, outcome)), None
    return due.now(State.PROPOSED, due.row.detail), commit


def _entries(git: Git, folder: str, files: Files) -> list[str]:
    blobs = {path: git("hash-object", "-w", "--stdin", stdin=file.data).text for path, file in files.items()}
    return [f"100{755 if file.is_executable else 644} {blobs[path]}\t{folder}/{path}" for path, file in files.items()]


def _task(place: int, row: Row) -> Task:
    return Task(f"skill-{place + 1}", f"Update the skill {row.name}", scope=(row.path or "",), reservation=())


def _line(row: Row) -> str:
    return f"- {row.name}, from {row.source}. {row.detail}"


def _delivered(context: Context, planner: Planner, feature: Feature) -> Pulled:
    database, name, branch = planner.database, feature.id, short_ref(feature.destination or "")
    earlier, outing = database.read(lambda tx: deliveries.latest(tx, name)), planner.outing(name)
    is_there = objects.resolve(planner.git, feature.destination or "")
    if outing and (is_there or outing.row.state in OPEN_FEATURE):
        run = outing.run
    elif is_there:
        return Pulled(name, "branch", branch=branch)
    else:
        if planner.settings.to_pulls:
            feature = replace(feature, delivery=replace(planner.outlet.delivery, follows=False))
        spreading.disclose(context, planner.settings)
        hold_starts(planner.git, (feature,))
        projects.ensure_registered(database, context.project.root)
        run = submit(database, rows.SKILLS_WORKFLOW, Plan(planner.settings, (feature,)))
    if database.read(lambda tx: rows.run(tx, run)).ended_at is None:
        report(context, planner, run, foreground=False, since=database.read(events.latest))
    return outcome_of(context, database, run, name, earlier)
