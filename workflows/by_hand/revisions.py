"""A revision: all that `task update` compares, kept in a small file under a name that follows from it."""

import contextlib
import os
import re
import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from ...domain import codec
from ...domain.plan import TaskKey
from ...storage import handwork
from ...storage.database import Tx
from ...supervisor.project import Project
from .bearings import Bearings
from .standing import Standing

SHAPE = re.compile(r"rev-[0-9a-f]{16}")
_KEPT_SECONDS = 14 * 86_400  # git keeps the tree that one names for as long


@dataclass(frozen=True)
class Revision:
    task: str
    place: str
    tree: str
    commits: tuple[str, ...]  # the task's own
    state: Mapping[str, str]
    upstreams: Mapping[str, str]
    siblings: tuple[str, ...]
    memories: tuple[str, ...]
    messages: tuple[str, ...]  # with handoffs


def take(bearings: Bearings) -> Revision:
    card = bearings.card
    assert card
    tree, commits = bearings.tree, tuple(each.commit for each in bearings.work.commits)

    def read(tx: Tx) -> Revision:
        standing, task, feature = Standing(bearings.board, tx), card.task, bearings.feature
        claim = standing.claims.get(card.key)
        state = {
            "status": standing.status(card).value,
            "held by": f"{claim.owner}, fence {claim.fence}{', expired' * (not claim.is_live(tx.now))}"
            if claim
            else "",
            "in the run": standing.in_run(card) or "",
            "waits for": ", ".join(standing.unmet(card)),
            "branch": bearings.branch or "",
            "title": task.title,
            "do": task.do,
            "touches": ", ".join(task.scope),
            "symbols": ", ".join(task.symbols),
            "verify": shlex.join(task.verify),
            **{f"criterion {name}": feature.criteria[name] for name in task.criteria or feature.criteria},
        }
        said = [each.text for each in bearings.messages(tx)]
        for each in handwork.handoffs(tx, card.key):
            parts = (f"{name}: {text}" for name, text in zip(each._fields[1:5], each[1:5], strict=True) if text)
            said.append(f"A handoff from {each.owner}. {'; '.join(parts)}")
        others = map(tuple, (bearings.siblings(standing), bearings.recalled(tx), said))
        return Revision(str(card.key), bearings.place, tree, commits, state, bearings.upstreams(standing), *others)

    return bearings.desk.database.read(read)


def keep(bearings: Bearings, revision: Revision) -> str:
    """Its name. It is now the latest of its task in its checkout."""
    folder, text = _folder(bearings.desk.project), codec.dumps(revision)
    os.makedirs(bearings.desk.project.data_dir, mode=0o700, exist_ok=True)
    os.makedirs(bearings.desk.project.folder, mode=0o700, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    for old in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                old.unlink()
    name = f"rev-{sha256(text.encode()).hexdigest()[:16]}"
    for each, content in ((name, text), (_pointer(revision.task, revision.place), name)):
        (draft := folder / f"{each}.{os.getpid()}").write_text(content)
        draft.replace(folder / each)
    return name


def find(project: Project, name: str) -> Revision | None:
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        return codec.loads(Revision, (_folder(project) / name).read_bytes()) if SHAPE.fullmatch(name) else None
    return None


def latest(project: Project, key: TaskKey, place: str) -> str:
    with contextlib.suppress(OSError, ValueError):
        return (_folder(project) / _pointer(str(key), place)).read_text()
    return ""


def _folder(project: Project) -> Path:
    return Path(project.folder, "revisions")


def _pointer(task: str, place: str) -> str:
    return f"latest-{sha256(os.fsencode(f'{task} {place}')).hexdigest()[:16]}"
