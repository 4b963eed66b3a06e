"""The reviewer, and read tasks: an agent looks at a commit, changes nothing, and owes a typed report."""

from collections.abc import Callable
from typing import TypeVar

from ..domain import codec, limits, states
from ..domain.jobs import Access, Briefing, Setup
from ..domain.reports import InvalidReport, Verdict
from ..domain.text import counted, listing, one_line
from ..domain.work import Failure, Notes, Problem
from ..storage import artifacts, attempts, runs
from ..storage.database import Tx
from . import consequences, prompts
from .duty import Duty, Program, failure_of
from .inspection import signs_of_tampering

T = TypeVar("T")


async def review(duty: Duty) -> None:
    attempt, plan = duty.attempt(), duty.plan
    feature = duty.world.feature(attempt.run, attempt.feature)

    async def briefing() -> Briefing:
        assert feature.base and feature.head and plan.settings.reviewer
        diff = await duty.world.repository.diff(feature.base, feature.head, limits.DIFF_BYTES)
        signs = await signs_of_tampering(duty.world.repository, plan, feature)
        prompt = duty.world.read(lambda tx: prompts.for_reviewer(tx, plan, attempt, *diff, signs))
        return Briefing(plan.settings.reviewer, prompt, plan.settings.stall, output="verdict")

    def parse(text: str | None) -> Verdict:
        from ..ports.formats.reports import read_verdict

        return read_verdict(text)

    verdict = await _consult(duty, "The reviewer", briefing, parse)
    if verdict is None:
        return

    def record(tx: Tx) -> None:
        attempts.record_findings(tx, attempt, verdict)
        attempts.move(tx, attempt.id, states.PASS_ATTEMPT)
        attempts.announce(
            tx,
            attempt,
            "review.finished",
            verdict="approve" if verdict.approves else "changes",
            findings=len(verdict.findings),
            commit=feature.head,
            artifact=artifacts.put(tx, codec.dumps(verdict)),
        )
        if verdict.approves:
            runs.move_feature(tx, attempt.run, attempt.feature, states.QUEUE_FEATURE)
        else:
            problem = Problem(f"The reviewer asked for changes ({counted(len(verdict.findings), 'finding')})")
            quote = one_line(verdict.findings[0].message) if verdict.findings else ""
            consequences.call_fixer(tx, plan, attempt.run, attempt.feature, problem, quote)

    await duty.write(record)


async def answer(duty: Duty) -> None:
    attempt, plan = duty.attempt(), duty.plan
    output = plan.tasks[attempt.key].output

    async def briefing() -> Briefing:
        prompt = duty.world.read(lambda tx: prompts.for_reader(tx, plan, attempt))
        return Briefing(plan.settings.worker, prompt, plan.settings.stall, output=output)

    def parse(text: str | None) -> str:
        from ..ports.formats.reports import read_output

        return read_output(output, text)

    if (artifact := await _consult(duty, "The agent", briefing, parse)) is not None:
        await duty.write(lambda tx: consequences.task_merged(tx, attempt, artifact=artifacts.put(tx, artifact)))


async def _consult(duty: Duty, who: str, briefing: Program, parse: Callable[[str | None], T]) -> T | None:
    """The report; or None, with the attempt ended."""
    attempt = duty.attempt()
    if not attempt.active:
        return None
    commit = attempt.seed or duty.world.feature(attempt.run, attempt.feature).head
    assert commit
    if attempt.seed is None:
        await duty.write(lambda tx: attempts.set_start(tx, attempt.id, commit, commit, Notes()))
    outcome = await duty.perform(commit, Access.READ, briefing, Setup.SKIP)
    failure = failure_of(outcome, who)
    changes = outcome.snapshot.changes if outcome.snapshot else ()
    await duty.keep(outcome.snapshot.commit if outcome.snapshot and changes else None)
    if edited := [change.path for change in changes if not change.added]:
        failure = failure or Failure(f"{who} changed tracked files: {listing(edited)}")
    if failure is None:
        try:
            return parse(outcome.report)
        except InvalidReport as error:
            failure = Failure(f"{who} {error}", outcome.output, outcome.last_words)
    await duty.fail(failure)
    return None
