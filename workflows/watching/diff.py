""""""

from ..operations import Context
from .shapes.diff import DiffViewRequest, WorkDiff


def diff(context: Context, request: DiffViewRequest) -> WorkDiff:
    raise NotImplementedError
