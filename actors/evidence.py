"""What the store can show for a feature: each criterion beside its proof, the checks, the verdicts and the cost."""

from dataclasses import replace
from typing import Literal

from ..domain.plan import Argv, Feature, Settings, Task
from ..domain.records import frozen
from ..domain.spending import Spend
from ..domain.states import Role, TaskState
from ..storage import attempts, reviews, rows, spend
from ..storage.attempts import Attempt
from ..storage.database import Tx

CheckResult = Literal["passed", "flaky", "failed", "not run"]


@frozen
class TaskProof:
    id: str
    title: str
    state: TaskState
    commit: str | None
    verify: Argv  # it passed, if the task has merged

    @property
    def is_verified(self) -> bool:
        return bool(self.verify) and self.state is TaskState.MERGED


@frozen
class Criterion:
    id: str
    text: str
    tasks: tuple[TaskProof, ...]  # that cover it

    @property
    def is_verified(self) -> bool:
        return any(task.is_verified for task in self.tasks)


@frozen
class CheckProof:
    name: str
    result: CheckResult


@frozen
class ReviewProof:
    reviewer: str  # '' for the general one
    approves: bool
    commit: str | None


@frozen
class Evidence:
    criteria: tuple[Criterion, ...]
    tasks: tuple[TaskProof, ...]
    checked: str | None  # the commit that last passed the gate
    checks: tuple[CheckProof, ...]
    reviews: tuple[ReviewProof, ...]
    findings: tuple[rows.FindingRow, ...]  # that no one has fixed
    fixes: int
    spent: Spend
    unpriced: int  # agents' attempts whose cost is unknown

    def after(self, earlier: "Evidence") -> "Evidence":
        """For a feature that an earlier run built. That one's proofs stand until this one has passed the gate."""
        spent = self.spent + earlier.spent
        fixes, unpriced = self.fixes + earlier.fixes, self.unpriced + earlier.unpriced
        return replace(self if self.checked else earlier, spent=spent, fixes=fixes, unpriced=unpriced)


def gather(tx: Tx, run: str, feature: Feature, settings: Settings) -> Evidence:
    found = {row.id: row for row in rows.tasks_in(tx, run, feature.id, set(TaskState))}
    tasks = {task.id: _task_proof(task, found.get(task.id), feature) for task in feature.tasks}
    criteria = (
        Criterion(name, text, tuple(tasks[task.id] for task in feature.tasks if name in task.criteria))
        for name, text in feature.criteria.items()
    )
    passed = attempts.succeeded(tx, run, feature.id)
    gate = next((each for each in reversed(passed) if each.role is Role.GATE), None)
    last_reviews = {each.reviewer: each for each in passed if each.role is Role.REVIEWER}
    verdicts = reviews.verdicts(tx, run, feature.id)
    return Evidence(
        tuple(criteria),
        tuple(tasks.values()),
        gate.seed if gate else None,
        tuple(
            CheckProof(name, _result(gate, name, bool(step.paths))) for name, step in feature.checks(settings).items()
        ),
        tuple(ReviewProof(name, verdicts[name], each.seed) for name, each in last_reviews.items() if name in verdicts),
        tuple(finding for finding in rows.findings(tx, run, feature.id) if finding.status != "fixed"),
        sum(each.role is Role.FIXER and not each.notes.let_stand for each in passed),
        spend.total(tx, run, feature.id, timed=False),
        spend.unpriced(tx, run, feature.id),
    )


def _task_proof(task: Task, row: rows.TaskRow | None, feature: Feature) -> TaskProof:
    if not row:
        state = TaskState.MERGED if task.id in feature.done else TaskState.PENDING
        return TaskProof(task.id, task.title, state, feature.done.get(task.id) or None, task.verify)
    return TaskProof(task.id, task.title, row.state, row.commit, task.verify)


def _result(gate: Attempt | None, name: str, is_conditional: bool) -> CheckResult:
    """A pass that the gate remembered leaves no step."""
    if not gate:
        return "not run"
    if name in gate.notes.waived:
        return "failed"
    if any(step.startswith(f"{name} flaky") for step in gate.notes.steps):
        return "flaky"
    has_run = any(step.startswith(f"{name} passed") for step in gate.notes.steps)
    return "passed" if has_run or not is_conditional else "not run"
