"""Confinement by bubblewrap: the machine is read-only, its private places are hidden, and few folders can be written.

There is no `--die-with-parent`: it would kill the program at a stop, with no grace. The runner ends what is left.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import PurePath

from ..agents.credentials import credential_stores
from ..agents.policy import Places
from .folder import JobFolder

REMEDY = (
    "Install bubblewrap (the package `bubblewrap`, on Linux) and let it make user namespaces, "
    "so that `bwrap --unshare-all --ro-bind / / --proc /proc true` works; or remove `sandbox = true`."
)
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--new-session")
_MACHINE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
_SHARED_FOLDERS = ("/tmp", "/var/tmp", "/run", "/var/run")
_SYSTEM_LINKS = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver")  # they may lead into /run
# Tools that must write a cache, and would look for it in a home that is read-only.
_CACHES = {
    "XDG_CACHE_HOME": "cache",
    "XDG_STATE_HOME": "state",
    "npm_config_cache": "cache/npm",
    "YARN_CACHE_FOLDER": "cache/yarn",
    "UV_CACHE_DIR": "cache/uv",
    "PIP_CACHE_DIR": "cache/pip",
    "GOCACHE": "cache/go-build",
}
_PROBE_SECONDS = 20


class SandboxMissing(OSError):
    pass


class _View(Enum):
    PRIVATE = auto()  # an empty folder of its own
    HIDDEN = auto()
    READ = auto()
    WRITE = auto()


@dataclass(frozen=True)
class Grants:
    """Absolute paths beyond the worktree. One that does not exist is left out."""

    read: Sequence[str] = ()
    write: Sequence[str] = ()
    network: bool = True


def confine(
    argv: Sequence[str],
    folder: JobFolder,
    worktree: str,
    places: Places,
    grants: Grants,
    *,
    cwd: str | None = None,
    may_edit: bool = True,
    environment: Mapping[str, str] = os.environ,
) -> list[str]:
    """The command that runs `argv` confined. It makes the job's scratch folder, which the runner removes.

    The caller chooses the environment. With no bubblewrap it raises `SandboxMissing`.
    """
    program = _program()
    os.makedirs(folder.scratch, mode=0o700, exist_ok=True)
    home = environment.get("HOME") or os.path.expanduser("~")
    temporary = {environment.get(name, "") for name in ("TMPDIR", "XDG_RUNTIME_DIR")} - {"/", home}
    views = {"/": _View.READ} | _all(_View.PRIVATE, (*_SHARED_FOLDERS, *temporary))
    needed = [home, *_SYSTEM_LINKS, *_tools(argv, environment)]
    views = _all(_View.READ, needed) | views
    stores = (str(store) for each in {home, os.path.expanduser("~")} for store in credential_stores(each))
    hidden = _all(_View.HIDDEN, (*stores, places.data_dir, *_sockets(environment)))
    views = {path: view for path, view in views.items() if not any(map(PurePath(path).is_relative_to, hidden))}
    views |= hidden | _all(_View.READ, grants.read) | _all(_View.WRITE, grants.write)
    views |= _all(_View.READ, (places.checkout, places.git_folder)) | _all(_View.HIDDEN, [places.data_dir])
    views |= _all(_View.WRITE if may_edit else _View.READ, [worktree]) | _all(_View.WRITE, [folder.scratch])
    views |= _all(_View.READ, [folder.prompt]) | _all(_View.WRITE, [folder.outbox])
    # Not resolved: an earlier job may have left a link here.
    if os.path.isfile(pointer := os.path.join(os.path.realpath(worktree), ".git")) and not os.path.islink(pointer):
        views[pointer] = _View.READ
    variables = {"COHORTE_SCRATCH": folder.scratch, "TMPDIR": "/tmp", "XDG_RUNTIME_DIR": "/tmp"}
    for name, place in _CACHES.items():
        if not any(PurePath(environment.get(name, "")).is_relative_to(path) for path in grants.write):
            variables[name] = os.path.join(folder.scratch, place)
    return [
        program,
        *_ISOLATION,
        *(["--share-net"] if grants.network else []),
        *_MACHINE,
        # Root needs no capability to change the kernel's settings.
        *(["--ro-bind", "/proc/sys", "/proc/sys"] if os.geteuid() == 0 else []),
        *_mounts(views, (*needed, *grants.read, *grants.write)),
        *(word for name, value in variables.items() for word in ("--setenv", name, value)),
        *("--chdir", cwd or worktree, "--", *argv),
    ]


def probe() -> str | None:
    """Why no sandbox can be made here; None if one can."""
    try:
        argv = [_program(), *_ISOLATION, *_MACHINE, "--tmpfs", "/tmp", "--chdir", "/", "--", "/bin/sh", "-c", ":"]
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    said = " ".join(done.stderr.decode(errors="replace").split())[-300:]
    return (
        f"bubblewrap cannot make a sandbox here ({said or f'exit code {done.returncode}'})" if done.returncode else None
    )


def _program() -> str:
    if sys.platform != "linux":
        raise SandboxMissing("bubblewrap runs only on Linux")
    if not (found := shutil.which("bwrap")):
        raise SandboxMissing("bubblewrap (`bwrap`) is not on PATH")
    return os.path.abspath(found)


def _all(view: _View, paths: Iterable[str]) -> dict[str, _View]:
    return {os.path.realpath(path): view for path in paths if os.path.isabs(path) and os.path.exists(path)}


def _tools(argv: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    """What the command needs, should it lie in a folder that is made private: its PATH, and the paths that it names."""
    search = environment.get("PATH", os.defpath)
    found = [*search.split(os.pathsep), *argv[1:]]
    if program := shutil.which(argv[0], path=search):
        real = os.path.realpath(program)
        found += [program, real, os.path.dirname(program), os.path.dirname(real)]
        found += [str(each) for each in PurePath(real).parents if each.name == "node_modules"]
    # A program in `bin` has its libraries beside it.
    prefixes = [os.path.dirname(path) for path in found if os.path.basename(path) == "bin"]
    return [*found, *(prefix for prefix in prefixes if os.path.isdir(f"{prefix}/lib"))]


def _sockets(environment: Mapping[str, str]) -> set[str]:
    """A read-only mount does not stop a connection, so each socket that is open on this machine is covered."""
    paths = {environment.get("SSH_AUTH_SOCK", ""), environment.get("DOCKER_HOST", "").removeprefix("unix://")}
    with open("/proc/net/unix", "rb") as table:
        paths |= {os.fsdecode(line.rstrip(b"\n").split(None, 7)[-1]) for line in table}
    return {path for path in paths if not os.path.isfile(path) and not os.path.isdir(path)}


def _mounts(views: Mapping[str, _View], named: Iterable[str]) -> list[str]:
    """Outer paths come first, so the innermost rule holds."""

    def around(path: str) -> _View:
        return next((views[outer] for outer in map(str, PurePath(path).parents) if outer in views), _View.READ)

    words: list[str] = []
    seals: list[str] = []
    for path, view in sorted(views.items()):
        outer = around(path)
        if path == "/" or PurePath(path).parts[1] == "proc" or (view is outer and view is not _View.PRIVATE):
            continue
        if view is _View.PRIVATE:
            words += ["--tmpfs", path]
        elif view is not _View.HIDDEN:
            words += ["--bind" if view is _View.WRITE else "--ro-bind", path, path]
        elif os.path.isdir(path):
            words += ["--tmpfs", path]
            seals += ["--remount-ro", path]
        elif outer is not _View.PRIVATE:
            words += ["--ro-bind", os.devnull, path]
    for path in sorted({os.path.normpath(path) for path in named if os.path.isabs(path) and os.path.exists(path)}):
        link = next((str(each) for each in reversed(PurePath(path, "_").parents) if os.path.islink(each)), None)
        if link and around(link) is _View.PRIVATE and link not in words:
            words += ["--symlink", os.path.realpath(link), link]
    return words + seals
