"""Status goes back to a feature's plan file: in the commit that lands, or else by an edit once it has landed."""

import shlex
from dataclasses import replace
from functools import partial

from ..domain.marks import Marks
from ..domain.plan import Feature
from ..domain.states import Role
from ..domain.text import counted, listing, one_line
from ..domain.work import Failure
from ..ports.plan_files import Marked, Unmarked
from ..storage import attempts, events
from ..storage.attempts import Attempt
from ..storage.database import Tx
from .journal import Journal
from .world import World


async def with_marks(world: World, feature: Feature, content: str) -> Marked:
    """They are made on what is about to land, so they cannot conflict."""
    assert feature.destination
    marks = await _due(world, feature)
    return await world.plan_files.mark(content, marks, feature.destination) if marks else Marked(content)


async def marks_are_in_the_way(world: World, feature: Feature, attempt: Attempt) -> bool:
    """The user has changed a file since the marks were put into the attempt's commit."""
    file, destination, paths = feature.plan_file, feature.destination, attempt.notes.marked_in
    return bool(paths and file and destination and not await world.plan_files.are_clean(file, destination, paths))


async def owed(world: World, feature: Feature, attempt: Attempt) -> Marks | None:
    """The marks that the attempt's commit lacks."""
    return await _due(world, feature, frozenset(attempt.notes.marked))


async def write_back(journal: Journal, attempt: Attempt, marks: Marks) -> None:
    await journal.mark(f"mark {attempt.run} {attempt.id}", marks, partial(_record_edit, attempt.id, marks))


async def write_back_merged(world: World, journal: Journal, run: str, feature: Feature) -> None:
    """Before the merge is recorded, so that a crash leaves neither undone."""
    if not (feature.marks and feature.awaits_a_merge) or world.run(run).ended_at is not None:
        return
    gates = [each for each in world.read(lambda tx: attempts.succeeded(tx, run, feature.id)) if each.role is Role.GATE]
    if gates and (marks := await owed(world, feature, gates[-1])):
        await write_back(journal, gates[-1], marks)
    elif not gates and (marks := await _due(world, feature)):  # it passed the gate in an earlier go
        await journal.mark(
            f"mark {run} {feature.id} {marks.done}", marks, partial(_tell_of_edit, run, feature.id, marks)
        )


def _tell_of_edit(run: str, feature: str, marks: Marks, left: Unmarked | None, tx: Tx) -> None:
    if made := len(marks.tasks) - len(left.tasks if left else ()):
        events.append(tx, "plan.marked", run, feature, data=_about(marks, made) | {"by": "edit"})
    if left:
        data = _about(marks, len(left.tasks)) | {"reason": _advice(marks, left.tasks)}
        events.append(tx, "plan.mark_failed", run, feature, data=data)


def record_marks_in_commit(tx: Tx, attempt: Attempt, feature: Feature) -> None:
    if attempt.notes.marked and (marks := feature.marks):
        _record_marks(tx, attempt.id, marks, len(attempt.notes.marked), "landing")


async def _due(world: World, feature: Feature, made: frozenset[str] = frozenset()) -> Marks | None:
    if not (marks := feature.marks) or made >= marks.tasks.keys():
        return None
    marks = await world.plan_files.due(replace(marks, tasks={n: t for n, t in marks.tasks.items() if n not in made}))
    return marks if marks.tasks else None


def _record_edit(attempt_id: int, marks: Marks, left: Unmarked | None, tx: Tx) -> None:
    if made := len(marks.tasks) - len(left.tasks if left else ()):
        _record_marks(tx, attempt_id, marks, made, "edit")
    if left:
        attempt, advice = attempts.get(tx, attempt_id), _advice(marks, left.tasks)
        failure = Failure(advice, quote=one_line(left.cause, 600))
        attempts.set_work(tx, attempt_id, None, replace(attempt.notes, unmarked=failure))
        attempts.announce(tx, attempt, "plan.mark_failed", **_about(marks, len(left.tasks)), reason=advice)


def _record_marks(tx: Tx, attempt_id: int, marks: Marks, count: int, by: str) -> None:
    attempt = attempts.get(tx, attempt_id)
    how = "in the commit" if by == "landing" else "after the landing"
    step = f"{counted(count, 'task')} marked {_word(marks)} in {one_line(marks.label)}, {how}"
    attempts.set_work(tx, attempt_id, None, replace(attempt.notes, steps=(*attempt.notes.steps, step)))
    attempts.announce(tx, attempt, "plan.marked", **_about(marks, count), by=by)


def _about(marks: Marks, count: int) -> dict[str, object]:
    return {"file": one_line(marks.label), "status": _word(marks), "tasks": count}


def _word(marks: Marks) -> str:
    return "done" if marks.done else "pending"


def _advice(marks: Marks, tasks: tuple[str, ...]) -> str:
    problem = f"Its status could not be written to {one_line(marks.label)}."
    if marks.file.format == "beads":
        return f"{problem} Run `{shlex.join(['bd', 'close' if marks.done else 'reopen', *tasks])}`."
    return f"{problem} Mark {listing(tasks, 20)} as {_word(marks)} there by hand."
