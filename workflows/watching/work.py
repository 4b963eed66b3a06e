""""""

from ..operations import Context
from .shapes.work import Work, WorkViewRequest


def work(context: Context, request: WorkViewRequest) -> Work:
    raise NotImplementedError
