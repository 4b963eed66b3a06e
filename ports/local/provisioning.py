"""What a worktree needs beyond its commit: ignored files, installed packages, ports, and its own code first."""

import contextlib
import fnmatch
import json
import os
import re
import shutil
import socket
import threading
from collections.abc import Callable, Collection
from functools import cache
from hashlib import sha256
from pathlib import Path

from ...domain.plan import Step, Workshop
from ...domain.scope import Scope
from ..git.process import Git
from .folder import Command, read_json
from .worktree import Worktree

PORT_COUNT = 10
_PORTS = range(20_000, 32_000, PORT_COUNT)  # below the ports that Linux hands out by itself

# An agent must not be charged with, nor a check helped by, what setup left lying about.
# It runs outside any sandbox, so it runs no hook: one may be a file of the worktree.
_TIDY = """git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c submodule.recurse=false "$@"; }
git checkout --quiet -- . && left=$(git status --porcelain --ignore-submodules) || exit
[ -z "$left" ] || { echo "$left"; echo "Setup left these files, which git does not ignore. Add them to .gitignore."; exit 1; }"""  # noqa: E501


class Provisioner:
    def __init__(self, checkout: str, port_claims: Path) -> None:
        self._checkout, self._port_claims = checkout, port_claims
        self._lock = threading.Lock()
        self._ports: dict[Path, int] = {}

    def variables(self, worktree: Worktree, workshop: Workshop) -> dict[str, str]:
        base = str(self._port_base(worktree.path))
        variables = {"PORT": base, "COHORTE_PORT_BASE": base, "COHORTE_PORT_COUNT": str(PORT_COUNT)}
        if workshop.import_paths:
            inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
            foreign = [entry for entry in inherited if entry and not Path(entry).is_relative_to(self._checkout)]
            own = [os.path.normpath(worktree.path / folder) for folder in workshop.import_paths]
            variables["PYTHONPATH"] = os.pathsep.join([*own, *foreign])
        return variables

    def _port_base(self, worktree: Path) -> int:
        """Claimed by a link in the data directory, so it is the worktree's alone, and the same after a restart."""
        with self._lock:
            if worktree not in self._ports:
                self._port_claims.mkdir(parents=True, exist_ok=True)
                claims = {claim.readlink(): int(claim.name) for claim in self._port_claims.iterdir()}
                self._ports = {owner: base for owner, base in claims.items() if owner.exists()}
            taken = set(self._ports.values()) if worktree not in self._ports else set[int]()
            for base in (base for base in _PORTS if base not in taken):
                if worktree in self._ports:
                    break
                claim = self._port_claims / str(base)
                if not claim.exists() and all(map(_is_free, range(base, base + PORT_COUNT))):
                    claim.unlink(missing_ok=True)  # its worktree is gone
                    with contextlib.suppress(FileExistsError):
                        claim.symlink_to(worktree)
                        self._ports[worktree] = base
            if worktree not in self._ports:
                raise OSError(f"no free range of ports from {_PORTS.start} to {_PORTS.stop}")
            return self._ports[worktree]

    def copy_included(self, git: Git, folder: Path, workshop: Workshop) -> None:
        copy_ignored(git, Path(self._checkout), folder, workshop.include)


def copy_ignored(git: Git, source: Path, folder: Path, paths: tuple[str, ...]) -> None:
    """Only those that the commit in `folder` ignores: any other would be taken for a job's work, and stored."""
    if not paths:
        return
    listed = os.fsencode("".join(f"{path}\0" for path in paths))
    by_pattern = git.with_variables({"GIT_LITERAL_PATHSPECS": "0"})
    for path in by_pattern("check-ignore", "-z", "--stdin", stdin=listed, allow=None).fields:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            theirs, ours = (source / path).stat(), folder / path
            if not ours.is_file() or (ours.stat().st_size, ours.stat().st_mtime_ns) != (
                theirs.st_size,
                theirs.st_mtime_ns,
            ):
                ours.parent.mkdir(parents=True, exist_ok=True)
                ours.unlink(missing_ok=True)
                shutil.copy2(source / path, ours)


def due_setup(worktree: Worktree, workshop: Workshop, build: Callable[[Step, str], Command]) -> list[Command]:
    """The steps whose lock files are not those that they last ran on here, and all steps after the first of them."""
    if not workshop.setup:
        return []
    files = worktree.git("ls-files", "-z", "--stage").fields
    stamps = worktree.path.with_suffix(".setup")
    stamps.mkdir(exist_ok=True)
    due: list[Command] = []
    done: dict[str, str] = {}
    for name, step in workshop.setup.items():
        watched = Scope(step.paths) if step.paths else None
        inputs = [entry for entry in files if _matters(entry.partition("\t")[2], watched, workshop)]
        key = json.dumps(
            [sha256(ascii((step, inputs)).encode()).hexdigest(), *(each.partition("\t")[2] for each in inputs)]
        )
        stamp = stamps / sha256(name.encode()).hexdigest()[:16]
        if due or not stamp.exists() or stamp.read_text() != key:
            stamp.unlink(missing_ok=True)
            due.append(build(step, f"setup {name}"))
            done[str(stamp)] = key
    if due:
        due.append(build(Step(("sh", "-c", _TIDY)), ""))
        due[-1]["stamps"] = done
    return due


def forget_setup(worktree: Worktree, changed: Collection[str]) -> None:
    """An agent that changed a step's input may have installed from it, so what the step left is no longer known."""
    for stamp in worktree.path.with_suffix(".setup").glob("*"):
        if not set(changed).isdisjoint(read_json(str(stamp)) or changed):
            stamp.unlink()


def command(step: Step, folder: Path, wall: float, label: str = "") -> Command:
    cwd = os.path.normpath(folder / step.cwd)
    return Command(
        argv=list(step.argv),
        cwd=cwd,
        env=dict(step.env),
        wall=step.timeout or wall,
        label=label,
        stamps={},
        confined=False,
        refusal="",
        inherits=list(step.inherits),
    )


def _matters(path: str, watched: Scope | None, workshop: Workshop) -> bool:
    return watched.covers(path) if watched else bool(_names(workshop.lock_files).match(path.rpartition("/")[2]))


@cache
def _names(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "$^")


def _is_free(port: int) -> bool:
    with socket.socket() as probe, contextlib.suppress(OSError):
        probe.bind(("127.0.0.1", port))
        return True
    return False
