"""A command's end of the control socket: starting a supervisor, waking it, and waiting on it.

The socket carries no commands. Connecting wakes the supervisor, which answers with one byte once it has
looked at the store, and with one more after each change. The end of the stream is the end of the supervisor.
"""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Generator
from typing import Self

from ..domain.errors import CohorteError, Refusal
from ..ports.local.launching import module_command
from ..storage import rows
from .project import Project

SERVING, CHANGED = b"+", b"."
STARTUP_SECONDS = 90.0
_ANSWER_SECONDS = 30.0
_LONGEST_SOCKET_PATH = 100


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
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def wait(self, seconds: float | None = None) -> bool:
        """Until something changes or the time is up. False when the supervisor has gone."""
        self._connection.settimeout(None if seconds is None else min(max(seconds, 0.001), 86400))
        try:
            return bool(self._connection.recv(1 << 16))
        except TimeoutError:
            return True
        except ConnectionError:
            return False


def connect(project: Project, seconds: float = _ANSWER_SECONDS) -> Link | None:
    """None unless a supervisor answered."""
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(seconds)
    with contextlib.suppress(OSError), short_path(project.control_socket) as path:
        connection.connect(path)
        if connection.recv(1) == SERVING:
            return Link(connection)
    connection.close()
    return None


def ensure_supervisor(project: Project) -> Link:
    """Any number of commands may race here: the repository's lock lets one supervisor through."""
    deadline = time.monotonic() + STARTUP_SECONDS
    while time.monotonic() < deadline:
        if link := connect(project):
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
    pid, serving, elsewhere = project.holder()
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
            unfinished = Project(project.root, project.common_dir, elsewhere).open_database().read(rows.unfinished_runs)
        if unfinished:
            raise Refusal(
                f"This repository has an unfinished run, {unfinished[0].id}, in the data directory {elsewhere}.",
                f"Pass `--data-dir {elsewhere}` to go on with it, or to end it with `cohorte fleet down --abandon`.",
                code="RUN_UNFINISHED",
            )


def _spawn(project: Project) -> None:
    """Returns when the new process serves, or has left because another one does."""
    command = [*module_command("supervisor.main"), project.root, project.common_dir, project.data_dir]
    with open(project.log, "ab") as log:
        started = subprocess.run(
            command,
            cwd=project.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
            check=False,
        )
    if started.stdout != SERVING:
        advice = f"See {project.log}, mend the cause, then run `cohorte fleet up --resume`."
        cause = json.loads(started.stdout or '"it ended with no word"')
        raise CohorteError(f"The supervisor could not start: {cause}", advice, impact="The run is stored, and idle.")
