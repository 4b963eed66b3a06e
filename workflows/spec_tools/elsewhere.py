"""`spec check --branch` and `--all-branches`: the same gate, in each branch's worktree or in a passing copy."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Generator
from dataclasses import replace

from ...domain.errors import NotFound
from ...ports import locks
from ...ports.git.process import Git
from .. import preflight
from ..context import Context
from ..other_branches import Branch, branches_meant
from .checking import CheckRequest, Fault, Verdict, check_here

_OF_NO_BRANCH = ("expired-claim", "overlapping-claims")
_PREFIX = "cohorte-check-"
_COPY = re.compile(rf"worktree (.*/{_PREFIX}\w{{8}}/check)", re.DOTALL)


def check_branches(context: Context, request: CheckRequest) -> Verdict:
    git, verdicts, lacking = preflight.checked_git(context.project), dict[str, Verdict](), dict[str, NotFound]()
    _clear_left_copies(git)
    branches = branches_meant(git, context.project.root, request.branch, request.all_branches)
    for branch in branches:
        try:
            verdicts[branch.name] = _check(context, request, git, branch)
        except NotFound as error:  # a spec that was named need not be on each
            lacking[branch.name] = error
    if not verdicts:
        raise next(iter(lacking.values()))
    if len(branches) == 1:
        return verdicts[branches[0].name]
    findings = list(dict.fromkeys(_labelled(each, name) for name in verdicts for each in verdicts[name].findings))
    errors = sum(each.severity == "error" for each in findings)
    features = list(dict.fromkeys(name for each in verdicts.values() for name in each.features))
    notes = [f"@{name}: {note}" for name, each in verdicts.items() for note in each.notes]
    notes += [f"@{name}: {error.message}" for name, error in lacking.items()]
    passed = all(each.passed for each in verdicts.values())
    return Verdict(passed, features, errors, len(findings) - errors, findings, notes)


def _labelled(fault: Fault, branch: str) -> Fault:
    return fault if fault.code in _OF_NO_BRANCH else replace(fault, branch=branch)


def _check(context: Context, request: CheckRequest, git: Git, branch: Branch) -> Verdict:
    project = context.project
    if branch.is_here:
        return check_here(context, request)
    with contextlib.nullcontext(branch.worktree) if branch.worktree else _copy(git, branch.commit) as root:
        below = os.path.join(root, os.path.relpath(os.path.realpath(context.cwd), project.root))
        there = Context(below if os.path.isdir(below) else root, project.data_dir)
        return check_here(there, request, None if branch.worktree else (context, branch.commit))


@contextlib.contextmanager
def _copy(git: Git, commit: str) -> Generator[str]:
    """Its folder is locked from before git knows of it, so one with no lock was left by a kill."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as folder, _locking(folder):
        git("worktree", "add", "--quiet", "--detach", place := os.path.join(os.path.realpath(folder), "check"), commit)
        try:
            yield place
        finally:
            git("worktree", "remove", "--force", place, allow=None)


def _clear_left_copies(git: Git) -> None:
    listed = git("worktree", "list", "--porcelain", "-z").fields
    for place in (found[1] for line in listed if (found := _COPY.fullmatch(line))):
        folder = os.path.dirname(place)
        with contextlib.suppress(OSError), _locking(folder) as is_left:
            if is_left:
                shutil.rmtree(place, ignore_errors=True)  # git refuses one that is half removed
                git("worktree", "remove", "--force", "--force", place, allow=None)
                os.rmdir(folder)


@contextlib.contextmanager
def _locking(folder: str) -> Generator[bool]:
    """Gives whether no one else holds it, as no one does if the system has cleared it away."""
    if not os.path.lexists(folder):
        yield True
        return
    fd = os.open(folder, os.O_RDONLY)
    try:
        yield locks.try_flock(fd)
    finally:
        os.close(fd)
