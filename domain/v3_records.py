"""Cohorte V3's records, with exactly its keys."""

import re
import unicodedata
from typing import Any

from .records import frozen

SLUG_LENGTH = 80
INTEGRATION = "_integration"  # a fleet's last feature: the global checks, the review across features, the delivery


@frozen
class Ref:
    id: str
    revision: int
    sha256: str


@frozen
class Run:
    id: str
    project_id: str
    feature_id: str
    stage: str
    status: str
    state_version: int
    base_commit: str
    candidate_tree_hash: str | None
    fix_cycles: int
    created_at: str
    updated_at: str


@frozen
class Request:
    id: str
    run_id: str | None
    kind: str
    payload: dict[str, Any]
    subject_hash: str
    status: str
    revision: int
    expires_at: str | None
    created_at: str


@frozen
class RunContext:
    """What a run of V3 files pins beside its plan."""

    project_id: str
    feature_id: str  # a fleet's is its own id
    base_commit: str
    repository: str
    worktree_parent: str
    worktree: str
    profile_ref: Ref
    spec_ref: Ref  # a fleet's first
    spec_refs: tuple[Ref, ...] = ()
    branch: str = ""


def slug_of(name: str, otherwise: str = "project") -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", plain))[: SLUG_LENGTH - 10].rstrip("-") or otherwise


@frozen
class AccountRecord:
    account_id: str
    provider: str
    label: str
    connection_state: str
    effective_auth_mode: str
    billing_evidence: str
    runtime_version: str | None
    certified: bool
