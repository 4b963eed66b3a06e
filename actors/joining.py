"""Bringing a feature's branch together with its destination."""

from typing import NamedTuple

from ..ports.repository import Merge, Repository
from ..storage.rows import FeatureRow


class Joining(NamedTuple):
    merge: Merge
    parents: tuple[str, ...]  # of a commit that takes the branch onto the destination
    carried: list[str]  # the trailers of the branch's commits, where those parents leave them behind


async def join(repository: Repository, feature: FeatureRow, onto: str) -> Joining:
    assert feature.head and feature.origin
    if await repository.contains(onto, feature.origin):
        return Joining(await repository.merge(onto, feature.head), (feature.head, onto), [])
    # The destination was amended, rebased or reset. A plain merge would bring back the commits that
    # its owner dropped, so only the feature's own changes are carried over.
    graft = await repository.commit(onto, [feature.origin], "The destination, as a child of the feature's origin\n")
    merge = await repository.merge(graft, feature.head)
    return Joining(merge, (onto,), await repository.trailers(feature.origin, feature.head))
