""""""

from ..operations import Context
from .shapes.overview import Overview, OverviewRequest


def overview(context: Context, request: OverviewRequest) -> Overview:
    raise NotImplementedError
