"""A merge request's discussions."""

from datetime import datetime

from ....domain.delivery import Comment
from ..program_api import Shape
from .project import Project

_DEVELOPER = 30
_AT_ONCE = 100
_APPROVAL = "approved this merge request"
_VERDICTS = (_APPROVAL, "requested changes", "left review comments")
_SUBMITTING_SECONDS = 10


class _User(Shape):
    id: int
    username: str


class _Member(_User):
    access_level: int
    state: str = "active"
    membership_state: str = "active"


class _Position(Shape):
    new_path: str | None = None
    old_path: str | None = None
    new_line: int | None = None
    old_line: int | None = None


class _Note(Shape):
    id: int
    body: str
    author: _User
    system: bool
    created_at: datetime
    resolved: bool | None = None
    position: _Position | None = None


class _Discussion(Shape):
    individual_note: bool
    notes: list[_Note]


def comments(project: Project, number: int) -> list[Comment]:
    discussions = project.pages(_Discussion, f"merge_requests/{number:d}/discussions")
    notes = {note.id: (note, each) for each in discussions for note in each.notes}
    verdicts = [note for note, _ in notes.values() if note.system and note.body in _VERDICTS]
    notes = {key: (note, each) for key, (note, each) in notes.items() if not note.system}
    writers = _writers(project, sorted({note.author.id for note, _ in notes.values()}))
    found: list[Comment] = []
    for _, (note, discussion) in sorted(notes.items()):
        place = note.position or discussion.notes[0].position or _Position()
        verdict = _verdict_of(note, verdicts) if discussion.individual_note else ""
        found.append(
            Comment(
                str(note.id),
                note.author.username,
                note.author.id in writers,
                note.body,
                path=place.new_path or place.old_path,
                line=place.new_line or place.old_line,
                reviews=bool(verdict) or not discussion.individual_note,
                approves=verdict == _APPROVAL,
                settled=bool(note.resolved),
            )
        )
    return found


def _verdict_of(note: _Note, verdicts: list[_Note]) -> str:
    """A review's summary is a plain note. Only GitLab's own note, which follows at once, marks it."""
    following = [
        verdict.body
        for verdict in verdicts
        if verdict.author.id == note.author.id
        and 0 <= verdict.created_at.timestamp() - note.created_at.timestamp() <= _SUBMITTING_SECONDS
    ]
    return _APPROVAL if _APPROVAL in following else next(iter(following), "")


def _writers(project: Project, users: list[int]) -> set[int]:
    """`members/all` includes those who come from a parent or an invited group."""
    return {
        member.id
        for start in range(0, len(users), _AT_ONCE)
        for member in project.pages(_Member, "members/all", **{"user_ids[]": users[start : start + _AT_ONCE]})
        if member.access_level >= _DEVELOPER and member.state == member.membership_state == "active"
    }
