"""Reading all that is stored of a project, in order to check it."""

import json
from collections.abc import Iterator
from hashlib import sha256

from ..domain.events import Event
from ..domain.replay import States
from .database import Tx

_OURS = "run IN (SELECT id FROM runs WHERE project = ?)"


def logged_events(tx: Tx) -> Iterator[Event]:
    for (line,) in tx.connection.execute("SELECT line FROM events WHERE project = ? ORDER BY seq", (tx.project,)):
        yield Event(**json.loads(line))


def stored_states(tx: Tx) -> States:
    queries = (
        "SELECT id, state FROM runs WHERE project = ?",
        f"SELECT run, id, state FROM features WHERE {_OURS}",
        f"SELECT run, feature, id, state FROM tasks WHERE {_OURS}",
        f"SELECT run, feature, task, role, number, state FROM attempts WHERE {_OURS}",
    )
    runs, features, tasks, attempts = ({row[:-1]: row[-1] for row in tx.rows(sql, tx.project)} for sql in queries)
    return States(runs, features, tasks, attempts)


def pin(tx: Tx, run: str) -> tuple[str, int]:
    """The build that started a run, and its format. They are read as JSON, since the rest may not decode."""
    sql = """SELECT json_extract(CAST(content AS TEXT), '$.settings.build', '$.settings.run_format')
             FROM revisions JOIN artifacts ON hash = plan WHERE run = ? AND number = 1"""
    build, run_format = json.loads(tx.value(sql, run) or "[null, null]")
    return build or "", run_format or 0


def damaged_artifacts(tx: Tx) -> list[str]:
    """Of all projects, since they share them."""
    found = tx.connection.execute("SELECT hash, content FROM artifacts")
    return [digest for digest, content in found if sha256(content).hexdigest() != digest]
