"""A command's end of the control socket: starting a supervisor, waking it, and waiting on it.

The socket carries no commands. Connecting wakes the supervisor, which answers with one byte once it has
looked at the store, and with one more after each change. The end of the stream is the end of the supervisor.
While a watcher is there to start another, a link waits for that one.
"""

import contextlib
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator
from typing import Self

from ..domain.errors import CohorteError, Refusal
from ..ports.local.launching import module_command
from ..storage import projects, rows
from ..storage.database import Tx
from . import head_start
from .project import Project

SERVING, CHANGED = b"+", b"."
STARTUP_SECONDS = 90.0
_ANSWER_SECONDS = 30.0
_LONGEST_SOCKET_PATH = 100
_RESTART_PAUSE_SECONDS = 0.1


@contextlib.contextmanager
def short_path(path: str) -> Generator[str]:
    """A way to a socket that fits in its address, however deep the data directory is."""
    if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH:
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="cohorte-", dir="/tmp") as folder:
        os.symlink(os.path.dirname(path), f"{folder}/d")
        yield f"{folder}/d/{os.path.basename(path)}"


class Link:
    def __init__(self, project: Project, connection: socket.socket | None) -> None:
        self._project, self._connection = project, connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def wait(self, seconds: float | None = None) -> bool:
        """Until something changes or the time is up. False when the supervisor has gone for good."""
        if not self._connection:
            time.sleep(min(_RESTART_PAUSE_SECONDS, _RESTART_PAUSE_SECONDS if seconds is None else max(seconds, 0)))
            self._connection = _call(self._project, min(_ANSWER_SECONDS, max(seconds or _ANSWER_SECONDS, 0.5)))
            return bool(self._connection or self._project.watcher().pid)
        self._connection.settimeout(None if seconds is None else min(max(seconds, 0.001), 86400))
        try:
            if self._connection.recv(1 << 16):
                return True
        except TimeoutError:
            return True
        except ConnectionError:
            pass
        self.close()
        return self._project.watcher().pid is not None


def connect(project: Project, seconds: float = _ANSWER_SECONDS) -> Link | None:
    """None unless a supervisor answered."""
    connection = _call(project, seconds)
    return connection and Link(project, connection)


def listener_of(path: str) -> int | None:
    """The pid of the process that listens on a socket."""
    with socket.socket(socket.AF_UNIX) as connection, contextlib.suppress(OSError), short_path(path) as address:
        connection.settimeout(_ANSWER_SECONDS)
        connection.connect(address)
        if sys.platform == "linux":
            return struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
        return connection.getsockopt(0, 2)  # SOL_LOCAL and LOCAL_PEERPID; untried
    return None


def _call(project: Project, seconds: float) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(seconds)
    with contextlib.suppress(OSError), short_path(project.control_socket) as path:
        connection.connect(path)
        if connection.recv(1) == SERVING:
            return connection
    connection.close()
    return None


def ensure_supervisor(project: Project) -> Link:
    """Any number of commands may race here: the repository's lock lets one supervisor through."""
    deadline = time.monotonic() + STARTUP_SECONDS
    while time.monotonic() < deadline:
        if link := connect(project):
            head_start.stand_down(project)
            return link
        if project.holder().pid is None:
            _spawn(project)
        else:
            time.sleep(0.02)  # one is starting, or leaving
    raise CohorteError(
        f"The supervisor (process {project.holder().pid}) holds the repository and does not answer.",
        f"See {project.log}. If it hangs, kill it and run `cohorte fleet up --resume`; nothing is lost.",
        retryable=True,
    )


def refuse_other_data_dir(project: Project) -> None:
    """The repository's last supervisor may have kept its runs somewhere else, or somewhere that is gone."""
    pid, serving, elsewhere, *_ = project.holder()
    if (
        serving
        and elsewhere
        and not os.path.exists(Project(project.root, project.common_dir, elsewhere).control_socket)
    ):
        raise Refusal(
            f"A supervisor (process {pid}) still holds this repository, but its data directory {elsewhere} is gone.",
            f"End it with `kill {pid}`, and end any agents of its run, then try again.",
            code="RUN_UNFINISHED",
        )
    if elsewhere and elsewhere != project.data_dir:
        unfinished: list[rows.RunRow] = []
        with contextlib.suppress(CohorteError):
            unfinished = Project(project.root, project.common_dir, elsewhere).look().read(_runs_in_the_way)
        if unfinished:
            is_v3 = unfinished[0].workflow in rows.V3_WORKFLOWS
            end = f"cancel {unfinished[0].id}" if is_v3 else "fleet down --abandon"
            raise Refusal(
                f"This repository has an unfinished run, {unfinished[0].id}, in the data directory {elsewhere}.",
                f"Pass `--data-dir {elsewhere}` to go on with it, or to end it with `cohorte {end}`.",
                code="RUN_UNFINISHED",
            )


def _runs_in_the_way(tx: Tx) -> list[rows.RunRow]:
    """A run of `loop` that is paused, or waits to be shipped, holds only its own branch."""
    from ..actors.run_state import needs_a_fleet

    return [run for run in rows.unfinished_runs(tx) if run.workflow not in rows.V3_WORKFLOWS or needs_a_fleet(tx, run)]


def ensure_watcher(project: Project) -> None:
    """Call it once a supervisor serves. Returns when a watcher watches, or has found nothing left to watch."""
    from .builds import keep

    holder = project.holder()
    if holder.serving and not holder.build:
        raise Refusal(
            "The run's supervisor is of a build that cannot be restarted.",
            f"Run `kill {holder.pid}`, which leaves its agents working, then `cohorte fleet up --resume --restart`.",
            code="BUILD_DIFFERS",
        )
    if not project.watcher().pid:
        python, *rest = module_command("supervisor.watcher", keep(project.data_dir))
        _detach(project, [python, "-S", *rest])


def _spawn(project: Project) -> None:
    """Returns when the new process serves, or has left because another one does."""
    from . import builds, compatibility

    copy = ""
    with contextlib.suppress(OSError):  # during an upgrade; `keep` tells of it
        copy = builds.path_of(project.data_dir) if head_start.is_given(project) else ""
    copy = copy or builds.keep(project.data_dir)
    with contextlib.closing(project.create_database()) as database:
        compatibility.refuse_newer_runs(project, database, builds.id_of(copy))
        projects.ensure_registered(database, project.root)
        if not project.watcher().pid:  # what an earlier one had to say is history
            with contextlib.suppress(FileNotFoundError):
                os.truncate(project.watcher_lock, 0)
        word = head_start.go_ahead(project, copy)
        word = word or _detach(project, module_command("supervisor.main", copy := builds.keep(project.data_dir)))
        if word != SERVING and not builds.is_whole(copy):
            with contextlib.suppress(FileNotFoundError):  # another command has found it too
                os.unlink(copy)
            word = _detach(project, module_command("supervisor.main", builds.keep(project.data_dir)))
    if word != SERVING:
        advice = f"See {project.log}, mend the cause, then run `cohorte fleet up --resume`."
        cause = json.loads(word or '"it ended with no word"')
        raise CohorteError(f"The supervisor could not start: {cause}", advice, impact="The run is stored, and idle.")


def _detach(project: Project, command: list[str]) -> bytes:
    """What the process said before it let go of its standard output."""
    with open(project.log, "ab") as log:
        return subprocess.run(
            [*command, *project.places],
            cwd=project.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
            check=False,
        ).stdout
