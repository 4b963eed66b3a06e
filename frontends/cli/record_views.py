"""V3's records as lines of text."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...domain.text import as_typed, command_line, counted, listing, one_line
from ...domain.v3_records import Run

if TYPE_CHECKING:
    from ...workflows.v3.exporting import Export
    from ...workflows.v3.listing import OwnRuns, Runs, Shown, Specs
    from ...workflows.v3.profiles import Shown as ShownProfile
    from .views import Lines

_COLUMNS = ("id", "project_id", "feature_id", "stage", "status")
_MILESTONES = ("run.", "phase.", "task.integrated", "attempt.failed", "delivery.")


def status(result: Run | Runs) -> Lines:
    if isinstance(result, Run):
        yield from (f"{name:21}{value}" for name, value in vars(result).items() if value not in (None, ""))
        return
    if not result.runs:
        yield "There is no run yet. `cohorte fleet up` or `cohorte loop` starts one."
        return
    rows = [(*(getattr(run, name) for name in _COLUMNS), f"{run.updated_at[:19]}Z") for run in result.runs]
    yield from _table(("run", "project", "feature", "stage", "status", "changed"), rows)


def runs(result: OwnRuns) -> Lines:
    if not result.runs:
        yield f"{result.project_id} has no such run. `cohorte status` lists those of every project."
        return
    rows = [(run.id, run.feature_id, run.stage, run.status, f"{run.updated_at[:19]}Z") for run in result.runs]
    yield from _table(("run", "feature", "stage", "status", "changed"), rows)


def shown(result: Shown) -> Lines:
    from ...workflows.v3.listing import Detailed

    is_detailed = isinstance(result, Detailed)
    yield from (*status(result.run), "")
    events = [each for each in result.events if is_detailed or each["type"].startswith(_MILESTONES)]
    for each in events:
        data = each["data"]
        gist = json.dumps(data, ensure_ascii=False) if is_detailed else _gist(data)
        yield "  ".join(filter(None, (f"{each['occurred_at'][:19]}Z", each["type"], each["task_id"], gist)))
    if more := len(result.events) - len(events):
        yield f"--details adds {counted(more, 'event')}, and the data of all."


def _gist(data: dict[str, Any]) -> str:
    if isinstance(data.get("to"), dict):
        return f"{data['to']['stage']}, {data['to']['status']}"
    if "passed" in data:
        return "passed" if data["passed"] else "failed"
    return one_line(str(data.get("verdict") or data.get("message") or data.get("url") or ""))


def specs(result: Specs) -> Lines:
    if not result.features:
        yield f"{result.project_id} has no such feature on record. `cohorte spec status` reads the spec files."
        return
    rows = [(each.id, each.kind, each.status, one_line(each.title)) for each in result.features]
    yield from _table(("feature", "kind", "status", "title"), rows)


def profile(result: ShownProfile) -> Lines:
    document, path = result.profile, result.profile_path
    yield f"{document['project_id']}: {one_line(document['name'])}, revision {document['revision']}"
    yield f"  agent    {document['agent_defaults']['provider']}"
    yield f"  base     {document['vcs']['default_branch']}, on {document['vcs']['remote']}"
    yield from (f"  surface  {each['id']}: {listing(each['paths'])}" for each in document["surfaces"])
    yield from (f"  check    {each['id']}: {one_line(command_line(each['argv']))}" for each in document["checks"])
    yield from (f"  rule     {one_line(each)}" for each in document["conventions"])
    if not path:
        yield "None is registered, so this one is made from the repository. `cohorte init` registers one."
    elif result.profile_ref:
        yield f"It is registered. To change it, edit {path}"
    else:
        yield f"Its copy was edited. Next: cohorte profile apply {as_typed(path)}"


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> Lines:
    table = [heads, *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    yield from ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in table)


def export(result: Export) -> Lines:
    output = getattr(result, "output", None)
    yield f"Wrote run {result.run['id']} to {output}." if output else json.dumps(vars(result))
