"""What the store holds of a V3 feature's checks and reviews, in V3's records."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ...domain import codec, limits
from ...domain.jobs import Ending
from ...domain.plan import Step
from ...domain.states import AttemptState, FeatureState, Role
from ...domain.work import Checked
from ...ports.formats.v3.kinds import content_hash
from ...storage import artifacts, attempts, reviews, rows, runs
from ...storage.attempts import Attempt
from ...storage.database import Tx
from ..status import timestamp


@dataclass(frozen=True)
class CheckResult:
    check_id: str
    status: str  # passed, failed or errored
    exit_code: int | None
    started_at: str
    ended_at: str
    environment_digest: str  # of the command, its folder, its time limit and the names of its variables
    output: str
    truncated: bool
    error_code: str | None
    environment_issue: str | None


@dataclass(frozen=True)
class ReviewFinding:
    severity: str
    path: str | None
    message: str


@dataclass(frozen=True)
class Review:
    verdict: str  # ready or fix
    covered_surfaces: list[str]
    findings: list[ReviewFinding]


@dataclass(frozen=True)
class Revalidation:
    """One feature's checks on a commit that the result branch moved to."""

    feature_id: str
    after: str  # the feature that moved it
    commit: str
    passed: bool
    checks: list[CheckResult]


def result_of(step: Step, run: Checked, output: str, truncated: bool) -> CheckResult:
    status = "errored" if run.exit_code is None else "failed" if run.exit_code else "passed"
    issues = {Ending.TIMED_OUT: "timeout", Ending.UNSTARTABLE: "missing_program", Ending.UNPREPARED: "setup_failed"}
    return CheckResult(
        run.name,
        status,
        run.exit_code,
        timestamp(run.ended_at - run.seconds),
        timestamp(run.ended_at),
        content_hash([step.argv, step.cwd, step.timeout, step.inherits]),
        output,
        truncated,
        {"failed": "CHECK_FAILED", "errored": "CHECK_ENVIRONMENT"}.get(status),
        issues.get(Ending(run.ending), run.ending) if status == "errored" else None,
    )


def check_results(tx: Tx, run: str, feature: str, tree: str, in_full: bool = False) -> list[CheckResult]:
    """The latest run of each of the feature's checks on that tree. A fleet repeats them, so most are kept short."""
    most = limits.CHECK_OUTPUT_BYTES if in_full else limits.OUTPUT_TAIL_BYTES
    plan = runs.current_plan(tx, run)
    gates = [each for each in attempts.of_run(tx, run) if each.role is Role.GATE]
    steps = {name: step for each in plan.features.values() for name, step in each.checks(plan.settings).items()}
    # The gate runs one command once on one tree, whatever names it has.
    latest = {
        _command(steps[ran.name]): ran
        for gate in gates
        for ran in gate.notes.checked
        if ran.tree == tree and ran.name in steps
    }
    found: list[CheckResult] = []
    for name, step in plan.features[feature].checks(plan.settings).items():
        if ran := latest.get(_command(step)):
            said = artifacts.get(tx, ran.log or ran.output).encode()
            output = said[-most:].decode(errors="ignore")
            found.append(result_of(step, replace(ran, name=name), output, len(said) > most))
    return found


def revalidations(tx: Tx, run: str, tree_of: Callable[[str], str]) -> list[Revalidation]:
    """For each feature that has reached the result branch, its checks and those of all that were there before it."""
    plan, found, there = runs.current_plan(tx, run), list[Revalidation](), list[str]()
    for gate in _landings(tx, run):
        standard = plan.features[gate.feature].standard
        if not (gate.seed and standard) or standard.since:
            continue
        there.append(gate.feature)
        tree = tree_of(gate.seed)
        for name in there:
            results, steps = check_results(tx, run, name, tree), plan.features[name].checks(plan.settings)
            passed = all(each.status == "passed" for each in results if steps[each.check_id].required)
            found.append(Revalidation(name, gate.feature, gate.seed, passed, results))
    return found


def review_of(tx: Tx, run: str, feature: str) -> Review:
    """Its panel's last round as one. A feature that needs no review is ready, with nothing covered."""
    standard, verdicts = runs.current_plan(tx, run).features[feature].standard, reviews.verdicts(tx, run, feature)
    last = {each.reviewer: each for each in attempts.succeeded(tx, run, feature) if each.role is Role.REVIEWER}
    found = (finding for name in verdicts if name in last for finding in rows.findings_of(tx, last[name].id))
    findings = dict.fromkeys(ReviewFinding(each.severity, each.path, each.message) for each in found)
    covered = list(standard.surfaces) if standard and verdicts else []
    return Review("ready" if all(verdicts.values()) else "fix", covered, list(findings))


def _landings(tx: Tx, run: str) -> list[Attempt]:
    landed = {row.id for row in rows.features_in(tx, run, FeatureState.LANDED)}
    passed = (each for each in attempts.of_run(tx, run) if each.state is AttemptState.SUCCEEDED)
    last = {each.feature: each for each in passed if each.role is Role.GATE and each.feature in landed}
    return sorted(last.values(), key=lambda each: each.id)


def _command(step: Step) -> str:
    return codec.dumps(replace(step, required=True))
