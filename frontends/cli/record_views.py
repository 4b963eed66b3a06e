"""V3's records as lines of text."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from ...domain.v3_records import Run

if TYPE_CHECKING:
    from ...workflows.v3.exporting import Export
    from ...workflows.v3.listing import Runs
    from .views import Lines

_COLUMNS = ("id", "project_id", "feature_id", "stage", "status")


def status(result: Run | Runs) -> Lines:
    if isinstance(result, Run):
        yield from (f"{name:21}{value}" for name, value in vars(result).items() if value not in (None, ""))
        return
    if not result.runs:
        yield "There is no run yet. `cohorte fleet up` or `cohorte loop` starts one."
        return
    table = [("run", "project", "feature", "stage", "status", "changed")]
    table += [(*(getattr(run, name) for name in _COLUMNS), f"{run.updated_at[:19]}Z") for run in result.runs]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    yield from ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in table)


def export(result: Export) -> Lines:
    output = getattr(result, "output", None)
    yield f"Wrote run {result.run['id']} to {output}." if output else json.dumps(vars(result))
