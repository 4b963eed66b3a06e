"""The command's end of `standby.py`. It imports little, as it is of use only early."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Generator

from .project import Project

_standing_by: dict[Project, subprocess.Popen[bytes]] = {}


@contextlib.contextmanager
def standing_by(project: Project) -> Generator[None]:
    """Within it a supervisor starts sooner, since its code is loaded meanwhile."""
    if project.holder().pid is None:
        script = os.path.join(os.path.dirname(__file__), "standby.py")
        standby = _standing_by[project] = subprocess.Popen(
            [sys.executable, "-P", script, "cohorte.supervisor.main", *project.places],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        from . import builds

        assert standby.stdin
        with contextlib.suppress(OSError):  # it is only a head start
            os.write(standby.stdin.fileno(), json.dumps(builds.stamped_path(project.data_dir)).encode() + b"\n")
    try:
        yield
    finally:
        stand_down(project)


def is_given(project: Project) -> bool:
    return project in _standing_by


def go_ahead(project: Project, copy: str) -> bytes:
    """What the supervisor said as it started. Nothing if none stood by, or if that one has gone."""
    standby = _standing_by.pop(project, None)
    return standby.communicate(json.dumps([copy, project.folder, project.log]).encode())[0] if standby else b""


def stand_down(project: Project) -> None:
    if unused := _standing_by.pop(project, None):
        unused.kill()
        unused.communicate()
