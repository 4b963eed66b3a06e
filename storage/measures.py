"""The facts that metrics are made of, over all projects."""

from ..domain.measuring import AttemptFacts
from ..domain.states import AttemptState, Role
from .database import Tx


def runs_between(tx: Tx, since: float, until: float) -> list[tuple[str, float, int]]:
    """Those that started then, each with its seconds so far and how often a person stepped in."""
    sql = """WITH stepped AS (
                 SELECT run, count(*) AS times FROM (
                     SELECT run FROM approvals WHERE answered_by NOT NULL
                     UNION ALL SELECT run FROM commands WHERE refusal IS NULL
                         AND kind IN ('Pause', 'Resume', 'Down', 'Revise', 'Cancel', 'Steer')
                 ) GROUP BY run)
             SELECT id, max(0, coalesce(ended_at, ?3) - started_at), coalesce(times, 0)
             FROM runs LEFT JOIN stepped ON run = id WHERE started_at >= ?1 AND started_at < ?2 ORDER BY position"""
    # Those that are only records: each later version is a pause, a resume or a cancel.
    recorded = """SELECT id, max(0, iif(record ->> 'status' = 'cancelled', changed, ?3) - made),
                         (record ->> 'state_version') - 1
                  FROM (SELECT *, unixepoch(record ->> 'created_at', 'subsec') AS made,
                                  unixepoch(record ->> 'updated_at', 'subsec') AS changed FROM queued_runs)
                  WHERE made >= ?1 AND made < ?2 ORDER BY made"""
    return [*tx.rows(sql, since, until, tx.now), *tx.rows(recorded, since, until, tx.now)]


def attempts_of(tx: Tx, run: str) -> list[AttemptFacts]:
    sql = """SELECT role, state,
                    task != '' AND number = min(iif(state IN ('succeeded', 'failed'), number, NULL))
                        OVER (PARTITION BY feature, task, role),
                    iif(begun, agent, NULL), provider, max(0, coalesce(ended_at, ?2) - started_at), seconds, queued,
                    role != 'gate' OR notes ->> '$.leader' IS NULL,
                    input_tokens, output_tokens, cache_tokens, cost
             FROM attempts WHERE run = ?1"""
    return [
        AttemptFacts(run, Role(role), AttemptState(state), *rest) for role, state, *rest in tx.rows(sql, run, tx.now)
    ]
