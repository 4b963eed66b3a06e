"""Taking in another memory's notes. One that is here already is known by its content id."""

from collections.abc import Iterable, Mapping, Sequence

from ...domain.memories import Memory


def retasked(task: str, renames: Mapping[str, str]) -> str:
    """A rename is of a task or of its feature, never of a part of a name."""
    feature, slash, rest = task.partition("/")
    if task in renames:
        return renames[task]
    return renames[feature] and renames[feature] + slash + rest if feature in renames else task


def lacking(coming: Sequence[tuple[str, Memory]], held: Iterable[Memory]) -> list[Memory]:
    """Each comes with the id that it had. Ids change with a task's name, and what supersedes a note follows it."""
    known = {each.digest: each[:3] for each in held}
    by_old_id = {old: number for number, (old, _) in enumerate(coming) if old}
    sealed: dict[int, Memory] = {}
    for first in range(len(coming)):
        line: dict[int, None] = {}  # it, what it supersedes, and so on
        number: int | None = first
        while number is not None and number not in sealed and number not in line:
            line[number] = None
            number = by_old_id.get(coming[number][1].supersedes or "")
        for number in reversed(line):
            old, note = coming[number]
            if (earlier := by_old_id.get(note.supersedes or "")) is not None:
                note = note._replace(supersedes=sealed[earlier].digest if earlier in sealed else None)
            sealed[number] = note._replace(digest=old) if known.get(old) == note[:3] else note.sealed()
    new: dict[str, Memory] = {}
    # Of copies, one that stands and is the project's is taken.
    for note in sorted(sealed.values(), key=lambda each: (bool(each.withdrawn), bool(each.branch))):
        if note.digest not in known:
            new.setdefault(note.digest, note)
    return sorted(new.values(), key=lambda each: each.created_at)
