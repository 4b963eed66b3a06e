"""The result of `metrics`, as a table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...domain.text import duration, one_line
from .views import Lines

if TYPE_CHECKING:
    from ...workflows.metrics import Group, Metrics

_COLUMNS = {
    "elapsed_seconds": "time",
    "queue_seconds": "queue",
    "gate_seconds": "gate",
    "first_try_rate": "first try",
    "fix_cycles": "fixes",
    "human_interventions": "by hand",
    "input_tokens": "tokens in",
    "output_tokens": "out",
    "estimated_cost": "cost",
}


def metrics(result: Metrics) -> Lines:
    if not result.outcomes:
        yield f"No run has started since {result.since[:10]}."
        return
    named = [*((one_line(each.key, 40), each) for each in result.groups), ("all runs", result)]
    table = [[result.group_by, *_COLUMNS.values(), "outcomes"], *([name, *_cells(each)] for name, each in named)]
    first, *widths, _ = (max(map(len, column)) for column in zip(*table, strict=True))
    yield from (f"Runs that started since {result.since[:10]}:", "")
    for name, *cells, outcomes in table:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths), outcomes])
    yield from ("", "-: unknown.  +: at least, since some agents did not say.  Costs are estimates.")


def _cells(group: Group | Metrics) -> list[str]:
    cells = [_amount(name, group.values[name]) + "+" * (group.availability.get(name) == "partial") for name in _COLUMNS]
    return [*cells, ", ".join(f"{count} {name}" for name, count in group.outcomes.items())]


def _amount(name: str, amount: float | None) -> str:
    if amount is None:
        return "-"
    if name.endswith("_seconds"):
        return duration(round(amount, 1 if amount < 10 else 0))
    return {"first_try_rate": "{:.0%}", "estimated_cost": "${:,.2f}"}.get(name, "{:,}").format(amount)
