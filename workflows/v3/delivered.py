"""V3's record of a delivery."""

from dataclasses import dataclass

from ...domain.delivery import Ci, ForgeKind, required_checks
from ...ports.forges.forge import Trouble
from ...storage.deliveries import DeliveryRow

CODES: dict[str, str] = {
    Trouble.MISSING: "CAPABILITY_MISSING",
    Trouble.DENIED: "AUTH_REQUIRED",
    Trouble.REFUSED: "PERMISSION_DENIED",
    Trouble.LIMITED: "QUOTA_EXHAUSTED",
    Trouble.UNREACHABLE: "PROVIDER_UNAVAILABLE",
}
_OF_CI = {Ci.NONE: "ci_unknown", Ci.PENDING: "ci_pending", Ci.PASSED: "ci_passed", Ci.FAILED: "ci_failed"}


@dataclass(frozen=True)
class Delivered:
    run_id: str
    provider: str
    branch: str
    base: str
    head_sha: str
    pr_id: str | None
    url: str | None
    required_checks: list[str]
    status: str


def as_shipped(row: DeliveryRow) -> Delivered:
    """Whatever its CI has said since."""
    status = "pr_open" if row.number else "pushed" if row.pushed else "prepared"
    return _record(row, row.pushed, [], status)


def as_last_seen(row: DeliveryRow) -> Delivered:
    if not row.number or row.looked_at is None:
        return as_shipped(row)
    return _record(row, row.head, required_checks(row.jobs), _OF_CI[row.ci])


def _record(row: DeliveryRow, head: str | None, checks: list[str], status: str) -> Delivered:
    forge = row.remote.forge if row.remote else ForgeKind.NONE
    provider = "other" if forge is ForgeKind.NONE else forge.value
    pull = (str(row.number), row.url) if row.number else (None, None)
    return Delivered(row.run, provider, row.branch, row.into, head or row.gated, *pull, checks, status)
