"""The graphs that a command asks about."""

from ...knowledge.graph import Graph
from ...knowledge.indexing.index import Index
from ..operations import Context


def index_of(context: Context) -> Index:
    return Index(context.project.folder, context.project.root)


def graphs(context: Context, branch: str | None = None, all_branches: bool = False) -> list[Graph]:
    """In step with the files, unless implicit syncs are off. This worktree's comes first."""
    return [index_of(context).commit(branch) if branch else index_of(context).worktree()]
