"""Approvals, stories, diffs and upkeep, as lines of text."""

from __future__ import annotations

import re
import shlex
from itertools import zip_longest
from typing import TYPE_CHECKING

from ...domain.text import counted, duration, listing, one_line
from .views import Lines, delivery_lines, finding_line

if TYPE_CHECKING:
    from ...workflows.approving import Requests, RequestView
    from ...workflows.collecting import Collected
    from ...workflows.doctor import Diagnoses
    from ...workflows.mending import Opened
    from ...workflows.story import Chapter, Diff, Story

_OUTPUT_LINES = 20


def approvals(result: Requests) -> Lines:
    if not result.requests:
        yield "Nothing waits for an answer."
    for request in result.requests:
        yield from _request(request)
    if first := next((each for each in result.requests if each.state == "pending" and not each.stored_answer), None):
        yes = f'answer {first.id} "…"' if first.gate == "question" else f"approve {first.id}"
        yield from ("", f'Next: cohorte fleet {yes}, or cohorte fleet deny {first.id} --note "…"')


def _request(request: RequestView) -> Lines:
    by = f" by {request.answered_by}{', for the run' if request.for_run else ''}" if request.answered_by else ""
    until = f", until {request.expires_at[:19]}Z" if request.expires_at and request.state == "pending" else ""
    work = "/".join(filter(None, (request.feature, request.task))) or "the run"
    yield f"Request {request.id} ({request.gate}) of {work} is {request.state}{by}{until}"
    if request.stored_answer:
        yield f"    Its answer is stored: it will be {request.stored_answer} when the run is resumed."
    if request.gate in ("question", "permission"):  # the agent's own words, whole: they are what is answered
        yield from (f"    | {line}" for line in request.summary.splitlines())
        if request.gate == "permission" and request.state == "pending":
            yield "    To approve lets this work's agent do exactly that; to deny makes it go on without."
    else:
        yield f"    {one_line(request.summary, 4000)}."
    if request.note:
        yield f"    Note: {one_line(request.note, 1000)}"


def why(story: Story) -> Lines:
    work = "/".join(filter(None, (story.feature, story.task)))
    yield f"{work} is {story.state} in run {story.run}: {one_line(story.title)}"
    if story.reason:
        yield story.reason
    yield from delivery_lines(story.delivery)
    if not story.task:
        yield f"Tasks: {listing([f'{name} ({state})' for name, state in story.tasks.items()], 50)}"
    for chapter, following in zip_longest(story.attempts, story.attempts[1:]):
        yield from _chapter(chapter)
        # Of a run of failures with one cause, only the last shows its output.
        if not following or (following.task, following.failure) != (chapter.task, chapter.failure):
            yield from _tail(chapter.output)
    if story.triage:
        yield from ("", str(story.triage))
    for request in story.approvals:
        yield from ("", *_request(request))
    for each in story.decisions:
        yield from ("", f"The {each['role']} agent chose {each['action']}: {one_line(str(each['guidance']), 1000)}")
    for each in story.messages:
        heard = "was heard" if each["delivered"] else "has not been heard"
        yield from ("", f"Message {each['id']} {heard}: {one_line(str(each['text']), 1000)}")


def _chapter(chapter: Chapter) -> Lines:
    took = "" if chapter.seconds is None else f" after {duration(chapter.seconds)}"
    who = " ".join(filter(None, (chapter.reviewer, chapter.role, chapter.task)))
    yield from ("", f"{chapter.started_at[:19]}Z  {who}, attempt {chapter.attempt}: {chapter.state}{took}")
    handoff: dict[str, str] = vars(chapter.handoff) if chapter.handoff else {}
    details = {
        "Agent": chapter.agent and f"{chapter.agent}{f' ({chapter.spend})' if chapter.spend else ''}",
        "Host": chapter.host,
        "Changed": listing(chapter.changed, 20),
        "Set aside": listing(chapter.set_aside, 20),
        "Asked for": listing([f"{path} ({reason})" for path, reason in chapter.granted.items()], 20),
        "Note": one_line(chapter.note, 1000),
        "Steps": "; ".join(chapter.steps),
        "Kept at": chapter.kept_at,
        "Why": chapter.failure,
        **{f"Handoff, {part}": one_line(text, 500) for part, text in handoff.items()},
    }
    yield from (f"    {label}: {text}" for label, text in details.items() if text)
    yield from (f"    Drift: {one_line(text, 1000)}" for text in chapter.drift)
    yield from (f"    {finding_line(finding)}" for finding in chapter.findings)


def _tail(output: str) -> Lines:
    uncoloured = re.sub(r"\x1b\[[0-9;]*m", "", output)
    yield from (f"    | {line[:400]}" for line in uncoloured.rstrip().splitlines()[-_OUTPUT_LINES:])


def diff(result: Diff) -> Lines:
    yield from (
        result.text.removesuffix("\n").split("\n")
        if result.text
        else ["Nothing has merged." if result.unmerged else "No changes."]
    )
    if result.unmerged:
        yield f"Unmerged work is in {listing(result.unmerged, 20)}. See `cohorte fleet diff {result.unmerged[0]}`."
    if not result.whole:
        yield f"Cut short. For all of it: git diff {result.old} {result.new}"


def opened(result: Opened) -> Lines:
    yield f"The work on {result.feature}, merged with today's base, is in a worktree of your own:"
    yield f"  cd {shlex.quote(result.path)}"
    if result.setup:
        yield f"Nothing is installed there yet. Its setup is: {' && '.join(result.setup)}"
    if result.conflicts:
        yield f"It has conflicts in {listing(result.conflicts, 20)}."
    if result.tasks:
        yield f"A task whose files you edit counts as done by you, unless `verify` fails: {listing(result.tasks, 20)}."
    yield f"Next: edit it, with no need to commit, then run `cohorte fleet retry {result.feature}` in your checkout."


def collected(result: Collected) -> Lines:
    parts = (
        counted(result.worktrees, "worktree"),
        f"the logs of {counted(len(result.logs), 'run')}",
        counted(len(result.refs), "ref"),
    )
    verb = "Would remove" if result.dry_run else "Removed"
    yield f"{verb} {', '.join(parts)} and {counted(result.events, 'event')}."
    if result.graph_parts:
        yield f"{verb} {counted(result.graph_parts, 'unused part')} of the code graph."
    if result.older_than:
        yield f"What was used in the last {result.older_than} stays; --older-than 0 takes that too."
    if result.worktrees_in_use:
        yield "A run is unfinished, so the worktrees stay."
    if result.unlanded_refs:
        yield f"{counted(len(result.unlanded_refs), 'ref')} with unlanded work stayed; --unlanded deletes them too."
    if result.remote.refs:
        yield f"{verb} {counted(len(result.remote.refs), 'ref')} from the workers' remote."
    if kept := result.remote.unlanded_refs:
        yield f"{counted(len(kept), 'ref')} on the workers' remote may hold work, and stayed; --unlanded deletes them."
    yield from (f"The workers' remote was not cleared. {trouble}" for trouble in result.remote.troubles)


def doctor(result: Diagnoses) -> Lines:
    for finding in result.findings:
        yield f"{finding.state:8} {finding.subject}: {finding.detail}"
        yield from _tail(finding.output)
        if finding.remedy:
            yield f"{'':8} -> {finding.remedy}"
    problems = sum(finding.state == "problem" for finding in result.findings)
    fine = "Nothing is damaged." if result.verified else f"Ready. Next: {result.next_command}"
    yield from ("", f"{counted(problems, 'problem')}." if problems else fine)
