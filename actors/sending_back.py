"""A well-formed artifact that has errors goes back to its agent, with all of them."""

from collections.abc import Sequence
from dataclasses import replace

from ..domain import limits, states
from ..domain.text import counted
from ..domain.work import Failure, Fault
from ..storage import artifacts, attempts, rows
from ..storage.attempts import Attempt
from ..storage.database import Tx
from . import consequences, needing
from .prose import bullets, paragraphs, quoted, section


def refusals_in(history: Sequence[Attempt]) -> list[Attempt]:
    return [each for each in history if each.notes.failure and each.notes.failure.sent_back]


def send_back(tx: Tx, attempt: Attempt, what: str, errors: Sequence[str], advice: str) -> None:
    """How often does not depend on `retries`, which are for an agent that gives no artifact."""
    earlier = refusals_in(_history(tx, attempt))
    summary = f"Its {what} has {counted(len(errors), 'error')}"
    failure = Failure(summary, bullets(errors), errors[0], fault=Fault.OUTPUT, sent_back=True)
    attempts.set_work(tx, attempt.id, None, replace(attempt.notes, failure=failure))
    attempts.move(tx, attempt.id, states.FAIL_ATTEMPT, reason=summary)
    if len(earlier) >= limits.SEND_BACKS:
        consequences.block_task(tx, attempt.run, attempt.key, f"{summary}. {advice}", failure.quote)
    else:
        needing.requeue(tx, attempt.run, attempt.key)


def previous(tx: Tx, attempt: Attempt, what: str) -> str:
    """For a prompt: the task's last artifact, and what was wrong with it."""
    if not (artifact := rows.task(tx, attempt.run, *attempt.key).artifact):
        return ""
    refusals = refusals_in(_history(tx, attempt))
    failure = refusals[-1].notes.failure if refusals else None
    return paragraphs(
        section("Your last answer", quoted(artifacts.get(tx, artifact), "json")),
        section("Its errors", failure and failure.output, f"Mend them all, and give the whole {what} again."),
    )


def failed_otherwise(tx: Tx, attempt: Attempt) -> bool:
    """Whether the last failure is one that `previous` does not tell."""
    failed = [each for each in _history(tx, attempt) if each.state is states.AttemptState.FAILED]
    return failed[-1:] != refusals_in(failed)[-1:]


def _history(tx: Tx, attempt: Attempt) -> list[Attempt]:
    return attempts.history(tx, attempt.run, attempt.feature, attempt.role, attempt.task)
