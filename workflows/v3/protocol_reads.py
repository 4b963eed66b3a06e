"""The methods of `cohorte/1` that only read the store."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Generic, Literal, TypeVar

from ...domain import codec, limits
from ...domain.v3_records import Request, Run
from ...storage.database import Tx
from .. import metrics
from ..calling.params import Invalid
from ..context import Context
from . import catalog, exporting, records

T = TypeVar("T")

_PAGE_BYTES = limits.FRAME_BYTES * 3 // 4
_ARTIFACT_BYTES = limits.FRAME_BYTES // 8  # JSON may spell a byte with six


@dataclass(frozen=True, kw_only=True)
class Paged:
    cursor: str | None = None


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    cursor: str | None  # of the next


@dataclass(frozen=True)
class OfProject:
    project_id: str


@dataclass(frozen=True)
class Features(OfProject, Paged):
    pass


@dataclass(frozen=True)
class OfFeature:
    feature_id: str


@dataclass(frozen=True)
class OfRun:
    run_id: str


@dataclass(frozen=True)
class Runs(Paged):
    project_id: str | None = None


@dataclass(frozen=True)
class Export(OfRun):
    max_bytes: int = 512 << 10


@dataclass(frozen=True)
class Requests(Paged):
    run_id: str | None = None
    status: Literal["pending", "answered"] | None = None


@dataclass(frozen=True)
class Artifact:
    id: str
    revision: int
    offset: int = 0
    limit: int = catalog.ARTIFACT_PAGE


@dataclass(frozen=True)
class Metrics:
    since: str
    until: str
    project_id: str | None = None
    group_by: Literal["project", "run", "phase", "provider"] = "project"


def list_projects(context: Context, request: Paged) -> Page[catalog.ProjectRecord]:
    return page_of(_read(context, catalog.project_records), request)


def get_project(context: Context, request: OfProject) -> catalog.ProfiledProject:
    return _read(context, lambda tx: catalog.project_record(tx, request.project_id))


def list_features(context: Context, request: Features) -> Page[catalog.FeatureRecord]:
    return page_of(_read(context, lambda tx: catalog.feature_records(tx, request.project_id)), request)


def get_feature(context: Context, request: OfFeature) -> catalog.FeatureRecord:
    return _read(context, lambda tx: catalog.feature_record(tx, request.feature_id))


def get_run(context: Context, request: OfRun) -> Run:
    return _read(context, lambda tx: records.run_record(tx, request.run_id))


def list_runs(context: Context, request: Runs) -> Page[Run]:
    return page_of(_read(context, lambda tx: records.run_records(tx, request.project_id)), request)


def export_run(context: Context, request: Export) -> exporting.Export:
    if request.max_bytes > _PAGE_BYTES:
        raise Invalid(f"`max_bytes` is at most {_PAGE_BYTES}.", "For a larger export, run `cohorte export`.")
    document = _read(context, lambda tx: exporting.export_record(tx, request.run_id, request.max_bytes))
    return exporting.Export(**document)


def list_requests(context: Context, request: Requests) -> Page[Request]:
    return page_of(_read(context, lambda tx: records.request_records(tx, request.run_id, request.status)), request)


def get_artifact(context: Context, request: Artifact) -> catalog.ArtifactPage:
    limit = min(request.limit, _ARTIFACT_BYTES)
    return _read(context, lambda tx: catalog.artifact_record(tx, request.id, request.revision, request.offset, limit))


def get_metrics(context: Context, request: Metrics) -> metrics.Metrics:
    window = (_moment("since", request.since), _moment("until", request.until))
    with contextlib.closing(records.open_store(context)) as database:
        return metrics.report(database, *window, request.project_id, request.group_by)


def page_of(items: list[T], request: Paged) -> Page[T]:
    """All of them, if they fit in a frame."""
    cursor = request.cursor or "0"
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise Invalid("This `cursor` is none that a page gave.", "Leave it out to start from the first.")
    start, size = int(cursor), 0
    for index in range(start, len(items)):
        if (size := size + len(codec.dumps(items[index])) + 1) > _PAGE_BYTES and index > start:
            return Page(items[start:index], str(index))
    return Page(items[start:], None)


def _moment(name: str, text: str) -> float:
    """With no zone, it is UTC."""
    try:
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).timestamp()
    except (ValueError, OverflowError):
        raise Invalid(f"`{name}` is no ISO time.", "Write it as 2026-01-02T03:04:05Z.") from None


def _read(context: Context, query: Callable[[Tx], T]) -> T:
    with contextlib.closing(records.open_store(context)) as database:
        return database.read(query)
