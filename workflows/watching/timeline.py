""""""

from ..operations import Context
from .shapes.timeline import Timeline, TimelineRequest


def timeline(context: Context, request: TimelineRequest) -> Timeline:
    raise NotImplementedError
