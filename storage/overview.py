"""Reading runs and requests of all projects, for Cohorte V3's records."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..domain.events import Event
from ..domain.states import RunState
from .database import Tx

_OF_RUN = "WHERE run = ?"
# What an export holds of each table. Prompts, commands and their output are in none of these columns.
_EXPORTED = {
    "tasks": f"SELECT id, feature AS feature_id, title, state AS status, commit_id AS 'commit' FROM tasks {_OF_RUN}",
    "attempts": f"""SELECT feature AS feature_id, nullif(task, '') AS task_id, role, number AS ordinal, state AS status,
        agent, base AS base_commit, candidate AS 'commit', cost AS estimated_cost, tokens, started_at, ended_at
        FROM attempts {_OF_RUN} ORDER BY id""",
    "sessions": f"""SELECT standing ->> '$.session' AS session_ref, agent, role, feature AS feature_id,
        nullif(task, '') AS task_id, number AS ordinal FROM attempts {_OF_RUN} AND session_ref != '' ORDER BY id""",
    "findings": f"SELECT feature AS feature_id, severity, path, line, message, status FROM findings {_OF_RUN}",
    "effects": """SELECT key AS id, kind, state AS status FROM effects
        WHERE project = (SELECT project FROM runs WHERE id = ?1)
        AND (key GLOB '* ' || ?1 || '[/ ]*' OR key GLOB '* refs/cohorte/' || ?1 || '/*'
             OR key IN (SELECT 'merge ' || id FROM attempts WHERE run = ?1
                        UNION SELECT 'land ' || id FROM attempts WHERE run = ?1))""",
}


class Summary(NamedTuple):
    id: str
    project: str
    workflow: str
    state: RunState
    version: int
    candidate: str | None
    started_at: float
    ended_at: float | None
    changed_at: str | None


def runs(tx: Tx, run: str | None = None) -> list[Summary]:
    """All of them, oldest first, or that of this id."""
    columns = "id, project, workflow, state, version, candidate, started_at, ended_at, changed_at"
    where, values = ("ORDER BY position", ()) if run is None else ("WHERE id = ?", (run,))
    found = tx.rows(f"SELECT {columns} FROM runs {where}", *values)
    return [Summary(name, project, workflow, RunState(state), *rest) for name, project, workflow, state, *rest in found]


def ship_subject(tx: Tx, run: str) -> str | None:
    return tx.value("SELECT subject FROM approvals WHERE run = ? AND gate = 'ship' ORDER BY id DESC LIMIT 1", run)


def runs_with_requests(tx: Tx) -> list[str]:
    return [run for (run,) in tx.rows("SELECT run FROM approvals GROUP BY run ORDER BY min(id)")]


def last_role(tx: Tx, run: str) -> str | None:
    """Of its latest attempt, or `ship` if it has asked to be shipped since."""
    sql = """SELECT role FROM (
                 SELECT role, started_at AS at, id FROM attempts WHERE run = ?1 AND role NOT IN ('manager', 'main')
                 UNION ALL SELECT 'ship', requested_at, 9e99 FROM approvals WHERE run = ?1 AND gate IN ('ship', 'pr')
             ) ORDER BY at DESC, id DESC LIMIT 1"""
    return tx.value(sql, run)


def fixes(tx: Tx, run: str) -> int:
    sql = "SELECT count(*) FROM attempts WHERE run = ? AND role = 'fixer' AND state IN ('succeeded', 'failed')"
    return tx.value(sql, run)


def outage(tx: Tx, run: str) -> str | None:
    """Its cause, if one holds up the run and none of its agents works."""
    sql = """SELECT cause FROM waits JOIN outages ON instr(' ' || key || ' ', ' ' || account || ' ')
             WHERE run = ?1 AND key GLOB 'accounts *' AND slot_of IS NULL AND coalesce(until > ?2, 1)
             AND NOT EXISTS (SELECT 1 FROM attempts WHERE run = ?1 AND state = 'working' AND ended_at IS NULL)
             ORDER BY cause = 'login' DESC, cause = 'limit' DESC"""
    return tx.value(sql, run, tx.now)


def uncertainty(tx: Tx, run: str) -> str | None:
    return tx.value("SELECT trouble FROM deliveries WHERE run = ? AND trouble = 'uncertain'", run)


def forge_of(tx: Tx, event: Event) -> str | None:
    return tx.value("SELECT remote ->> 'forge' FROM deliveries WHERE run = ? AND feature = ?", event.run, event.feature)


def planned_features(tx: Tx, run: str) -> list[str]:
    """Those that it started with."""
    sql = """SELECT value ->> 'id' FROM revisions JOIN artifacts ON hash = plan,
             json_each(CAST(content AS TEXT), '$.features') WHERE run = ? AND number = 1"""
    return [name for (name,) in tx.rows(sql, run)]


def notes_of(tx: Tx, event: Event) -> dict[str, Any]:
    """Of this event's attempt. They are settled once it has ended."""
    sql = """SELECT notes FROM attempts
             WHERE run = ? AND feature = ? AND task = ? AND role = ? AND number = ?"""
    about = (event.data.get("role"), event.data.get("attempt"))
    return json.loads(tx.value(sql, event.run, event.feature, event.task or "", *about) or "{}")


def events_between(tx: Tx, project: str, run: str, after: int, before: int) -> Iterator[Event]:
    """Without those of agents."""
    sql = """SELECT line FROM events WHERE project = ? AND seq > ? AND seq < ? AND kind NOT GLOB 'agent.*'
             AND line ->> '$.run' = ? ORDER BY seq"""
    return (Event(**json.loads(line)) for (line,) in tx.rows(sql, project, after, before, run))


def exported(tx: Tx, run: str) -> dict[str, list[dict[str, Any]]]:
    tables: dict[str, list[dict[str, Any]]] = {}
    for name, sql in _EXPORTED.items():
        cursor = tx.connection.execute(sql, (run,))
        tables[name] = [dict(zip((each[0] for each in cursor.get_description()), row, strict=True)) for row in cursor]
    return tables


def schema_version(tx: Tx) -> int:
    return tx.value("PRAGMA user_version")
