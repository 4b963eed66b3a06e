"""`fleet open`: blocked work in a worktree of the user's own, which `fleet retry` takes back."""

import shlex
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..domain import commits
from ..domain.documentation import CLAIMS_FILE
from ..domain.errors import Refusal
from ..domain.plan import Feature, Footing, Settings, Task
from ..domain.refs import OUR_REFS, short_ref
from ..domain.scope import Scope
from ..domain.states import FeatureState, Role, TaskState
from ..domain.text import listing, one_line
from ..ports.git import history, merging, objects
from ..ports.git.process import Git
from ..ports.local.folder import read_json, write_json
from ..ports.local.provisioning import copy_ignored
from ..ports.local.worktree import Worktree
from ..storage import attempts, projects, rows
from ..storage.database import Tx
from ..supervisor.project import Project
from . import preflight
from .context import Context, option
from .outings import Outing, find_work

if TYPE_CHECKING:
    from .planning import Planner


@dataclass(frozen=True)
class OpenRequest:
    feature: str = option("", "a blocked or cancelled feature", metavar="FEATURE", positional=True, required=True)


@dataclass(frozen=True)
class Opened:
    feature: str
    path: str
    tasks: list[str]  # whose unfinished work is laid out there
    conflicts: list[str]
    setup: list[str]  # command lines that install what it needs


def open_(context: Context, request: OpenRequest) -> Opened:
    project, database = context.project, context.project.open_database()
    git = objects.with_identity(preflight.checked_git(project))
    outing, _ = find_work(database, request.feature)
    row, path = outing.row, _folder(project, outing.row.id)
    if row.state not in (FeatureState.BLOCKED, FeatureState.CANCELLED) or not (row.head and row.origin):
        state = row.state if row.head else "not started"
        raise Refusal(
            f"The feature {row.id} is {state}; only blocked or cancelled work can be opened.",
            "See `cohorte fleet status`.",
        )
    pinned, settings = database.read(outing.pinned)
    if pinned.ticket:
        advice = f"Commit to its branch {short_ref(pinned.ticket.branch)}, and launch it again."
        raise Refusal(f"{row.id} is a ticket, whose work is mended on its own branch.", advice)
    if not path.is_dir():
        laid = _lay_out(git, settings, Footing(row.origin, row.head), database.read(lambda tx: _unfinished(tx, outing)))
        add = ("-c", "core.sparseCheckout=false", "worktree", "add", "--quiet", "--force", "--detach")
        git(*add, str(path), laid["commit"])
        copy_ignored(git.at("-C", str(path)), Path(project.root), path, settings.workshop.include)
        unresolved = (
            pinned.problem.conflicts if pinned.problem and row.head == (pinned.start and pinned.start.head) else ()
        )
        write_json(f"{path}.json", laid | {"head": row.head, "conflicts": sorted({*laid["conflicts"], *unresolved})})
    laid = read_json(f"{path}.json")
    return Opened(row.id, str(path), laid["tasks"], laid["conflicts"], setup_lines(settings))


def setup_lines(settings: Settings) -> list[str]:
    steps = ((step.cwd, shlex.join(step.argv)) for step in settings.workshop.setup.values())
    return [line if cwd == "." else f"(cd {shlex.quote(cwd)} && {line})" for cwd, line in steps]


def take_back(planner: "Planner", feature: Feature, outing: Outing) -> Feature:
    """With what the user made of it as a commit on its branch; unchanged, if they made nothing."""
    path, git = _folder(planner.project, feature.id), planner.git
    laid = read_json(f"{path}.json")
    if not laid or not path.is_dir():
        return feature
    snapshot = _worktree(git, path).snapshot(laid["commit"], "Mended by hand\n", Path(f"{path}.attic"))
    if not snapshot.changes:
        return feature
    objects.set_ref(git, f"{OUR_REFS}/by-hand/{feature.id}/{snapshot.commit[:12]}", snapshot.commit, None)
    if marked := objects.with_markers(git, snapshot.commit, laid["conflicts"]):
        raise Refusal(f"Conflict markers remain in {listing(marked)}, in {path}.", "Resolve them, then retry again.")
    if laid["head"] != outing.row.head or (feature.start and feature.start.head != laid["head"]):
        problem = f"{path} was opened on work that has changed since, or whose merged tasks you have rewritten."
        raise Refusal(
            problem, f"Your edits are commit {snapshot.commit[:12]}. Remove that worktree, and open it again."
        )
    message = commits.message("Mend by hand", [*laid["carried"], f"{commits.FIX_TRAILER}: {feature.id} by-hand"])
    head = objects.commit(git, snapshot.commit, laid["parents"], message, planner.settings.sign)

    def is_mended(task: Task) -> bool:
        own = Scope((*task.scope, CLAIMS_FILE) if task.documentation else task.scope)
        edited = any(own.covers(change.path) for change in snapshot.changes)
        return task.id in laid["tasks"] and (edited or bool(task.verify))

    tasks = tuple(replace(task, by_hand=task.by_hand or is_mended(task)) for task in feature.tasks)
    return replace(feature, tasks=tasks, start=Footing(laid["origin"], head), problem=None, delivery=None)


@contextmanager
def pointing_home(project: Project) -> Generator[None]:
    """An opened worktree is on no branch, and lacks the config and the specs that were not committed."""
    try:
        yield
    except Refusal as refusal:
        if Path(project.root) == _folder(project, Path(project.root).name).resolve():
            home = one_line(project.open_database().read(projects.roots)[project.id], 1000)
            refusal.remediation = f"This worktree is only for mending. Run the command in your checkout, {home}."
        raise


def close(project: Project, feature: str) -> None:
    """Only once its work is in a stored plan."""
    path = _folder(project, feature)
    Git(["-C", project.common_dir])("worktree", "remove", "--force", "--force", str(path), allow=None)
    for suffix in ("json", "seal"):
        Path(f"{path}.{suffix}").unlink(missing_ok=True)


def _unfinished(tx: Tx, outing: Outing) -> dict[str, str | None]:
    """Each task that was tried and did not merge, and the last work that it left."""
    found: dict[str, str | None] = {}
    for task in rows.tasks_in(tx, outing.run, outing.row.id, {TaskState.BLOCKED, TaskState.CANCELLED}):
        if tried := attempts.history(tx, outing.run, outing.row.id, Role.WORKER, task.id):
            found[task.id] = next((each.candidate for each in reversed(tried) if each.candidate), None)
    return found


def _lay_out(git: Git, settings: Settings, branch: Footing, unfinished: dict[str, str | None]) -> dict[str, Any]:
    """The branch, with its failed tasks' work, on today's base."""
    commit, conflicts = branch.head, list[str]()
    for work in filter(None, unfinished.values()):
        merge = merging.merge(git, commit, work, settings.files)
        commit = objects.commit(git, merge.tree, [commit], "Unfinished work\n")
        conflicts += merge.conflicts
    base = objects.resolve(git, settings.base) or branch.origin
    intact = objects.contains(git, base, branch.origin)
    merge = merging.apply(git, branch.origin, commit, base, settings.files)
    parents = [base] if not intact else [branch.head] if base == branch.origin else [branch.head, base]
    marked = objects.with_markers(git, merge.tree, [change.path for change in objects.changes(git, base, merge.tree)])
    return {
        "commit": objects.commit(git, merge.tree, parents, "Opened to be mended by hand\n"),
        "parents": parents,
        "origin": base,
        "carried": [] if intact else history.trailers(git, branch.origin, branch.head),
        "tasks": list(unfinished),
        "conflicts": list(dict.fromkeys([*conflicts, *merge.conflicts, *marked])),
    }


def _worktree(git: Git, path: Path) -> Worktree:
    return Worktree(git, path, Path(git.at("-C", str(path))("rev-parse", "--absolute-git-dir").text))


def _folder(project: Project, feature: str) -> Path:
    return Path(project.folder, "open", feature)
