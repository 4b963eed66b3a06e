"""Changing runs, features and tasks. A state moves only as the table allows, and together with its event."""

from collections.abc import Iterable

from ..domain import codec, states
from ..domain.errors import Refusal
from ..domain.indexing import PlanIndex
from ..domain.plan import Feature, Plan, TaskKey
from ..domain.states import FINISHED_RUN, FeatureState, Hold, Move, RunState, Stopping, TaskState
from ..domain.text import printable
from ..domain.work import Problem
from . import artifacts, events, rows, spend, waits
from .database import Tx

_MOST_DECODED = 8
_decoded: dict[str, PlanIndex] = {}  # by the hash of their content, so none can be out of date
_on_workers: dict[str, bool] = {}  # likewise


def create(tx: Tx, run: str, workflow: str, plan: Plan) -> None:
    sql = "INSERT INTO runs (id, project, workflow, state, started_at) VALUES (?, ?, ?, ?, ?)"
    tx.run(sql, run, tx.project, workflow, RunState.RUNNING, tx.now)
    data = {"state": RunState.RUNNING, "workflow": workflow}
    events.append(tx, "run.started", run, data=data | {"plan": _add_revision(tx, run, plan)})
    for feature in plan.features:
        _carry_tasks(tx, run, feature)


def revise(tx: Tx, run: str, plan: Plan) -> None:
    known = {row.id for row in rows.features(tx, run)}
    digest = _add_revision(tx, run, plan)
    events.append(tx, "plan.revised", run, data={"revision": rows.run(tx, run).revision, "plan": digest})
    for feature in plan.features:
        if feature.id not in known:
            _carry_tasks(tx, run, feature)


def reopen_feature(tx: Tx, run: str, feature: Feature) -> None:
    """It starts as it would in a new run."""
    move_feature(tx, run, feature.id, states.REOPEN_FEATURE)
    blank = ", ".join(
        f"{name} = NULL" for name in ("origin", "base", "head", "problem", "ticket", "landed", "landed_on", "delivered")
    )
    tx.run(f"UPDATE features SET {blank}, pinned = 0 WHERE run = ? AND id = ?", run, feature.id)
    # Where nothing lands, an answer that was paid for still holds.
    merged = [] if feature.destination else rows.tasks_in(tx, run, feature.id, {TaskState.MERGED})
    answered = [row.id for row in merged if row.artifact]
    for table in ("attempts", "approvals", "referrals"):
        sql = f"UPDATE {table} SET retired = 1 WHERE run = ? AND feature = ?"
        tx.run(f"{sql} AND task NOT IN ({', '.join('?' * len(answered))})", run, feature.id, *answered)
    # An open pull request is followed on.
    sql = "UPDATE deliveries SET retired = 1 WHERE run = ? AND feature = ? AND state IN ('merged', 'closed')"
    tx.run(sql, run, feature.id)
    spend.renew(tx, run, feature.id)
    wanted = {task.id for task in feature.tasks}
    for row in (row for row in rows.tasks_in(tx, run, feature.id, set(TaskState)) if row.id not in answered):
        reset_task(tx, run, key := TaskKey(feature.id, row.id))
        set_task_result(tx, run, key, None, None)
        if row.id not in wanted:
            move_task(tx, run, key, states.CANCEL_TASK)
    _carry_tasks(tx, run, feature)


def reset_task(tx: Tx, run: str, key: TaskKey) -> None:
    for table in ("attempts", "approvals"):
        tx.run(f"UPDATE {table} SET retired = 1 WHERE run = ? AND feature = ? AND task = ?", run, *key)
    if rows.task(tx, run, *key).state is not TaskState.PENDING:
        move_task(tx, run, key, states.RESET_TASK)


def hold_feature(tx: Tx, run: str, feature: str, hold: Hold, reason: str, quote: str = "") -> None:
    move_feature(tx, run, feature, states.HOLD_FEATURE, reason, quote, on=hold)
    tx.run("UPDATE features SET held_by = ? WHERE run = ? AND id = ?", hold, run, feature)


def set_pinned(tx: Tx, run: str, feature: str, pinned: object) -> None:
    tx.run("UPDATE features SET pinned = ? WHERE run = ? AND id = ?", int(bool(pinned)), run, feature)


def set_recalled(tx: Tx, run: str, features: Iterable[str], recalled: bool) -> None:
    sql = "UPDATE features SET recalled = max(0, recalled + ?) WHERE run = ? AND id = ?"
    for feature in features:
        tx.run(sql, 1 if recalled else -1, run, feature)


def plan(tx: Tx, run: str, revision: int) -> Plan:
    digest = tx.value("SELECT plan FROM revisions WHERE run = ? AND number = ?", run, revision)
    return _stored_plan(tx, digest)


def current_plan(tx: Tx, run: str) -> PlanIndex:
    sql = "SELECT plan FROM revisions WHERE run = ? ORDER BY number DESC LIMIT 1"
    if not (found := _decoded.get(digest := tx.value(sql, run))):
        found = _decoded[digest] = PlanIndex(_stored_plan(tx, digest))
        for oldest in list(_decoded)[:-_MOST_DECODED]:  # views read on several threads
            _decoded.pop(oldest, None)
    return found


def is_on_workers(tx: Tx, run: str) -> bool:
    """For lists of runs, which cannot afford to decode each plan."""
    digest = tx.value("SELECT plan FROM revisions WHERE run = ? ORDER BY number DESC LIMIT 1", run)
    if digest not in _on_workers:
        sql = "SELECT CAST(content AS TEXT) ->> '$.settings.executor' NOT NULL FROM artifacts WHERE hash = ?"
        _on_workers[digest] = bool(tx.value(sql, digest))
    return _on_workers[digest]


def _stored_plan(tx: Tx, digest: str) -> Plan:
    text = artifacts.get(tx, digest)
    try:
        return codec.loads(Plan, text)
    except KeyError as unknown:
        problem = f"The run was planned by a newer cohorte: this one does not know {unknown}."
        raise Refusal(problem, "Upgrade cohorte.", code="BUILD_DIFFERS") from None


def move_run(tx: Tx, run: str, move: Move[RunState]) -> None:
    before = rows.run(tx, run).state
    state = move.after(before)
    sql = "UPDATE runs SET state = ?, ended_at = ? WHERE id = ?"
    tx.run(sql, state, tx.now if state in FINISHED_RUN else None, run)
    if before is RunState.STOPPED or state in FINISHED_RUN:
        tx.run("UPDATE runs SET reason = NULL WHERE id = ?", run)
    if state in FINISHED_RUN or state is RunState.STOPPED:
        waits.replace(tx, run, ())
        tx.run("UPDATE runs SET stopping = NULL WHERE id = ?", run)
    events.append(tx, move.event, run, data={"state": state})


def set_stopping(tx: Tx, run: str, how: Stopping | None) -> None:
    tx.run("UPDATE runs SET stopping = ?1, reason = iif(?1 NOT NULL, reason, NULL) WHERE id = ?2", how, run)
    events.append(tx, "run.stopping", run, data={"how": how})


def stop_by_itself(tx: Tx, run: str, how: Stopping, reason: str) -> None:
    """The failures so far do not stop it again once it is resumed."""
    if not (row := rows.run(tx, run)).stopping and row.state is not RunState.STOPPED:
        sql = "UPDATE runs SET stopping = ?, reason = ?, forgiven = forgiven + ? WHERE id = ?"
        tx.run(sql, how, reason, unforgiven_failures(tx, run), run)
        events.append(tx, "run.stopping", run, data={"how": how, "reason": reason})


def unforgiven_failures(tx: Tx, run: str) -> int:
    sql = (
        "SELECT (SELECT count(*) FROM attempts WHERE run = ?1 AND state = 'failed') - forgiven FROM runs WHERE id = ?1"
    )
    return tx.value(sql, run)


def set_reason(tx: Tx, run: str, feature: str, reason: str) -> None:
    tx.run("UPDATE features SET reason = ? WHERE run = ? AND id = ?", reason, run, feature)


def move_feature(
    tx: Tx, run: str, feature: str, move: Move[FeatureState], reason: str | None = None, quote: str = "", **data: object
) -> None:
    """`quote` is an agent's or a command's own words: status shows it, and the event does not."""
    state = move.after(rows.feature(tx, run, feature).state)
    sql = "UPDATE features SET state = ?, reason = ?, held_by = NULL WHERE run = ? AND id = ?"
    tx.run(sql, state, _shown(reason, quote), run, feature)
    if state in (FeatureState.REVIEWING, FeatureState.QUEUED):
        sql = "UPDATE features SET ticket = coalesce(ticket, ?), queued_at = ? WHERE run = ? AND id = ?"
        tx.run(sql, events.latest(tx), tx.now, run, feature)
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


def set_delivered(tx: Tx, run: str, feature: str, commit: str) -> None:
    tx.run("UPDATE features SET delivered = ? WHERE run = ? AND id = ?", commit, run, feature)


def set_problem(tx: Tx, run: str, feature: str, problem: Problem) -> None:
    tx.run("UPDATE features SET problem = ? WHERE run = ? AND id = ?", codec.dumps(problem), run, feature)


def problem(tx: Tx, run: str, feature: str) -> Problem:
    found = find_problem(tx, run, feature)
    assert found
    return found


def find_problem(tx: Tx, run: str, feature: str) -> Problem | None:
    text = tx.value("SELECT problem FROM features WHERE run = ? AND id = ?", run, feature)
    return codec.loads(Problem, text) if text else None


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
        sql = f"INSERT INTO features (run, id, title, digest, state) VALUES (?, ?, ?, ?, ?) {retitle}"
        tx.run(f"{sql}, digest = excluded.digest", run, feature.id, feature.title, feature.digest, FeatureState.PENDING)
        sql = f"INSERT INTO tasks (run, feature, id, title, state) VALUES (?, ?, ?, ?, ?) {retitle}"
        for task in feature.tasks:
            tx.run(sql, run, feature.id, task.id, task.title, TaskState.PENDING)
    return digest


def _carry_tasks(tx: Tx, run: str, feature: Feature) -> None:
    for task, commit in feature.done.items():
        set_task_result(tx, run, key := TaskKey(feature.id, task), commit or None, None)
        move_task(tx, run, key, states.CARRY_TASK)


def _shown(reason: str | None, quote: str) -> str | None:
    return reason and printable(f"{reason} Details: {quote}" if quote else reason)


def _event_data(state: str, reason: str | None, data: dict[str, object]) -> dict[str, object]:
    return {"state": state, **({"reason": printable(reason)} if reason else {}), **data}
