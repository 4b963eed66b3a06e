"""What a report says of each feature."""

from collections.abc import Iterator

from ...actors.evidence import CheckProof, Criterion, Evidence, ReviewProof, TaskProof, gather
from ...domain.plan import Feature
from ...domain.refs import short_ref
from ...domain.run_report import Chapter, Code, Entry, Line, Link, Section, prose
from ...domain.states import AttemptState, FeatureState, TaskState
from ...domain.text import command_line, counted, duration
from ...storage import attempts, rows, runs, spend
from ...storage.attempts import Attempt
from ...storage.database import Tx
from ..watching.shapes.board import Board, BoardFeature
from ..whereabouts import seconds_taken

_OUTPUT_LINES, _OUTPUT_CHARACTERS = 15, 3000
_CI = {"none": "no CI has reported", "pending": "CI is running", "passed": "CI passed", "failed": "CI is red"}


class Chronicler:
    def __init__(self, tx: Tx, jobs: str, seen: Board) -> None:
        self._tx, self._jobs, self._seen, self._run = tx, jobs, seen, seen.run.id
        self._plan = runs.current_plan(tx, self._run)
        self._attempts: dict[str, list[Attempt]] = {}
        for each in attempts.of_run(tx, self._run):
            self._attempts.setdefault(each.feature, []).append(each)

    def tell(self) -> tuple[tuple[Chapter, ...], list[Evidence]]:
        shown = [(each, self._plan.features[each.id]) for each in self._seen.features]
        proofs = [self._evidence(feature) for _, feature in shown]
        return tuple(self._chapter(*pair, proof) for pair, proof in zip(shown, proofs, strict=True)), proofs

    def _evidence(self, feature: Feature) -> Evidence:
        return gather(self._tx, self._run, feature, self._plan.settings)

    def _chapter(self, shown: BoardFeature, feature: Feature, own: Evidence) -> Chapter:
        evidence, lead = own, [prose(feature.goal.strip()), prose(_why(shown))]
        if feature.delivery and (built_in := feature.delivery.built_in) and not own.checked:
            plan = runs.current_plan(self._tx, built_in)
            evidence = gather(self._tx, built_in, plan.features[feature.id], plan.settings)
            lead.append(("The criteria, checks and reviews are those of the run ", Code(built_in), ", which built it."))
        verified = sum(each.is_verified for each in evidence.criteria)
        proven = f"{verified} of {len(evidence.criteria)} verified" if evidence.criteria else "no criteria"
        sections, cost = tuple(self._sections(shown, feature, evidence)), cost_of(own.spent.cost, own.unpriced)
        return Chapter(
            shown.id, shown.title, shown.state, _result(shown), proven, cost, tuple(filter(None, lead)), sections
        )

    def _sections(self, shown: BoardFeature, feature: Feature, evidence: Evidence) -> Iterator[Section]:
        remark = "" if evidence.criteria else "Its spec has none."
        if evidence.fixes and any(each.is_verified and not each.checks for each in evidence.criteria):
            remark = "A fixer changed the feature after its tasks were verified. Only the checks run again after a fix."
        yield Section("Criteria", tuple(map(_criterion, evidence.criteria)), remark)
        steps = feature.checks(self._plan.settings)
        checks = (
            _check(each, command_line(steps[each.name].argv) if each.name in steps else "") for each in evidence.checks
        )
        lacks = ("No check is configured." * (not evidence.checks), "No review is on record." * (not evidence.reviews))
        yield Section("Checks and reviews", (*checks, *map(_review, evidence.reviews)), " ".join(filter(None, lacks)))
        if findings := rows.findings(self._tx, self._run, feature.id):
            found = (Entry(each.status, (f"{each.severity}: ", *finding_line(*each[1:4]))) for each in findings)
            yield Section("Findings", tuple(found))
        merged = attempts.succeeded(self._tx, self._run, feature.id)
        if drift := [
            Entry("drift", (Code(each.task), ": ", *prose(str(one)))) for each in merged for one in each.notes.drift
        ]:
            yield Section("Drift", tuple(drift))
        is_settled = shown.state is FeatureState.LANDED
        reasons = {each.id: each.reason or (each.waiting.text if each.waiting else "") for each in shown.tasks}
        tasks = tuple(_task(each, reasons.get(each.id, "")) for each in evidence.tasks)
        yield Section("Tasks", tasks, is_folded=is_settled, is_evidence=False)
        if tried := self._attempts.get(feature.id):
            went_well = not any(each.state is AttemptState.FAILED for each in tried)
            yield Section("Attempts", tuple(map(self._attempt, tried)), is_folded=went_well, is_evidence=False)

    def _attempt(self, attempt: Attempt) -> Entry:
        failure = None if attempt.state is AttemptState.SUCCEEDED else attempt.notes.failure
        facts = [f"attempt {attempt.number}"]
        if attempt.agent:
            cost = spend.of_attempt(self._tx, attempt.id).cost
            facts += [f"by {attempt.agent}", f"cost {cost_of(cost, unpriced=cost is None)}"]
        if (seconds := seconds_taken(self._jobs, attempt)) is not None:
            facts.append(duration(seconds))
        line = (
            attempt.role.capitalize(),
            *((" ", Code(attempt.task)) if attempt.task else ()),
            f": {', '.join(facts)}",
        )
        return Entry(
            attempt.state, line, (prose(failure.summary),) if failure else (), tail(failure.output if failure else "")
        )


def cost_of(cost: float | None, unpriced: int) -> str:
    """With neither a cost nor an attempt that lacks one, no agent has run."""
    if cost is None:
        return "unknown" if unpriced else "nothing"
    return f"{'at least ' * bool(unpriced)}${cost:,.{4 if 0 < cost < 0.01 else 2}f}"


def finding_line(path: str | None, line: int | None, message: str) -> Line:
    return (*((Code(f"{path}:{line}" if line else path), " ") if path else ()), *prose(message))


def tail(output: str) -> str:
    """Whole lines where it can, so that no secret is cut in two before it is masked."""
    lines = output.strip("\n").split("\n")[-_OUTPUT_LINES:]
    while len(lines) > 1 and sum(map(len, lines)) > _OUTPUT_CHARACTERS:
        del lines[0]
    return "\n".join(line.rstrip() for line in lines).rstrip()


def _why(shown: BoardFeature) -> str:
    return shown.reason or (shown.waiting.text if shown.waiting else "")


def _result(shown: BoardFeature) -> Line:
    if (delivery := shown.delivery) and delivery.url:
        return Link(f"Pull request {delivery.number}", delivery.url), f" is {delivery.state}; {_CI[delivery.ci]}"
    if delivery and delivery.pushed:
        return "Pushed as ", Code(delivery.branch), " at ", Code(delivery.pushed[:12])
    if shown.commit and shown.landed_on:
        return Code(shown.commit[:12]), " on ", Code(short_ref(shown.landed_on))
    merged = sum(task.state is TaskState.MERGED for task in shown.tasks)
    return (f"{merged} of {counted(len(shown.tasks), 'task')} merged",)


def _criterion(criterion: Criterion) -> Entry:
    proofs = (*(_check(each, "").line for each in criterion.checks), *map(_proof, criterion.telling_tasks))
    line = (Code(criterion.id), " ", *prose(criterion.text))
    return Entry("verified" if criterion.is_verified else "unverified", line, proofs or (("No task covers it.",),))


def _proof(task: TaskProof) -> Line:
    if not task.is_verified:
        return "Task ", Code(task.id), *prose(f" {task.lack}.")
    return "Task ", Code(task.id), " passed ", Code(command_line(task.verify)), *_at(", then merged as ", task.commit)


def _check(check: CheckProof, command: str) -> Entry:
    line = ("Check ", Code(check.name), f": {check.told}", *_at(" on ", check.commit))
    return Entry(check.result, line, ((Code(command),),) if command else ())


def _review(review: ReviewProof) -> Entry:
    who = (" by ", Code(review.reviewer)) if review.reviewer else ()
    verdict = ": approved" if review.approves else ": changes asked for"
    return Entry("approved" if review.approves else "changes", ("Review", *who, verdict, *_at(" on ", review.commit)))


def _task(task: TaskProof, reason: str) -> Entry:
    line = (Code(task.id), f" {task.title}", *_at(" ", task.commit))
    return Entry(task.state, line, (prose(reason),) if reason else ())


def _at(words: str, commit: str | None) -> Line:
    return (words, Code(commit[:12])) if commit else ()
