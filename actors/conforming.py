"""A task's candidate against its declaration, and against what its siblings merged while it was made."""

from collections.abc import Callable, Sequence
from functools import partial

from ..domain.drift import Drift, MissingSymbols, Uses, lacking
from ..domain.scope import literally
from ..domain.states import ApprovalState, Gate
from ..domain.text import one_line
from ..domain.work import Failure, Fault
from ..storage import approvals, drift, messages
from ..storage.approvals import Question
from ..storage.attempts import Attempt
from ..storage.database import Tx
from . import drifting
from .drifting import News
from .duty import Duty

_DEFINE = (
    "The task's `symbols` must exist when it is done. Define each under exactly that name: a call, an import or a "
    "comment is no definition."
)


async def catch_up(duty: Duty, has_an_agent: bool) -> None:
    """Work that uses a signature which has changed meanwhile is verified together with that change.

    Finished work is never done again for that alone. If `verify` fails, the retry's prompt has the message.
    """
    world, attempt = duty.world, duty.attempt()
    assert attempt.base and attempt.candidate
    is_behind = False
    if any(each.notes.unexamined for each in world.read(lambda tx: drift.reshaping(tx, attempt))):
        await drifting.await_the_lookout(world, attempt.run, attempt.feature)
    for other in world.read(lambda tx: drift.reshaping(tx, attempt)):
        plan = world.plan(attempt.run)  # the other may have been added since this attempt began
        if not (commit := drifting.commit_of(world, other)) or await world.repository.contains(attempt.base, commit):
            continue
        if not (reshaped := other.notes.reshaped or (await drifting.examine(world, plan, other)).reshaped):
            continue
        news, own = News(str(other.key), commit), tuple(map(literally, attempt.notes.changed))
        uses = await world.code.ask(Uses(reshaped, attempt.candidate, own, (), {}), drifting.SURE_SECONDS)
        if uses and has_an_agent:
            await duty.write(partial(drifting.tell, attempt=attempt, news=news, uses=uses))
        told = world.read(partial(messages.find, key=news.key(attempt)))
        is_behind |= bool(uses or told)
    if is_behind and (head := world.feature(attempt.run, attempt.feature).head):
        merge = await world.repository.merge(head, attempt.candidate, duty.plan.settings.files)
        if not merge.conflicts:  # or else its merge fails, as it would have
            merged = await world.repository.commit(merge.tree, [head], "Merge, with the signatures that changed\n")
            await duty.keep(merged, f"-on-{head[:12]}")
            await duty.advance(head, merged, merged, attempt.notes.after((), merge.stale))


async def require_symbols(duty: Duty) -> None:
    """With no answer it goes on, and the lookout tries again."""
    attempt = duty.attempt()
    question = MissingSymbols(drifting.declaration(duty.plan, attempt))
    if question.change.symbols and (missing := await duty.world.code.ask(question, drifting.SURE_SECONDS)):
        await duty.keep(attempt.candidate)
        await duty.fail(Failure(f"Its {lacking(missing)}", _DEFINE, fault=Fault.OUTPUT), attempt.candidate)


async def ask_about_drift(duty: Duty, park: Callable[[Tx, Attempt, str], None]) -> None:
    """A denial fails the attempt."""
    attempt = duty.attempt()
    if not (found := (await drifting.examine(duty.world, duty.plan, attempt)).drift):
        return
    subject = "\0".join(sorted(each.text for each in found))
    question = Question(attempt.run, *attempt.key, Gate.DRIFT, subject, _summary(found))
    answer = duty.world.read(lambda tx: approvals.standing(tx, question))
    await duty.keep(attempt.candidate)
    if answer and answer.state is ApprovalState.DENIED:
        listed = "\n".join([*map(str, found), "", answer.note])
        failure = Failure("A person denied its drift, which has to be undone", listed, one_line(answer.note))
        await duty.fail(failure, attempt.candidate)
        return

    def ask(tx: Tx) -> None:
        drift.record(tx, attempt, attempt.notes, found)
        if request := approvals.ask(tx, question, duty.plan.settings.expire):
            park(tx, attempt, approvals.asking([request]))

    await duty.write(ask)


def _summary(found: Sequence[Drift]) -> str:
    """The count comes first, since a long list is cut and the answer is for all of it."""
    if len(found) == 1:
        return f"It departs from its plan: {one_line(str(found[0]), 3000)}"
    listed = " ".join(f"({number}) {each}" for number, each in enumerate(found, 1))
    return f"It departs from its plan in {len(found)} ways: {one_line(listed, 3000)}"
