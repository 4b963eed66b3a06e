"""Whether this build can take over a stored run, and whether a supervisor of another build can read a command."""

from enum import EnumType
from functools import cache
from hashlib import sha256
from typing import Any, get_args

from ..domain.commands import Command
from ..domain.errors import Refusal
from ..domain.records import field_types
from ..storage import attempts, audit, inbox, rows, runs
from ..storage.database import Database, Tx
from . import builds
from .project import Project

# Raise it when an older build would misread this one's job folders, refs or stored values. A field that is merely
# added needs no new number: an older build cannot decode it, and refuses.
RUN_FORMAT = 2


def command_shapes() -> dict[str, str]:
    return {kind.__name__: sha256(_shape(kind).encode()).hexdigest()[:8] for kind in get_args(Command)}


def refuse_unreadable(project: Project, database: Database, command: Command) -> None:
    """Before a command is posted. A supervisor that is live, or about to be restarted, keeps its build."""
    holder, name = project.holder(), type(command).__name__
    pids = " ".join(str(pid) for pid in (project.watcher().pid, holder.pid) if pid)
    if pids and holder.commands and holder.commands.get(name) != command_shapes()[name]:
        raise Refusal(
            f"The run's supervisor is of another build ({holder.build}), which cannot read this command.",
            f"Hand the run over: `kill {pids}`, which leaves its agents working, then `cohorte fleet up --resume`.",
            code="BUILD_DIFFERS",
        )
    if not pids:
        refuse_newer_runs(project, database, builds.own_id())


def refuse_newer_runs(project: Project, database: Database, build: str) -> None:
    last = project.holder()
    for run in database.read(rows.unfinished_runs):
        pinned, run_format = database.read(lambda tx, run=run: audit.pin(tx, run.id))
        culprit = None
        if last.run_format > RUN_FORMAT and last.started_at > run.started_at:  # a newer one took it over
            culprit = last.build
        elif run_format > RUN_FORMAT:
            culprit = pinned
        elif {pinned, last.build or build} != {build} and not database.read(lambda tx, run=run: _decodes(tx, run)):
            culprit = pinned if pinned != build else last.build
        if culprit is not None:
            raise Refusal(
                f"Run {run.id} was written by a newer cohorte (build {culprit}), and this one ({build}) is too old.",
                "Install that build or a later one, then run `cohorte fleet up --resume`.",
                code="RUN_NEWER",
            )


def _decodes(tx: Tx, run: rows.RunRow) -> bool:
    try:
        runs.plan(tx, run.id, run.revision)
        inbox.unhandled(tx, run.id)
        for attempt in attempts.of_run(tx, run.id):
            attempts.standing(tx, attempt.id)
        for feature in rows.features(tx, run.id):
            runs.find_problem(tx, run.id, feature.id)
    except (KeyError, ValueError, TypeError, Refusal):
        return False
    return True


@cache
def _shape(kind: Any) -> str:
    if isinstance(kind, EnumType):
        return str(sorted(kind.__members__))
    if (fields := field_types(kind)) is not None:
        return str(sorted((name, _shape(hint)) for name, hint in fields.items()))
    return "".join(map(_shape, get_args(kind)))
