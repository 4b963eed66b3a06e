"""The repository port on git. Each call runs on a thread and is never cancelled halfway."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar, TypeVarTuple

from ...domain.plan import SharedFiles
from ...domain.work import Change
from ..repository import Commit, Merge, Obstacle
from . import checkouts, history, merging, objects
from .patience import patiently
from .process import Git

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class GitRepository:
    def __init__(self, git: Git, common_dir: str) -> None:
        self._git, self._common_dir = git, common_dir

    async def resolve(self, ref: str) -> str | None:
        return await self._run(objects.resolve, self._git, ref)

    async def tree_of(self, commit: str) -> str:
        return await self._run(objects.tree_of, self._git, commit)

    async def contains(self, tip: str, commit: str) -> bool:
        return await self._run(objects.contains, self._git, tip, commit)

    async def changes(self, old: str, new: str) -> list[Change]:
        return await self._run(objects.changes, self._git, old, new)

    async def diff(self, old: str, new: str, limit: int) -> tuple[str, bool]:
        return await self._run(objects.diff, self._git, old, new, limit)

    async def trailers(self, old: str, new: str) -> list[str]:
        return await self._run(history.trailers, self._git, old, new)

    async def with_markers(self, commit: str, paths: Collection[str]) -> list[str]:
        return await self._run(objects.with_markers, self._git, commit, paths)

    async def chain(self, old: str, new: str) -> list[Commit]:
        return await self._run(history.chain, self._git, old, new)

    async def texts(self, commit: str, paths: Collection[str]) -> dict[str, str]:
        return await self._run(objects.texts, self._git, commit, paths)

    async def merge(self, ours: str, theirs: str, files: SharedFiles) -> Merge:
        return await self._run(merging.merge, self._git, ours, theirs, files)

    async def apply(self, before: str, after: str, onto: str, files: SharedFiles) -> Merge:
        return await self._run(merging.apply, self._git, before, after, onto, files)

    async def commit(self, content: str, parents: Sequence[str], message: str, signed: bool = False) -> str:
        return await self._run(objects.commit, self._git, content, parents, message, signed)

    async def without(self, commit: str, paths: Collection[str], original: str) -> str:
        return await self._run(objects.without, self._git, commit, paths, original)

    async def set_ref(self, ref: str, new: str, old: str | None) -> None:
        await self._run(objects.set_ref, self._git, ref, new, old)

    async def obstacle(self, ref: str, old: str | None, new: str) -> Obstacle | None:
        return await self._run(checkouts.obstacle, self._git, self._common_dir, ref, old, new)

    async def land(self, ref: str, old: str | None, new: str) -> bool | Obstacle:
        return await self._run(checkouts.land, self._git, self._common_dir, ref, old, new)

    async def _run(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        return await patiently(lambda: function(*arguments), [self._common_dir])
