"""`fleet why` and `fleet diff`: what happened to a piece of work, and what it changes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from ..domain.errors import NotFound
from ..domain.refs import kept_ref
from ..domain.spending import Spend
from ..domain.standing import Handoff
from ..domain.states import AttemptState, FeatureState, Role, TaskState
from ..ports.git import history
from ..ports.git.process import Git
from ..storage import approvals, attempts, comments, messages, referrals, rows, spend
from ..storage.attempts import Attempt
from ..storage.database import Tx
from . import preflight
from .advising.asides import Triage, triage
from .approving import RequestView, view
from .context import Context, RunRequest, option
from .outings import find_work
from .status import DeliveryView, delivery_view, timestamp
from .whereabouts import held_up, hosts_of, remote_jobs, seconds_taken

_LARGEST_DIFF = 32 << 20


@dataclass(frozen=True)
class WorkRequest(RunRequest):
    run: str | None = option(None, "by default, the latest run that had the feature", metavar="RUN")
    work: str = option("", "a feature, or one of its tasks", metavar="FEATURE[/TASK]", positional=True, required=True)


@dataclass(frozen=True)
class DiffRequest(WorkRequest):
    stat: bool = option(False, "only the files, and how much of each changed")


@dataclass(frozen=True)
class Chapter:
    role: str
    task: str | None
    attempt: int
    state: str
    started_at: str
    seconds: float | None
    changed: tuple[str, ...]
    set_aside: tuple[str, ...]
    granted: dict[str, str]
    note: str
    failure: str | None
    output: str
    kept_at: str | None
    findings: list[dict[str, object]]
    steps: tuple[str, ...]
    agent: str | None
    reviewer: str | None
    spend: Spend
    handoff: Handoff | None
    drift: tuple[str, ...] = ()
    host: str | None = None  # of its workers


@dataclass(frozen=True)
class Story:
    run: str
    feature: str
    task: str | None
    title: str
    state: str
    reason: str | None
    tasks: dict[str, str]
    attempts: list[Chapter]
    approvals: list[RequestView]
    messages: list[dict[str, object]]
    decisions: list[dict[str, object]]
    delivery: DeliveryView | None
    triage: Triage | None = None  # the advisor's, of the last failed check


@dataclass(frozen=True)
class Diff:
    old: str
    new: str
    text: str
    whole: bool
    unmerged: list[str]  # tasks that have work of their own, which is not in it


class Ends(NamedTuple):
    old: str | None
    new: str | None
    unmerged: list[str]


def why(context: Context, request: WorkRequest) -> Story:
    database = context.project.open_database()
    outing, task = find_work(database, request.work, request.run)
    subject, name, jobs = task or outing.row, outing.row.id, context.project.jobs

    def tell(tx: Tx) -> Story:
        def concerns(feature: str, task_name: str) -> bool:
            return feature == name and (task is None or task_name == task.id)

        chapters = [chapter(tx, jobs, each) for each in attempts.of_run(tx, outing.run) if concerns(*each.key)]
        requests = [view(tx, each) for each in approvals.of_run(tx, outing.run) if concerns(each.feature, each.task)]
        tasks = {row.id: row.state.value for row in rows.tasks(tx, outing.run) if concerns(row.feature, row.id)}
        told = [
            each for each in messages.of_feature(tx, outing.run, name) if not each.task or concerns(name, each.task)
        ]
        said: list[dict[str, object]] = [{"id": m.id, "text": m.text, "delivered": bool(m.heard_by)} for m in told]
        remarks = [] if task else comments.of_feature(tx, name)
        said.extend({"id": each.id, "text": str(each), "delivered": bool(each.addressed_by)} for each in remarks)
        decided: list[dict[str, object]] = [
            {"role": each.role, "task": each.task or None, **vars(each.decision)}
            for each in referrals.of_feature(tx, outing.run, name)
            if each.decision and concerns(name, each.task)
        ]
        waits = held_up(each for each in remote_jobs(tx, jobs, outing.run) if concerns(each.feature, each.task or ""))
        reason = subject.reason or " ".join(waits) or None
        about = (outing.run, name, task and task.id, subject.title, subject.state, reason)
        return Story(*about, tasks, chapters, requests, said, decided, delivery_view(tx, outing.run, outing.row))

    story = database.read(tell)
    red = [each for each in story.attempts if (each.failure or "").startswith(("`verify`", "The check "))]
    if red and story.state not in (FeatureState.LANDED, TaskState.MERGED):
        return replace(story, triage=triage(context, red[-1].failure or "", red[-1].output))
    return story


def diff(context: Context, request: DiffRequest) -> Diff:
    git, database = preflight.checked_git(context.project), context.project.open_database()
    outing, task = find_work(database, request.work, request.run)
    old, new, unmerged = database.read(lambda tx: ends_of(tx, git, outing.run, outing.row, task))
    if not (old and new):
        raise NotFound(f"{request.work} has no saved work yet.", f"See `cohorte fleet why {request.work}`.")
    form = ("--stat=100", "--summary") if request.stat else ("--patch",)
    text = git("diff-tree", "-r", "--find-renames", "--no-color", *form, old, new, limit=_LARGEST_DIFF).out
    return Diff(old, new, text[:_LARGEST_DIFF].decode(errors="replace"), len(text) <= _LARGEST_DIFF, unmerged)


def ends_of(tx: Tx, git: Git, run: str, feature: rows.FeatureRow, task: rows.TaskRow | None) -> Ends:
    if task and task.commit and task.state == "merged":
        return Ends(history.chain(git, f"{task.commit}^", task.commit)[0].parents[0], task.commit, [])
    if task:
        tried = reversed(attempts.history(tx, run, task.feature, Role.WORKER, task.id))
        return next((Ends(each.base, each.candidate, []) for each in tried if each.candidate), Ends(None, None, []))
    latest = {
        each.key: each for each in attempts.of_feature(tx, run, feature.id, None, -1) if each.task and each.candidate
    }
    unmerged = [str(key) for key, each in latest.items() if each.state is not AttemptState.SUCCEEDED]
    return Ends(feature.base, feature.head, unmerged)


def chapter(tx: Tx, jobs: str, attempt: Attempt) -> Chapter:
    notes, failure = attempt.notes, attempt.notes.failure
    kept = attempt.candidate and (failure or notes.set_aside)
    return Chapter(
        role=attempt.role,
        task=attempt.task or None,
        attempt=attempt.number,
        state=attempt.state,
        started_at=timestamp(attempt.started_at),
        seconds=seconds_taken(jobs, attempt),
        changed=notes.changed,
        set_aside=notes.set_aside,
        granted=dict(notes.granted),
        note=notes.note,
        failure=failure and failure.summary,
        output=failure.output if failure else "",
        kept_at=kept_ref(attempt.run, *attempt.key, attempt.role, attempt.number) if kept else None,
        findings=[finding._asdict() for finding in rows.findings_of(tx, attempt.id)],
        steps=notes.steps + (attempts.get(tx, notes.leader).notes.steps if notes.leader else ()),
        agent=attempt.agent,
        reviewer=attempt.reviewer or None,
        spend=spend.of_attempt(tx, attempt.id),
        handoff=attempts.standing(tx, attempt.id).handoff if failure else None,
        drift=tuple(map(str, notes.drift)),
        host=hosts_of(jobs, attempts.get(tx, notes.leader) if notes.leader else attempt),
    )
