"""`uninstall --purge`: the data directory, which all repositories share.

It may be a folder that holds the user's files too, so only names that cohorte gives are taken.
"""

import contextlib
import gc
import os
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from ...domain.errors import Refusal
from ...domain.text import listing, one_line
from ...ports import locks
from ...ports.agents.seating import left_behind
from ...storage import projects
from ...supervisor import sharing
from ...supervisor.project import Project
from ..serving import ServiceFiles
from .footprint import Trace

_HASH = "[0-9a-f]{8,64}"  # a date such as 20260131 fits it too
_DOOR = "restore.lock"
_FILES = r"fleet\.db(-wal|-shm|\.ballast|\.v\d+\.backup|\.replaced-.*)?|service\.(sock|pid\.json|lock|log)|sweeps\.json"
_FOLDERS = {  # and the names in each; a folder's ends with a slash
    **dict.fromkeys(("projects", "snapshots"), "[0-9a-f]{16}/"),
    "agents": "[0-9a-f]{12}/",
    "boards": _HASH,
    "requests": "[0-9a-f]{64}",
    **dict.fromkeys(("builds", "service-builds"), r"[0-9a-f]{12}\.[a-z]+-?\d+t?\.zip"),
    **dict.fromkeys(("parse-slots", "ports"), r"\d+"),
    "listeners": rf"\d+-{_HASH}(\.pipe)?",
    "ui": r"\d+\.json",
}
_WORKTREES = ("worktrees", "by-hand", "open")
_ATTICS = ("*/*.attic", "worktrees/worker/*.attic", "jobs/*/*/*/attic", "worker/jobs/*/*/*/attic")
_LOCKS = ("service.lock", "projects/*/worker/lock", "projects/*/graph/*.lock", "projects/*/jobs/*/*/*/runner")
_KEPT = {
    "backups": "the backups that you made",
    "host-backups": "your hosts' settings, from before cohorte changed them",
    "results": "worktrees with the results of runs",
}


def refuse_if_used(project: Project) -> None:
    """By anything, in any repository. Whoever has the database open holds a lock on it."""
    gc.collect()  # a probe would cost a connection of our own its lock
    files = [project.database, *(str(each) for pattern in _LOCKS for each in Path(project.data_dir).glob(pattern))]
    holders = [*sharing.users(project.data_dir), *(locks.probe(path)[0] for path in files if os.path.isfile(path))]
    holders += [ServiceFiles(project.data_dir).holder(), *_talkers(Path(project.data_dir))]
    if pids := [str(pid) for pid in dict.fromkeys(holders) if pid]:
        advice = "Stop the service (`cohorte service stop`) and the dashboard, close editors, and let runs end."
        raise Refusal(f"The data directory is in use, by process {listing(pids)}.", advice, code="RUN_UNFINISHED")
    with contextlib.closing(project.open_database()) as database:
        roots, busy = database.read(lambda tx: (projects.roots(tx), projects.with_unfinished_runs(tx)))
    for root in (roots[name] for name in busy if name in roots and _is_there(project, name, roots[name])):
        advice = "Let it finish, or end it there with `cohorte fleet down --abandon`, which keeps its work."
        raise Refusal(f"A run in {one_line(root)} is not over.", advice, code="RUN_UNFINISHED")


def traces(project: Project) -> Iterator[Trace]:
    with contextlib.closing(project.open_database()) as database:
        roots = sorted(set(database.read(projects.roots).values()))
    goes, stays = _sorted(Path(project.data_dir))
    pool = Path(project.worktrees)
    if goes or pool in stays or _was_cut_short(Path(project.data_dir)):
        whose = "all your repositories" + f" ({listing(roots, 100)})" * bool(roots)
        yield Trace(project.data_dir, f"for good, the runs, events, logs, claims, notes and graphs of {whose}", True)
    yield from (Trace(str(path), why) for path, why in stays.items() if path != pool)  # `uninstall` empties that


def remove(project: Project) -> list[Trace]:
    """Gives what is left."""
    data_dir = Path(project.data_dir)
    with sharing.door(project.data_dir):  # no supervisor can start meanwhile
        refuse_if_used(project)
        goes, stays = _sorted(data_dir)
        for path in goes:
            _delete(path)
        for name in _FOLDERS:
            with contextlib.suppress(OSError):
                (data_dir / name).rmdir()
        (data_dir / _DOOR).unlink()
    with contextlib.suppress(OSError):
        data_dir.rmdir()
    return [Trace(str(path), why) for path, why in stays.items()]


def _was_cut_short(data_dir: Path) -> bool:
    """A purge takes the door last, and then the folder itself."""
    return (data_dir / _DOOR).exists() or (_is_folder(data_dir) and not _within(data_dir))


def _is_there(project: Project, name: str, root: str) -> bool:
    return bool(Project.known(name, root, project.data_dir).common_dir)


def _talkers(data_dir: Path) -> list[int]:
    live = set(data_dir.glob("cohorte-talk-*")) - set(left_behind(data_dir))
    return [int(found[0]) for path in live if (found := re.search(r"\d+", path.name))]


def _sorted(data_dir: Path) -> tuple[list[Path], dict[Path, str]]:
    """What goes, and what stays with the reason."""
    goes, stays = left_behind(data_dir), dict[Path, str]()
    for path in (each for each in _within(data_dir) if each not in goes and each.name != _DOOR):
        if re.fullmatch(_FILES, path.name):
            goes.append(path)
        elif path.name not in _FOLDERS or not _is_folder(path):
            stays[path] = _KEPT.get(path.name, "not known to be cohorte's")
        for inner in _within(path) if path.name in _FOLDERS else ():
            if not re.fullmatch(_FOLDERS[path.name], inner.name + "/" * _is_folder(inner)):
                stays[inner] = "not known to be cohorte's"
            elif (inner / "private.git").is_dir():
                stays[inner] = "the snapshots of a folder that is no repository"
            elif path.name == "projects":
                stays |= (held := _held_in(inner))
                goes += _around(inner, held)
            else:
                goes.append(inner)
    return goes, stays


def _held_in(folder: Path) -> dict[Path, str]:
    """What a project's folder has that may be the only copy."""
    pools = [each for each in _within(folder) if _has_worktree(each)]
    attics = (each for pattern in _ATTICS for each in folder.glob(pattern) if _within(each))
    return {
        **dict.fromkeys(pools, "worktrees, which may hold work that has not landed"),
        **{each: "work that git could not hold" for each in attics if not any(map(each.is_relative_to, pools))},
        **dict.fromkeys(folder.glob("backups"), "your configs, from before `config migrate` changed them"),
    }


def _around(path: Path, held: Collection[Path]) -> list[Path]:
    """All of it but those."""
    if not any(each.is_relative_to(path) for each in held):
        return [path]
    return [] if path in held else [part for each in _within(path) for part in _around(each, held)]


def _within(folder: Path) -> list[Path]:
    return sorted(folder.iterdir()) if _is_folder(folder) else []


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _has_worktree(folder: Path) -> bool:
    return folder.name in _WORKTREES and any(".git" in (*folders, *files) for _, folders, files in os.walk(folder))


def _delete(path: Path) -> None:
    if _is_folder(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
