"""What sends a delivered feature back: red CI, comments, a conflict, a base that was rewritten, others' commits."""

from dataclasses import replace

from ..domain import following, limits, states
from ..domain.delivery import Ci, CiJob, Comment, PullRequest
from ..domain.plan import SharedFiles
from ..domain.text import counted, listing, one_line, printable
from ..domain.work import Problem
from ..ports.forges.forge import ForgeError, Trouble
from ..storage import deliveries, runs
from ..storage.database import Tx
from . import consequences, grounding
from .joining import Unstackable
from .parcel import Parcel

# A secret that the cut goes through could not be masked, so more is asked for than is kept.
_MARGIN = 4_096


async def answer(parcel: Parcel, pull: PullRequest) -> bool:
    """Whether the feature was sent back. All that the look shows makes one fix."""
    row = parcel.row
    heeded = parcel.world.read(lambda tx: deliveries.heeded(tx, row))
    said = await parcel.ask(lambda forge: forge.comments(pull.number)) if pull.talk != row.talk else []
    comments = [each for each in said if following.asks_for_work(each) and f"comment {each.id}" not in heeded]
    is_red = pull.ci is Ci.FAILED
    is_behind = await _must_catch_up(parcel, pull)
    if not (comments or is_red):
        if pull.talk != row.talk:
            await parcel.write(lambda tx: parcel.note(tx, talk=pull.talk))
        if is_behind:
            await send_back(parcel, pull.head, f"It is brought up to date with {row.into}.")
        return is_behind
    jobs = [job for job in pull.jobs if job.state is Ci.FAILED and is_red]
    causes = ["red CI"] * is_red + [counted(len(comments), "review comment")] * bool(comments)
    parts = [await _log_of(parcel, job) for job in jobs[: limits.CI_LOGS]]
    parts += [_about(job) for job in jobs[limits.CI_LOGS : limits.COMMENTS]]
    parts += [await _text_of(parcel, comment) for comment in comments[: limits.COMMENTS]]
    onto = await _ground(parcel) if is_behind else None
    summary = f"Its pull request has {' and '.join(causes)}"
    problem = Problem(summary, "\n\n".join(parts), onto, is_hearsay=True, may_stand=not (is_red or onto))
    matters = [f"comment {each.id}" for each in comments[: limits.COMMENTS]]
    head, conflicts = await _with(parcel, pull.head)

    def record(tx: Tx) -> None:
        deliveries.announce(tx, row, "delivery.faulted", jobs=len(jobs), comments=len(comments))
        _call_fixer(tx, parcel, head, replace(problem, conflicts=conflicts, matters=tuple(matters)))
        parcel.note(tx, talk=None)  # those that no fixer gets done with are still to be acted on

    await parcel.decide(record)
    return True


async def send_back(parcel: Parcel, theirs: str, reason: str) -> None:
    """To the gate, together with what people pushed; or to a fixer, if that conflicts."""
    head, conflicts = await _with(parcel, theirs)

    def record(tx: Tx) -> None:
        if conflicts:
            summary = f"It conflicts with commits that were pushed to its branch, in {listing(conflicts)}"
            _call_fixer(tx, parcel, head, Problem(summary, conflicts=conflicts))
        else:
            runs.set_head(tx, parcel.run, parcel.name, head)
            runs.move_feature(tx, parcel.run, parcel.name, states.REGATE_FEATURE, reason)

    await parcel.decide(record)


def _call_fixer(tx: Tx, parcel: Parcel, head: str, problem: Problem) -> None:
    runs.set_head(tx, parcel.run, parcel.name, head)
    consequences.call_fixer(tx, runs.current_plan(tx, parcel.run), parcel.run, parcel.name, problem)


async def _with(parcel: Parcel, theirs: str) -> tuple[str, tuple[str, ...]]:
    """The feature's head with the remote's branch in it, and the files that then hold conflict markers."""
    row, head, repository, settings = parcel.row, parcel.standing.head, parcel.repository, parcel.plan.settings
    assert head
    if await repository.contains(head, theirs):
        return head, ()
    if head == row.pushed or await repository.contains(theirs, head):
        return theirs, ()
    merge = await repository.merge(head, theirs, SharedFiles(union=settings.files.union))
    message = f"Merge what was pushed to {row.branch}\n"
    return await repository.commit(merge.tree, [head, theirs], message, settings.sign), merge.conflicts


async def _must_catch_up(parcel: Parcel, pull: PullRequest) -> bool:
    """After a conflict; or when what it was stacked on was squashed, so that the forge shows that as its own."""
    contains = parcel.repository.contains
    is_due = bool(pull.conflicts)
    if is_due:
        await parcel.fetch(parcel.delivery.into)
    for lower in parcel.world.read(lambda tx: grounding.lowers(tx, parcel.run, parcel.feature)).values():
        if not is_due and lower and lower.merged_as and lower.pushed:
            is_due = not (await contains(lower.merged_as, lower.pushed) or await contains(pull.head, lower.merged_as))
    return is_due and await grounding.is_behind(parcel.world, parcel.run, parcel.feature, pull.head)


async def _ground(parcel: Parcel) -> str | None:
    try:
        return await grounding.ground(parcel.world, parcel.run, parcel.feature)
    except Unstackable:  # the gate will say so
        return None


def _about(job: CiJob) -> str:
    return f"--- The CI job {one_line(job.name)} failed."


async def _log_of(parcel: Parcel, job: CiJob) -> str:
    try:
        log = await parcel.ask(lambda forge: forge.log(job, limits.CI_LOG_CHARACTERS + _MARGIN))
    except ForgeError as error:
        if error.trouble not in (Trouble.DENIED, Trouble.REFUSED):
            raise
        log = ""
    log = (await parcel.remotes.masked(parcel.remote, log))[-limits.CI_LOG_CHARACTERS :]
    about = await parcel.remotes.masked(parcel.remote, f"{_about(job)}\n{job.summary}\n{job.url}")
    return printable(f"{about[: limits.COMMENT_CHARACTERS].strip()}\n{log.strip() or '(The forge has no log of it.)'}")


async def _text_of(parcel: Parcel, comment: Comment) -> str:
    place = f", on {one_line(comment.path)}{f':{comment.line}' if comment.line else ''}" if comment.path else ""
    text = await parcel.remotes.masked(parcel.remote, comment.text.replace("\r\n", "\n"))
    return f"--- A comment by {one_line(comment.author)}{place}:\n{printable(text[: limits.COMMENT_CHARACTERS])}"
