"""What the store can show for a feature: each criterion beside its proof, the checks, the verdicts and the cost."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal

from ..domain.plan import Argv, Feature, Settings, Step, Task, TaskKey
from ..domain.records import frozen
from ..domain.spending import Spend
from ..domain.states import AttemptState, Role, TaskState
from ..domain.work import Notes
from ..storage import attempts, reviews, rows, runs, spend
from ..storage.attempts import Attempt
from ..storage.database import Tx

CheckResult = Literal["passed", "flaky", "failed", "not run"]
_SEEN: tuple[CheckResult, ...] = ("passed", "flaky", "failed")


@frozen
class TaskProof:
    id: str
    title: str
    state: TaskState
    commit: str | None
    verify: Argv
    is_verified: bool  # that passed on the task's own work, just before it merged

    @property
    def lack(self) -> str:
        """Why it is not verified, to follow its name."""
        if self.state is not TaskState.MERGED:
            return f"is {self.state}"
        return "came merged, with no run of its `verify` on record" if self.verify else "covers it, and has no `verify`"


@frozen
class CheckProof:
    name: str
    result: CheckResult
    required: bool = True
    commit: str | None = None  # that it ran on

    @property
    def told(self) -> str:
        if self.result == "failed" and not self.required:
            return "failed, and is not required"
        return "passed when it was run again" if self.result == "flaky" else self.result


@frozen
class Criterion:
    id: str
    text: str
    tasks: tuple[TaskProof, ...]  # that cover it
    checks: tuple[CheckProof, ...] = ()  # that its spec names as its proof

    @property
    def telling_tasks(self) -> tuple[TaskProof, ...]:
        """Where checks are its proof, a task matters only until it has merged."""
        return tuple(task for task in self.tasks if not self.checks or task.state is not TaskState.MERGED)

    @property
    def is_verified(self) -> bool:
        is_built = all(task.state is TaskState.MERGED for task in self.tasks)
        if self.checks:
            return is_built and all(check.result in ("passed", "flaky") for check in self.checks)
        return is_built and any(task.is_verified for task in self.tasks)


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
    passed = attempts.succeeded(tx, run, feature.id)
    made_here = {each.task for each in passed if each.role is Role.WORKER}
    tasks = {task.id: _task_proof(tx, task, found.get(task.id), feature, made_here) for task in feature.tasks}
    checks = tuple(_check_proofs(tx, attempts.history(tx, run, feature.id, Role.GATE), feature.checks(settings)))
    named: Mapping[str, tuple[str, ...]] = feature.standard.proofs if feature.standard else {}
    criteria = (
        Criterion(
            name,
            text,
            tuple(tasks[task.id] for task in feature.tasks if name in task.criteria),
            tuple(check for check in checks if check.name in named.get(name, ())),
        )
        for name, text in feature.criteria.items()
    )
    gate = next((each for each in reversed(passed) if each.role is Role.GATE), None)
    last_reviews = {each.reviewer: each for each in passed if each.role is Role.REVIEWER}
    verdicts = reviews.verdicts(tx, run, feature.id)
    return Evidence(
        tuple(criteria),
        tuple(tasks.values()),
        gate.seed if gate else None,
        checks,
        tuple(ReviewProof(name, verdicts[name], each.seed) for name, each in last_reviews.items() if name in verdicts),
        tuple(finding for finding in rows.findings(tx, run, feature.id) if finding.status != "fixed"),
        sum(each.role is Role.FIXER and not each.notes.let_stand for each in passed),
        spend.total(tx, run, feature.id, timed=False),
        spend.unpriced(tx, run, feature.id),
    )


def _task_proof(tx: Tx, task: Task, row: rows.TaskRow | None, feature: Feature, made_here: set[str]) -> TaskProof:
    state = row.state if row else TaskState.MERGED if task.id in feature.done else TaskState.PENDING
    commit = (row.commit if row else feature.done.get(task.id)) or None
    has_passed = bool(task.verify) and state is TaskState.MERGED
    has_passed = has_passed and (task.id in made_here or _passed_earlier(tx, feature.id, task, commit))
    return TaskProof(task.id, task.title, state, commit, task.verify, has_passed)


def _passed_earlier(tx: Tx, feature: str, task: Task, commit: str | None) -> bool:
    """A task that came merged counts only if this very commit was made under this very `verify`."""
    key = TaskKey(feature, task.id)
    plans = (runs.current_plan(tx, run) for run in (attempts.runs_that_made(tx, key, commit) if commit else ()))
    earlier = (each for plan in plans if feature in plan.features for each in plan.features[feature].tasks)
    return any((each.id, each.verify) == (task.id, task.verify) for each in earlier)


def _check_proofs(tx: Tx, gates: list[Attempt], checks: Mapping[str, Step]) -> Iterator[CheckProof]:
    """From its last way through the gate that says something of it. A red batch blames no one."""
    for gate in reversed(gates):
        leader = attempts.get(tx, gate.notes.leader) if gate.notes.leader else gate
        has_passed, notes = gate.state is AttemptState.SUCCEEDED, leader.notes
        results: dict[str, CheckResult] = {
            name: _result(notes, name, has_passed and not step.paths) for name, step in checks.items()
        }
        if has_passed or (gate is leader and not notes.riders and set(results.values()) - {"not run"}):
            # A batch is checked once, at its last commit.
            commit = (attempts.get(tx, notes.riders[-1]) if notes.riders else leader).seed
            for name, result in results.items():
                yield CheckProof(name, result, checks[name].required, None if result == "not run" else commit)
            return
    yield from (CheckProof(name, "not run", step.required) for name, step in checks.items())


def _result(notes: Notes, name: str, must_have_passed: bool) -> CheckResult:
    """A pass that the gate remembered leaves no step."""
    for step in reversed(notes.steps):
        for result in _SEEN:
            if step.startswith(f"{name} {result}"):
                return result
    return "passed" if must_have_passed else "not run"
