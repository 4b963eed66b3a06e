""""""

from ..operations import Context
from .shapes.transcript import Transcript, TranscriptRequest


def transcript(context: Context, request: TranscriptRequest) -> Transcript:
    raise NotImplementedError
