"""`status`, `runs`, `run show` and `specs`: the stored records, as V3 lists them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ...domain.errors import UsageError
from ...domain.text import did_you_mean, one_line
from ...domain.v3_records import Run
from ...domain.v3_stages import STATUSES
from ...storage import event_order, overview, registry
from ...storage.database import Tx
from ..context import Context, option, require_positive
from .catalog import FeatureRecord, feature_records, named_project
from .records import is_interrupted, open_store, run_record, run_records
from .telling import Teller

_OF_FEATURES = ("draft", "frozen", "superseded", "running", "completed", "failed", "cancelled")


@dataclass(frozen=True)
class StatusRequest:
    run: str | None = option(None, "one run; by default all, newest first", metavar="RUN", positional=True)


@dataclass(frozen=True)
class Runs:
    runs: list[Run]


@dataclass(frozen=True)
class RunsRequest:
    limit: int = option(20, "the most runs; by default 20", metavar="N")
    status: str | None = option(None, "only those with this status, such as waiting_user", metavar="STATUS")


@dataclass(frozen=True)
class OwnRuns:
    project_id: str
    runs: list[Run]


@dataclass(frozen=True)
class ShowRequest:
    run_id: str = option("", "as `cohorte runs` lists it", metavar="RUN_ID", positional=True, required=True)
    details: bool = option(False, "print every event with its data, as --json always gives them")


@dataclass(frozen=True)
class Shown:
    run: Run
    events: list[dict[str, Any]]


class Detailed(Shown):
    """The same keys, for a fuller view."""


@dataclass(frozen=True)
class SpecsRequest:
    project_id: str | None = option(None, "by default the repository that you are in", metavar="ID")
    status: str | None = option(None, "only those with this status, such as draft or frozen", metavar="STATUS")


@dataclass(frozen=True)
class Specs:
    project_id: str
    features: list[FeatureRecord]


def status(context: Context, request: StatusRequest) -> Run | Runs:
    def read(tx: Tx) -> Run | Runs:
        _tell_of_interruptions(context, tx, overview.runs(tx, request.run))
        return Runs(run_records(tx)) if request.run is None else run_record(tx, request.run)

    return open_store(context).read(read)


def runs(context: Context, request: RunsRequest) -> OwnRuns:
    """By repository, and not by `project_id`: a new profile may have renamed it."""
    require_positive(limit=request.limit)
    _check_status(request.status, STATUSES)
    project = context.project

    def read(tx: Tx) -> OwnRuns:
        found = [run for run in run_records(tx, repository=project.id) if request.status in (None, run.status)]
        return OwnRuns(_names(tx.of(project.id), project.root)[0], found[: request.limit])

    return open_store(context).read(read)


def show(context: Context, request: ShowRequest) -> Shown:
    def read(tx: Tx) -> Shown:
        run, logged = run_record(tx, request.run_id), event_order.page_after(tx, 0, run=request.run_id, limit=-1)
        _tell_of_interruptions(context, tx, overview.runs(tx, run.id))
        return (Detailed if request.details else Shown)(run, Teller().tell(tx, logged))

    return open_store(context).read(read)


def specs(context: Context, request: SpecsRequest) -> Specs:
    _check_status(request.status, _OF_FEATURES)

    def read(tx: Tx) -> Specs:
        if request.project_id is None:
            names = _names(tx.of(context.project.id), context.project.root)
        else:
            names = [named_project(tx, request.project_id).slug]
        found = (each for name in names if registry.find_project(tx, name) for each in feature_records(tx, name))
        return Specs(names[0], [each for each in found if request.status in (None, each.status)])

    return open_store(context).read(read)


def _names(tx: Tx, root: str) -> list[str]:
    """The repository's project ids, the latest first; or the one that it would get."""
    named = sorted(registry.slugs_of(tx, tx.project), key=lambda each: each.updated_at, reverse=True)
    return [each.slug for each in named] or [registry.free_slug(tx, root)]


def _check_status(given: str | None, known: Collection[str]) -> None:
    if given is not None and given not in known:
        advice = f"{did_you_mean(given, known)}They are {', '.join(known)}."
        raise UsageError(f"There is no status `{one_line(given, 100)}`.", advice)


def _tell_of_interruptions(context: Context, tx: Tx, found: list[overview.Summary]) -> None:
    for run in found:
        if is_interrupted(tx, run):
            context.emit(f"Run {run.id} has no supervisor. `cohorte resume {run.id} --live` goes on with it.")
