"""Reading runs, features, tasks and findings. `fleet status` needs no more than this."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ..domain.states import FeatureState, Hold, RunState, Stopping, TaskState
from ..domain.text import COVERING
from .database import Tx

FLEET_WORKFLOW, PLAN_WORKFLOW, TICKET_WORKFLOW = "fleet", "plan", "ticket"
SKILLS_WORKFLOW = "skill-update"
DREAM_WORKFLOW = "dream"
LOOP_WORKFLOW, V3_FLEET_WORKFLOW = "loop", "v3-fleet"
PATCH_WORKFLOW, REFACTOR_WORKFLOW, ALIGN_WORKFLOW = BOUNDED = "patch", "refactor", "align-ds"
BRAINSTORM_WORKFLOW, AUDIT_WORKFLOW, RETRO_WORKFLOW, ONBOARD_WORKFLOW = "brainstorm", "audit", "retro", "onboard"
ADVISOR_WORKFLOW, INCOMING_WORKFLOW = "advisor", "incoming-review"
READINGS = BRAINSTORM_WORKFLOW, AUDIT_WORKFLOW, RETRO_WORKFLOW, ONBOARD_WORKFLOW, ADVISOR_WORKFLOW, INCOMING_WORKFLOW
# A run of one of these only waits for a person's yes. Its name is the request's kind.
FREEZE_CONSENT, REFACTOR_CONSENT, RETRO_CONSENT, ALIGN_CONSENT = CONSENTS = (
    "spec.freeze",
    "refactor.select",
    "retro.ratify",
    "design.align",
)
V3_WORKFLOWS = (LOOP_WORKFLOW, V3_FLEET_WORKFLOW, *BOUNDED, *READINGS, *CONSENTS)  # `cohorte resume` goes on with them

Spent = tuple[float | None, int | None, int | None]  # estimated cost, tokens and turns


class RunRow(NamedTuple):
    id: str
    workflow: str
    state: RunState
    stopping: Stopping | None
    revision: int
    started_at: float
    ended_at: float | None
    reason: str | None

    @property
    def may_start_work(self) -> bool:
        return self.state in (RunState.RUNNING, RunState.WAITING) and not self.stopping


class FeatureRow(NamedTuple):
    id: str
    state: FeatureState
    held_by: Hold | None
    title: str
    digest: str
    pinned: int
    recalled: int
    reason: str | None
    origin: str | None
    base: str | None
    head: str | None
    landed: str | None
    landed_on: str | None
    delivered: str | None

    @property
    def is_with_courier(self) -> bool:
        return self.state is FeatureState.DELIVERING or self.held_by in (Hold.DELIVERY, Hold.SHIP)

    @property
    def can_be_built_on(self) -> bool:
        is_set_back = self.state in (FeatureState.BLOCKED, FeatureState.CANCELLED)
        return self.state is FeatureState.LANDED or bool(self.delivered and not is_set_back)


class TaskRow(NamedTuple):
    feature: str
    id: str
    state: TaskState
    title: str
    reason: str | None
    commit: str | None
    artifact: str | None


class FindingRow(NamedTuple):
    severity: str
    path: str | None
    line: int | None
    message: str
    status: str

    def __str__(self) -> str:
        place = f" {self.path}{f':{self.line}' if self.line else ''}" if self.path else ""
        return f"[{self.severity}]{place} {self.message}"


def run(tx: Tx, run_id: str) -> RunRow:
    return _runs(tx, "AND id = ?", run_id)[0]


def find_run(tx: Tx, run_id: str) -> RunRow | None:
    return next(iter(_runs(tx, "AND id = ?", run_id)), None)


def latest_fleet_run(tx: Tx) -> RunRow | None:
    return next(iter(_runs(tx, "AND workflow = ? ORDER BY position DESC LIMIT 1", FLEET_WORKFLOW)), None)


def live_fleet_run(tx: Tx) -> RunRow | None:
    run = latest_fleet_run(tx)
    return run if run and run.ended_at is None else None


def runs_of_workflow(tx: Tx, workflow: str) -> list[RunRow]:
    """Newest first."""
    return _runs(tx, "AND workflow = ? ORDER BY position DESC", workflow)


def recent_runs(tx: Tx, limit: int) -> list[RunRow]:
    return _runs(tx, "ORDER BY position DESC LIMIT ?", min(limit, 2**62))


def unfinished_runs(tx: Tx) -> list[RunRow]:
    return _runs(tx, "AND ended_at IS NULL ORDER BY position")


def feature(tx: Tx, run_id: str, name: str) -> FeatureRow:
    return _features(tx, "AND id = ?", run_id, name)[0]


def features(tx: Tx, run_id: str) -> list[FeatureRow]:
    return _features(tx, "ORDER BY rowid", run_id)


def last_outing(tx: Tx, name: str) -> tuple[str, FeatureRow] | None:
    """The latest run that had this feature, and how it stands there."""
    sql = """SELECT run FROM features CROSS JOIN runs ON runs.id = run WHERE features.id = ? AND project = ?
             ORDER BY position DESC LIMIT 1"""  # CROSS: by the name, and not through every run of the project
    found: str | None = tx.value(sql, name, tx.project)
    return (found, feature(tx, found, name)) if found else None


def features_in(tx: Tx, run_id: str, state: FeatureState, limit: int = -1) -> list[FeatureRow]:
    """In the order of the merge queue."""
    return _features(tx, "AND state = ? ORDER BY ticket, rowid LIMIT ?", run_id, state, limit)


def any_feature_in(tx: Tx, run_id: str, states: Collection[FeatureState]) -> bool:
    return any(tx.value("SELECT 1 FROM features WHERE run = ? AND state = ? LIMIT 1", run_id, s) for s in states)


def next_in_queue(tx: Tx) -> tuple[str, str] | None:
    """The run and feature with the oldest ticket, among runs that may start work."""
    sql = """SELECT ticket, run, id FROM features WHERE run = ? AND state = 'queued' AND NOT recalled
             ORDER BY ticket LIMIT 1"""
    fronts = [front for each in unfinished_runs(tx) if each.may_start_work for front in tx.rows(sql, each.id)]
    return min(fronts)[1:] if fronts else None


def task(tx: Tx, run_id: str, feature_id: str, name: str) -> TaskRow:
    return _tasks(tx, "AND feature = ? AND id = ?", run_id, feature_id, name)[0]


def tasks(tx: Tx, run_id: str) -> list[TaskRow]:
    return _tasks(tx, "ORDER BY rowid", run_id)


def tasks_in(tx: Tx, run_id: str, feature_id: str, states: Collection[TaskState], limit: int = -1) -> list[TaskRow]:
    where = "AND state = ? AND feature = ? ORDER BY rowid LIMIT ?"
    return [row for state in sorted(states) for row in _tasks(tx, where, run_id, state, feature_id, limit)]


def covered(tx: Tx, run_id: str, found: Iterable[TaskRow]) -> dict[tuple[str, str], dict[str, str]]:
    """For each task that covers others: its own title and theirs, by id. Most runs have none, and read no plan."""
    if not any(COVERING in row.title for row in found):
        return {}
    sql = """
        SELECT feature.value ->> 'id', task.value ->> 'id', member.key, member.value
        FROM artifacts, json_each(CAST(content AS TEXT), '$.features') AS feature,
            json_each(feature.value, '$.tasks') AS task, json_each(task.value, '$.titles') AS member
        WHERE hash = (SELECT plan FROM revisions WHERE run = ? ORDER BY number DESC LIMIT 1)
            AND task.value ->> 'part_of' = ''"""
    titles: dict[tuple[str, str], dict[str, str]] = {}
    for feature_id, name, member, title in tx.rows(sql, run_id):
        titles.setdefault((feature_id, name), {})[member] = title
    return titles


def requirements(tx: Tx, run_id: str) -> dict[str, list[str]]:
    """The features that each requires, without decoding the plan."""
    sql = """SELECT feature.value ->> 'id', feature.value -> 'requires'
             FROM artifacts, json_each(CAST(content AS TEXT), '$.features') AS feature
             WHERE hash = (SELECT plan FROM revisions WHERE run = ? ORDER BY number DESC LIMIT 1)"""
    return {name: json.loads(required or "[]") for name, required in tx.rows(sql, run_id)}


def tasks_by_name(tx: Tx, run_id: str) -> dict[tuple[str, str], TaskRow]:
    """A task that another covers has the row of that one."""
    named = {(row.feature, row.id): row for row in tasks(tx, run_id)}
    groups = covered(tx, run_id, named.values())
    return named | {(key[0], name): named[key] for key, titles in groups.items() for name in titles}


def attempt_counts(tx: Tx, run_id: str) -> dict[tuple[str, str], int]:
    sql = "SELECT feature, task, count(*) FROM attempts WHERE run = ? AND task != '' GROUP BY feature, task"
    return {(feature_id, name): count for feature_id, name, count in tx.rows(sql, run_id)}


def open_steps(tx: Tx, run_id: str) -> list[tuple[int, int, str, str, str]]:
    """Each open attempt's id, step, feature, task and role."""
    query = """SELECT id, step, feature, task, role FROM attempts INDEXED BY one_open_attempt
               WHERE run = ? AND ended_at IS NULL"""
    return sorted(tx.rows(query, run_id))


def spend_by_feature(tx: Tx, run_id: str) -> dict[str, Spent]:
    """Under '', the whole run's."""
    sums = "round(sum(cost), 6), sum(tokens), sum(turns) FROM attempts WHERE run = ?1"
    found = tx.rows(f"SELECT feature, {sums} GROUP BY feature UNION ALL SELECT '', {sums}", run_id)
    return {name: (cost, tokens, turns) for name, cost, tokens, turns in found}


def has_open_requests(tx: Tx, run_id: str) -> bool:
    return bool(tx.value("SELECT 1 FROM approvals WHERE run = ? AND state = 'pending'", run_id))


def set_aside(tx: Tx, run_id: str) -> dict[tuple[str, str], list[str]]:
    """The files that merged tasks left out."""
    sql = """SELECT feature, task, notes -> fullkey FROM attempts, json_each(notes, '$.set_aside')
             WHERE run = ? AND state = 'succeeded' AND task != '' AND NOT retired"""
    found: dict[tuple[str, str], list[str]] = {}
    for feature_id, name, path in tx.rows(sql, run_id):
        found.setdefault((feature_id, name), []).append(json.loads(path))
    return found


def drift(tx: Tx, run_id: str) -> dict[tuple[str, str], tuple[str, ...]]:
    """How merged tasks depart from their plan, but for what was set aside."""
    sql = """SELECT feature, task, notes -> '$.drift' FROM attempts
             WHERE run = ? AND state = 'succeeded' AND NOT retired AND instr(notes, '"drift":[{')"""
    return {
        (feature_id, name): tuple(each["text"] for each in json.loads(found) if each["kind"] != "set_aside")
        for feature_id, name, found in tx.rows(sql, run_id)
    }


def findings(tx: Tx, run_id: str, feature_id: str) -> list[FindingRow]:
    sql = "SELECT severity, path, line, message, status FROM findings WHERE run = ? AND feature = ?"
    return [FindingRow(*row) for row in tx.rows(f"{sql} ORDER BY id", run_id, feature_id)]


def findings_of(tx: Tx, review: int) -> list[FindingRow]:
    sql = """SELECT severity, path, line, message, status FROM findings
             WHERE (run, feature) = (SELECT run, feature FROM attempts WHERE id = ?1) AND attempt = ?1 ORDER BY id"""
    return [FindingRow(*row) for row in tx.rows(sql, review)]


def _runs(tx: Tx, where: str, *values: object) -> list[RunRow]:
    columns = "id, workflow, state, stopping, revision, started_at, ended_at, reason"
    sql = f"SELECT {columns} FROM runs WHERE project = ? {where}"
    return [
        RunRow(name, workflow, RunState(state), Stopping(stopping) if stopping else None, *rest)
        for name, workflow, state, stopping, *rest in tx.rows(sql, tx.project, *values)
    ]


def _features(tx: Tx, where: str, *values: object) -> list[FeatureRow]:
    columns = "id, state, held_by, title, digest, pinned, recalled, reason, origin, base, head, landed, landed_on"
    sql = f"SELECT {columns}, delivered FROM features WHERE run = ? {where}"
    return [
        FeatureRow(name, FeatureState(state), Hold(held) if held else None, *rest)
        for name, state, held, *rest in tx.rows(sql, *values)
    ]


def _tasks(tx: Tx, where: str, *values: object) -> list[TaskRow]:
    sql = f"SELECT feature, id, state, title, reason, commit_id, artifact FROM tasks WHERE run = ? {where}"
    return [TaskRow(owner, name, TaskState(state), *rest) for owner, name, state, *rest in tx.rows(sql, *values)]
