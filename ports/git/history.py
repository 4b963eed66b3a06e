"""What a branch's history says has landed. Git, not the database, is the record."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...domain.commits import FEATURE_TRAILER, TASK_TRAILER
from .process import Git

_TRAILER = re.compile(r"^Cohorte-[A-Z][a-z]+: \S.*$", re.MULTILINE)


@dataclass(frozen=True)
class Landed:
    features: dict[str, str] = field(default_factory=dict[str, str])  # the spec hash of each one's last landing
    tasks: dict[str, set[str]] = field(default_factory=dict[str, set[str]])


def trailers(git: Git, old: str, new: str) -> list[str]:
    return list(_trailers(git, f"{old}..{new}"))


def landed(git: Git, revisions: str) -> Landed:
    """The whole history counts, not only first parents: a person may have merged a feature's branch, or pulled."""
    found = Landed()
    for key, _, value in (line.partition(": ") for line in _trailers(git, revisions)):
        if key == FEATURE_TRAILER:
            feature, _, digest = value.partition(" ")
            found.features[feature] = digest.strip()
        elif key == TASK_TRAILER:
            feature, _, task = value.strip().partition("/")
            found.tasks.setdefault(feature, set()).add(task)
    return found


def _trailers(git: Git, revisions: str) -> Iterator[str]:
    """Oldest first. Read here, since the user's settings change what git takes for a trailer."""
    log = git(
        "log", "-z", "--reverse", "--topo-order", "--basic-regexp", "--grep=^Cohorte-", "--format=%B", revisions, "--"
    )
    for message in log.fields:
        yield from _TRAILER.findall(message.partition("\n\n")[2])
