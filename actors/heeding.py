"""A person's comments on a feature's diff go to a fixer before it goes on. Each function is part of one transaction."""

from dataclasses import replace

from ..domain import states
from ..domain.states import FeatureState
from ..domain.text import counted
from ..domain.work import Problem
from ..storage import approvals, comments, referrals, rows, runs
from ..storage.database import Tx

# In any other state it has a job, at whose end the comments are looked for.
_AT_REST = (FeatureState.QUEUED, FeatureState.WAITING, FeatureState.DELIVERING)


def with_comments(tx: Tx, feature: str, problem: Problem) -> Problem:
    for each in comments.waiting(tx, feature):
        output = problem.output if str(each) in problem.output else f"{problem.output}\n\n{each}".strip()
        problem = replace(problem, output=output, comments=(*problem.comments, each.id))
    return problem


def call_fixer(tx: Tx, run: str, feature: str) -> bool:
    """False if no comment waits. However many fix cycles are left, a person gets this one."""
    if not (problem := with_comments(tx, feature, Problem(""))).comments:
        return False
    summary = f"A person made {counted(len(problem.comments), 'comment')} on the diff"
    runs.set_problem(tx, run, feature, replace(problem, summary=summary))
    if rows.feature(tx, run, feature).state is FeatureState.FIXING:
        runs.set_reason(tx, run, feature, f"{summary}.")
    else:
        runs.move_feature(tx, run, feature, states.FIX_FEATURE, f"{summary}.")
    return True


def obey(tx: Tx, run: str, feature: str) -> None:
    if rows.feature(tx, run, feature).state in _AT_REST and call_fixer(tx, run, feature):
        approvals.supersede(tx, run, feature, task="")
        referrals.withdraw(tx, run, feature, task="")
