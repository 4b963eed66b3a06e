"""`fleet report` as lines of text."""

from ...workflows.reporting.command import Reported
from .views import Lines


def reported(result: Reported) -> Lines:
    if result.text is not None:
        yield from result.text.removesuffix("\n").split("\n")
    else:
        yield from (result.outcome, f"Wrote {result.path}")
