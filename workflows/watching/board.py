""""""

from ..operations import Context
from .shapes.board import Board
from .shapes.common import ViewRequest


def board(context: Context, request: ViewRequest) -> Board:
    raise NotImplementedError
