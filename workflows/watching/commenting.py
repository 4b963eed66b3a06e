""""""

from ..operations import Context
from .shapes.comment import Commented, CommentRequest


def comment(context: Context, request: CommentRequest) -> Commented:
    raise NotImplementedError
