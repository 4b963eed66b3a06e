"""Bringing a feature's branch together with its destination, in the shape of history that was asked for."""

from typing import NamedTuple

from ..domain import commits
from ..domain.plan import Feature, History, Settings
from ..ports.repository import Merge, Repository


class Joining(NamedTuple):
    merge: Merge
    parents: tuple[str, ...]  # of a commit that takes the branch onto the destination
    carried: list[str]  # the trailers of the branch's commits, where those parents leave them behind


class Joiner:
    def __init__(self, repository: Repository, settings: Settings, origin: str | None, head: str | None) -> None:
        assert origin and head
        self._repository, self._settings, self._origin, self._head = repository, settings, origin, head

    async def join(self, onto: str) -> Joining:
        repository, files = self._repository, self._settings.files
        if await repository.contains(onto, self._origin):
            return Joining(await repository.merge(onto, self._head, files), (self._head, onto), [])
        # The destination was amended, rebased or reset. A plain merge would bring back the commits that
        # its owner dropped, so only the feature's own changes are carried over.
        merge = await repository.apply(self._origin, self._head, onto, files)
        return Joining(merge, (onto,), await repository.trailers(self._origin, self._head))

    async def landing(self, feature: Feature, onto: str, content: str) -> str:
        """The commit to move the destination to. Its tree is that of `content`."""
        history = self._settings.history
        if feature.reverts:
            return await self._commit(content, [onto], commits.revert_message(feature))
        if history is History.LINEAR and (line := await self._line(feature, onto, content)):
            return line
        if history is History.MERGE and await self._repository.contains(onto, self._origin):
            return await self._commit(content, [onto, self._head], commits.landing_message(feature))
        carried = await self._repository.trailers(self._origin, self._head)
        if history is not History.MERGE:
            return await self._commit(content, [onto], commits.landing_message(feature, carried))
        side = await self._commit(content, [onto], commits.message(feature.title, carried))
        return await self._commit(content, [onto, side], commits.landing_message(feature))

    async def _line(self, feature: Feature, onto: str, content: str) -> str | None:
        """Each task and fix made again on the destination. Where one conflicts, it takes the final version."""
        own = [commit for commit in await self._repository.chain(self._origin, self._head) if commit.trailers]
        tip = onto
        for commit in own[:-1]:
            merge = await self._repository.apply(commit.parents[0], commit.id, tip, self._settings.files)
            tree = merge.tree
            if merge.conflicts:
                tree = await self._repository.without(tree, merge.conflicts, content)
            tip = await self._commit(tree, [tip], commit.message)
        if not own:
            return None
        return await self._commit(content, [tip], f"{own[-1].message.rstrip()}\n{commits.feature_trailer(feature)}\n")

    async def _commit(self, content: str, parents: list[str], message: str) -> str:
        return await self._repository.commit(content, parents, message, self._settings.sign)
