"""The worktree in which a person finds a run's result. No agent ever works there."""

import contextlib
import fcntl
import os
import re
import shutil
from collections.abc import Generator
from pathlib import Path

from ...domain.errors import Refusal, Unavailable
from ...domain.refs import short_ref
from ...domain.text import listing, one_line
from ...ports.git import objects
from ...ports.git.process import Git
from ...supervisor.project import Project

_HALF_MADE = b"initializing"  # what git locks a worktree with until its files are all there
_FULL_CHECKOUT = ("-c", "core.sparseCheckout=false")


def check_place(project: Project, path: Path) -> None:
    """Before the run, which should not end with nowhere to put its result."""
    advice = "Choose another --worktrees folder, or another id."
    if os.path.lexists(path) and not _is_empty_folder(path):
        raise Refusal(f"{path} is there already.", advice)
    existing = next(each for each in path.parents if os.path.lexists(each))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise Refusal(f"No worktree can be made in {existing}: it is no folder that you can write to.", advice)
    if path.is_relative_to(project.common_dir) or path.is_relative_to(Path(project.data_dir, "projects")):
        raise Refusal(f"{path.parent} is in a folder that git or cohorte keeps for itself.", advice)


def adopt(git: Git, project: Project, path: Path) -> tuple[str, str]:
    """The branch and the commit of the user's own worktree, which the result is to follow."""
    advice = "Make one with `git worktree add -b BRANCH PATH`, or leave out --existing-worktree."
    if not _belongs_to(project, path):
        raise Refusal(f"{path} is no worktree of {project.root}.", advice)
    if str(path) == project.root or (path / ".git").is_dir():
        raise Refusal(f"{path} is the repository's own checkout, which a run leaves alone.", advice)
    theirs = git.at("-C", str(path))
    branch, head = theirs("symbolic-ref", "--quiet", "HEAD", allow=(0, 1)).text, objects.resolve(theirs, "HEAD")
    if not branch or not head:
        raise Refusal(f"{path} is on no branch.", "Run `git switch -c BRANCH` there.")
    if changed := local_changes(git, path):
        raise Refusal(f"{path} has uncommitted changes: {listing(changed)}.", "Commit, stash or remove them.")
    return short_ref(branch), head


def check_out(git: Git, project: Project, path: Path, branch: str) -> None:
    """Safe to repeat, also after a kill. A finished worktree is left as it is, with any edits."""
    with _alone(project):
        _clear_half_made(project, path)
        if _belongs_to(project, path):
            return
        _exclude(project, path)
        add = ("worktree", "add", "--quiet", "--force", "--", str(path), branch)
        if (result := git(*_FULL_CHECKOUT, *add, allow=None)).code:
            raise Unavailable(
                f"The result could not be checked out in {path}: {one_line(result.error)}",
                "Clear that, then run `cohorte resume RUN --live`.",
                impact=f"The work is done, and is on the branch {branch}.",
                retryable=True,
            )


def differences(git: Git, project: Project, path: Path, commit: str) -> list[str]:
    """The files there that are not as in the commit. One that is gone, or was never made, has none."""
    with _alone(project):
        _clear_half_made(project, path)
    if not _belongs_to(project, path):
        return []
    head = objects.resolve(git.at("-C", str(path)), "HEAD")
    committed = [change.path for change in objects.changes(git, commit, head)] if head and head != commit else []
    return list(dict.fromkeys([*committed, *local_changes(git, path)]))


def local_changes(git: Git, path: Path) -> list[str]:
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
    return [entry[3:] for entry in git.at("-C", str(path))("status", *options).fields]


def _belongs_to(project: Project, path: Path) -> bool:
    return (path / ".git").exists() and Project.find(str(path), project.data_dir).id == project.id


def _exclude(project: Project, path: Path) -> None:
    """Inside the checkout it would show as untracked, and `git add -A` would take it for a submodule."""
    if not path.is_relative_to(project.root):
        return
    pattern = re.sub(r"[\\*?\[]", r"\\\g<0>", str(path.relative_to(project.root)))
    line = b"\n/" + os.fsencode(re.sub(r"[\r\n]", "?", pattern)) + b"/\n"
    os.makedirs(info := Path(project.common_dir, "info"), exist_ok=True)
    with open(info / "exclude", "a+b") as file:
        file.seek(0)
        if line not in file.read():
            file.write(line)


def _is_empty_folder(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return not any(path.iterdir())
    return False


def _clear_half_made(project: Project, path: Path) -> None:
    for admin in Path(project.common_dir).glob("worktrees/*"):
        with contextlib.suppress(FileNotFoundError):
            place = (admin / os.fsdecode((admin / "gitdir").read_bytes()).rstrip("\n")).resolve().parent
            if place == path and (admin / "locked").read_bytes().strip() == _HALF_MADE:
                shutil.rmtree(path, ignore_errors=True)
                shutil.rmtree(admin)


@contextlib.contextmanager
def _alone(project: Project) -> Generator[None]:
    """Git inherits the lock, since it goes on when its caller is killed."""
    with open(os.path.join(project.folder, "checking-out"), "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        os.set_inheritable(file.fileno(), True)
        yield
        fcntl.flock(file, fcntl.LOCK_UN)  # a filter of git's may have left a daemon behind
