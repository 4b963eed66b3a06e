"""What actors do with commits and refs. Refs are always spelled in full."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from ..domain.plan import SharedFiles
from ..domain.work import Change


class Merge(NamedTuple):
    tree: str  # with conflict markers, where there are conflicts
    conflicts: tuple[str, ...]
    stale: tuple[str, ...]  # entries of `rebuild` that both sides changed; the tree has our side's files


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    message: str

    @property
    def body(self) -> str:
        return self.message.partition("\n\n")[2]

    @property
    def trailers(self) -> list[str]:
        """Cohorte's own. They are read here, since the user's settings change what git takes for a trailer."""
        return re.findall(r"(?m)^Cohorte-[A-Z][a-z]+: \S.*$", self.body)


class Obstacle(NamedTuple):
    """Something that a person has to clear."""

    reason: str


class Repository(Protocol):
    async def resolve(self, ref: str) -> str | None: ...

    async def tree_of(self, commit: str) -> str: ...

    async def contains(self, tip: str, commit: str) -> bool:
        """Whether `commit` is `tip` or among its ancestors. False if either does not exist."""
        ...

    async def changes(self, old: str, new: str) -> list[Change]: ...

    async def diff(self, old: str, new: str, limit: int) -> tuple[str, bool]:
        """The patch, and whether it is whole."""
        ...

    async def trailers(self, old: str, new: str) -> list[str]:
        """Cohorte's trailer lines in the commits that `new` has and `old` lacks, oldest first."""
        ...

    async def with_markers(self, commit: str, paths: Collection[str]) -> list[str]:
        """Those of the paths that still hold conflict markers from `merge`."""
        ...

    async def chain(self, old: str, new: str) -> list[Commit]:
        """The first parents of `new` that `old` lacks, oldest first."""
        ...

    async def texts(self, commit: str, paths: Collection[str]) -> dict[str, str]:
        """Those of the paths that are files there. One that is binary or huge reads as its hash."""
        ...

    async def merge(self, ours: str, theirs: str, files: SharedFiles) -> Merge: ...

    async def apply(self, before: str, after: str, onto: str, files: SharedFiles) -> Merge:
        """The change from `before` to `after`, made on `onto`."""
        ...

    async def commit(self, content: str, parents: Sequence[str], message: str, signed: bool = False) -> str:
        """`content` is a tree, or a commit whose tree to take."""
        ...

    async def without(self, commit: str, paths: Collection[str], original: str) -> str:
        """The tree of `commit`, with these paths as `original` has or lacks them."""
        ...

    async def set_ref(self, ref: str, new: str, old: str | None) -> None:
        """Moves one of cohorte's own refs; by compare-and-swap, when `old` is given."""
        ...

    async def obstacle(self, ref: str, old: str | None, new: str) -> Obstacle | None:
        """What would keep `land` from moving the ref now. Takes no lock."""
        ...

    async def land(self, ref: str, old: str | None, new: str) -> bool | Obstacle:
        """Moves a branch and its checkout from `old` (None: it does not exist). False if it is elsewhere by now."""
        ...
