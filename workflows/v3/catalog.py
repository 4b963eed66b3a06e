"""V3's projects, features and artifacts, and what a run registers of them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...domain.errors import NotFound, Refusal
from ...domain.states import FeatureState
from ...domain.text import did_you_mean, one_line
from ...domain.v3_records import Ref
from ...storage import artifacts, overview, registry, rows
from ...storage.database import Tx
from ...storage.registry import Named, NamedFeature
from ..status import timestamp
from .records import first_record

ARTIFACT_PAGE = 65536
_OF_FEATURE = {FeatureState.LANDED: "completed", FeatureState.BLOCKED: "failed", FeatureState.CANCELLED: "cancelled"}


@dataclass(frozen=True)
class ProjectRecord:
    id: str
    root_path: str
    profile_artifact_id: str | None
    created_at: str
    updated_at: str


@dataclass(frozen=True)
class ProfiledProject(ProjectRecord):
    profile: dict[str, Any] | None
    profile_ref: Ref | None


@dataclass(frozen=True)
class FeatureRecord:
    id: str
    project_id: str
    title: str
    kind: str
    status: str
    created_at: str
    updated_at: str


@dataclass(frozen=True)
class ArtifactPage:
    id: str
    revision: int
    sha256: str
    media_type: str
    size: int
    content: str
    offset: int
    next_offset: int | None


def named_project(tx: Tx, project_id: str) -> Named:
    """`.project` is our id of its repository, and `.root` the folder."""
    if found := registry.find_project(tx, project_id):
        return found
    advice = f"{did_you_mean(project_id, registry.slugs(tx))}`cohorte init PATH` registers one."
    raise NotFound(f"There is no project `{one_line(project_id)}`.", advice)


def project_records(tx: Tx) -> list[ProjectRecord]:
    return [_project(named_project(tx, slug)) for slug in registry.slugs(tx)]


def project_record(tx: Tx, project_id: str) -> ProfiledProject:
    found = named_project(tx, project_id)
    profile = json.loads(artifacts.get(tx, found.profile.sha256)) if found.profile else None
    return ProfiledProject(**vars(_project(found)), profile=profile, profile_ref=found.profile)


def feature_records(tx: Tx, project_id: str) -> list[FeatureRecord]:
    named_project(tx, project_id)
    return [_feature(each) for each in _features(tx).values() if each.slug == project_id]


def feature_record(tx: Tx, feature_id: str) -> FeatureRecord:
    """If several projects have it, that of the latest."""
    if found := [each for each in _features(tx).values() if each.id == feature_id]:
        return _feature(max(found, key=lambda each: each.updated_at))
    raise NotFound(f"There is no feature `{one_line(feature_id)}`.", "`features.list` gives those of a project.")


def artifact_record(tx: Tx, name: str, revision: int, offset: int = 0, limit: int = ARTIFACT_PAGE) -> ArtifactPage:
    """Offsets count bytes. A page holds whole characters, and at least one."""
    if not (found := registry.find_artifact(tx, name, revision)):
        problem = f"There is no revision {revision} of an artifact `{one_line(name)}`."
        raise NotFound(problem, "Take the id and revision from a `profile_ref` or a `spec_ref`.")
    data = artifacts.get(tx, found[0].sha256).encode()

    def splits_a_character(at: int) -> bool:
        return at < len(data) and data[at] & 0xC0 == 0x80

    if offset < 0 or limit < 1 or splits_a_character(offset):
        problem = "The offset must be where a character begins, and the limit at least 1."
        raise Refusal(problem, "Start at 0, and go on from each `next_offset`.")
    end = min(offset + limit, len(data))
    while splits_a_character(end):
        end -= 1
    if end == offset < len(data):
        end += len(data[offset : offset + 4].decode(errors="ignore")[0].encode())
    (ref, media_type), page = found, (data[offset:end].decode(), offset, end if end < len(data) else None)
    return ArtifactPage(ref.id, ref.revision, ref.sha256, media_type, len(data), *page)


def _project(found: Named) -> ProjectRecord:
    return ProjectRecord(found.slug, found.root, found.profile.id if found.profile else None, *_times(found))


def _feature(found: NamedFeature) -> FeatureRecord:
    return FeatureRecord(found.id, found.slug, found.title, found.kind, found.status, *_times(found))


def _times(found: Named | NamedFeature) -> tuple[str, str]:
    return timestamp(found.created_at), timestamp(found.updated_at)


def _features(tx: Tx) -> Mapping[tuple[str, str], NamedFeature]:
    """Those that are registered, then those of runs of our own specs."""
    found: dict[tuple[str, str], NamedFeature] = {}
    for run in overview.runs(tx):
        if run.workflow == rows.FLEET_WORKFLOW:
            slug = first_record(tx, run, []).project_id
            for row in rows.features(tx, run.id):
                created = found[slug, row.id].created_at if (slug, row.id) in found else run.started_at
                about = (row.title, "feature", _OF_FEATURE.get(row.state, "running"))
                found[slug, row.id] = NamedFeature(slug, row.id, *about, created, run.ended_at or run.started_at)
    return found | {(each.slug, each.id): each for each in registry.features(tx)}
