"""`loop` and `fleet SPECS`: V3's files become a run, which is followed until it can be shipped."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...domain.errors import Refusal, UsageError
from ...domain.text import one_line
from ...ports.git.process import Git
from ...storage import registry, rows
from ...storage.database import Tx
from ...supervisor.head_start import standing_by
from ...supervisor.project import Project
from .. import preflight
from ..context import Context, option
from . import branching, starting, worktrees
from .compiling import Compiled, plan_for_fleet, plan_for_loop
from .features import with_contracts
from .following import Reached, live_option
from .grounds import Grounds, find_grounds, find_project, path_of
from .registering import register_run
from .release_notes import release_notes
from .results import fleet_plan_name


@dataclass(frozen=True)
class _Request:
    profile: str | None = option(None, "the project's profile", metavar="FILE", required=True)
    repo: str = option(".", "the repository; by default the one that you are in", metavar="PATH")
    worktrees: str | None = option(None, "the folder in which the result is checked out", metavar="DIR", required=True)
    agent: str | None = option(None, "for every role, in place of the profile's provider", metavar="NAME")
    live: bool = live_option("agents are called")


@dataclass(frozen=True)
class LoopRequest(_Request):
    spec: str = option("", "a frozen spec", metavar="SPEC", positional=True, required=True)
    profile: str | None = option(None, "the project's profile; by default cohorte.toml serves", metavar="FILE")
    worktrees: str | None = option(None, "where to check the result out; by default in the data folder", metavar="DIR")
    run_id: str | None = option(None, "a name for the run, of a-z, 0-9 and -; by default a new one", metavar="ID")
    existing_worktree: str | None = option(None, "start from this worktree, and move its branch", metavar="PATH")


@dataclass(frozen=True)
class FleetRequest(_Request):
    specs: tuple[str, ...] = option((), "frozen specs", metavar="SPEC", positional=True, required=True)
    fleet_id: str = option("", "a name for the run, of a-z, 0-9 and -", metavar="ID", required=True)


def loop(context: Context, request: LoopRequest) -> Reached:
    existing = None if request.existing_worktree is None else path_of(context, request.existing_worktree)
    grounds = find_grounds(context, request.repo) if request.profile is None else None
    run_id = starting.fresh_id("loop") if request.run_id is None else request.run_id

    def compile_(git: Git, project: Project) -> Compiled:
        branch, base = worktrees.adopt(git, project, existing) if existing else (None, None)
        files = path_of(context, request.spec), grounds or path_of(context, request.profile or "")
        compiled = plan_for_loop(git, Path(project.root), *files, run_id, request.agent, base, branch)
        if branch == compiled.profile.vcs.default_branch:
            problem = f"{existing} is on {one_line(compiled.branch)}, the branch that the work is meant for."
            raise Refusal(problem, "Run `git switch -c BRANCH` there.")
        return compiled

    return _start(context, request, rows.LOOP_WORKFLOW, run_id, compile_, existing, grounds)


def fleet(context: Context, request: FleetRequest) -> Reached:
    def compile_(git: Git, project: Project) -> Compiled:
        specs, profile = [path_of(context, each) for each in request.specs], path_of(context, request.profile or "")
        return plan_for_fleet(git, Path(project.root), specs, profile, request.fleet_id, request.agent)

    return _start(context, request, rows.V3_FLEET_WORKFLOW, request.fleet_id, compile_, None)


def _start(
    context: Context,
    request: _Request,
    workflow: str,
    run_id: str,
    compile_: Callable[[Git, Project], Compiled],
    existing: Path | None,
    grounds: Grounds | None = None,
) -> Reached:
    """All that can be refused is, before anything is written."""
    if "" in (request.worktrees, request.profile):
        raise UsageError("--profile and --worktrees each need a path.", "Give one.")
    project = find_project(context, request.repo)
    git = preflight.checked_git(project)
    starting.check_room(project, run_id)
    with standing_by(project):
        compiled, parent = compile_(git, project), path_of(context, request.worktrees or f"{project.data_dir}/results")
        profile, branch = compiled.profile, compiled.branch
        name = "" if existing else branching.pushed_as(git, profile.vcs, "feature_branch_prefix", branch)
        plan = branching.for_shipping(compiled.plan, run_id, name, release_notes(profile, compiled.specs))
        plan = project.open_database().read(lambda tx: with_contracts(tx, plan, compiled.specs))
        worktree = existing or parent / branch.rpartition("/")[2]
        branching.refuse_taken_refs(git, run_id, None if existing else branch)
        if not existing:
            worktrees.check_place(project, worktree)
        project.open_database().read(lambda tx: branching.refuse_shared_branch(tx, run_id, branch))

        def pin(tx: Tx) -> None:
            branching.refuse_shared_branch(tx, run_id, branch)  # again, now that no other command can write
            register_run(
                tx,
                run_id,
                compiled.profile,
                compiled.specs,
                repository=project.root,
                base_commit=compiled.base_commit,
                worktree_parent=str(parent),
                worktree=str(worktree),
                branch=compiled.branch,
                feature_id=run_id if compiled.fleet else None,
                profile_ref=grounds and grounds.register(tx),
            )
            if compiled.fleet:
                registry.put_artifact(tx, fleet_plan_name(run_id), json.dumps(compiled.fleet, default=vars))

        grounds = grounds or Grounds(context, project, git, profile, request.profile or "", None)
        located = starting.store(grounds, workflow, run_id, plan, {}, pin)
        return starting.set_going(grounds, located, compiled.warnings, compiled.billed)
