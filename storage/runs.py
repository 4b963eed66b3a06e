"""Changing runs, features and tasks. A state moves only as the table allows, and together with its event."""

from ..domain import codec
from ..domain.plan import Plan, TaskKey
from ..domain.states import FINISHED_RUN, FeatureState, Move, RunState, Stopping, TaskState
from ..domain.text import printable
from ..domain.work import Problem
from . import artifacts, events, rows
from .database import Tx


def create(tx: Tx, run: str, workflow: str, plan: Plan) -> None:
    sql = "INSERT INTO runs (id, project, workflow, state, started_at) VALUES (?, ?, ?, ?, ?)"
    tx.run(sql, run, tx.project, workflow, RunState.RUNNING, tx.now)
    data = {"state": RunState.RUNNING, "workflow": workflow}
    events.append(tx, "run.started", run, data=data | {"plan": _add_revision(tx, run, plan)})


def revise(tx: Tx, run: str, plan: Plan) -> None:
    digest = _add_revision(tx, run, plan)
    events.append(tx, "plan.revised", run, data={"revision": rows.run(tx, run).revision, "plan": digest})


def plan(tx: Tx, run: str, revision: int) -> Plan:
    digest = tx.value("SELECT plan FROM revisions WHERE run = ? AND number = ?", run, revision)
    return codec.loads(Plan, artifacts.get(tx, digest))


def move_run(tx: Tx, run: str, move: Move[RunState]) -> None:
    state = move.after(rows.run(tx, run).state)
    sql = "UPDATE runs SET state = ?, ended_at = ? WHERE id = ?"
    tx.run(sql, state, tx.now if state in FINISHED_RUN else None, run)
    if state in FINISHED_RUN or state is RunState.STOPPED:
        tx.run("UPDATE runs SET stopping = NULL WHERE id = ?", run)
    events.append(tx, move.event, run, data={"state": state})


def set_stopping(tx: Tx, run: str, how: Stopping | None) -> None:
    tx.run("UPDATE runs SET stopping = ? WHERE id = ?", how, run)
    events.append(tx, "run.stopping", run, data={"how": how})


def move_feature(
    tx: Tx, run: str, feature: str, move: Move[FeatureState], reason: str | None = None, quote: str = "", **data: object
) -> None:
    """`quote` is an agent's or a command's own words: status shows it, and the event does not."""
    state = move.after(rows.feature(tx, run, feature).state)
    sql = "UPDATE features SET state = ?, reason = ? WHERE run = ? AND id = ?"
    tx.run(sql, state, _shown(reason, quote), run, feature)
    if state in (FeatureState.REVIEWING, FeatureState.QUEUED):
        sql = "UPDATE features SET ticket = coalesce(ticket, ?) WHERE run = ? AND id = ?"
        tx.run(sql, events.latest(tx), run, feature)
    events.append(tx, move.event, run, feature, data=_event_data(state, reason, data))


def move_task(
    tx: Tx, run: str, key: TaskKey, move: Move[TaskState], reason: str | None = None, quote: str = "", **data: object
) -> None:
    state = move.after(rows.task(tx, run, *key).state)
    sql = "UPDATE tasks SET state = ?, reason = ? WHERE run = ? AND feature = ? AND id = ?"
    tx.run(sql, state, _shown(reason, quote), run, *key)
    events.append(tx, move.event, run, *key, data=_event_data(state, reason, data))


def set_footing(tx: Tx, run: str, feature: str, origin: str, base: str) -> None:
    tx.run("UPDATE features SET origin = ?, base = ? WHERE run = ? AND id = ?", origin, base, run, feature)


def set_head(tx: Tx, run: str, feature: str, head: str) -> None:
    tx.run("UPDATE features SET head = ? WHERE run = ? AND id = ?", head, run, feature)


def set_problem(tx: Tx, run: str, feature: str, problem: Problem) -> None:
    tx.run("UPDATE features SET problem = ? WHERE run = ? AND id = ?", codec.dumps(problem), run, feature)


def problem(tx: Tx, run: str, feature: str) -> Problem:
    return codec.loads(Problem, tx.value("SELECT problem FROM features WHERE run = ? AND id = ?", run, feature))


def set_landed(tx: Tx, run: str, feature: str, ref: str, commit: str) -> None:
    tx.run("UPDATE features SET landed_on = ?, landed = ? WHERE run = ? AND id = ?", ref, commit, run, feature)


def set_task_result(tx: Tx, run: str, key: TaskKey, commit: str | None, artifact: str | None) -> None:
    sql = "UPDATE tasks SET commit_id = ?, artifact = ? WHERE run = ? AND feature = ? AND id = ?"
    tx.run(sql, commit, artifact, run, *key)


def _add_revision(tx: Tx, run: str, plan: Plan) -> str:
    digest = artifacts.put(tx, codec.dumps(plan))
    number = tx.value("UPDATE runs SET revision = revision + 1 WHERE id = ? RETURNING revision", run)
    tx.run("INSERT INTO revisions VALUES (?, ?, ?)", run, number, digest)
    retitle = "ON CONFLICT DO UPDATE SET title = excluded.title"
    for feature in plan.features:
        sql = f"INSERT INTO features (run, id, title, state) VALUES (?, ?, ?, ?) {retitle}"
        tx.run(sql, run, feature.id, feature.title, FeatureState.PENDING)
        sql = f"INSERT INTO tasks (run, feature, id, title, state) VALUES (?, ?, ?, ?, ?) {retitle}"
        for task in feature.tasks:
            tx.run(sql, run, feature.id, task.id, task.title, TaskState.PENDING)
    return digest


def _shown(reason: str | None, quote: str) -> str | None:
    return reason and printable(f"{reason} Details: {quote}" if quote else reason)


def _event_data(state: str, reason: str | None, data: dict[str, object]) -> dict[str, object]:
    return {"state": state, **({"reason": printable(reason)} if reason else {}), **data}
