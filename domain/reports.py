"""What agents report, once it has been checked."""

from collections.abc import Mapping
from dataclasses import field
from typing import Literal

from .records import frozen

Severity = Literal["critical", "high", "medium", "low"]
WorkStatus = Literal["done", "already_done", "cannot"]


class InvalidReport(Exception):
    """Its message completes "The agent …" and quotes nothing that the agent wrote."""


@frozen
class WorkReport:
    status: WorkStatus = "done"
    note: str = ""
    also_touches: Mapping[str, str] = field(default_factory=dict[str, str])


@frozen
class Finding:
    severity: Severity
    message: str
    path: str | None = None
    line: int | None = None
    feature: str | None = None  # in the last review


@frozen
class Verdict:
    verdict: Literal["approve", "changes"]
    findings: tuple[Finding, ...] = ()
    covered_surfaces: tuple[str, ...] = ()
    blocking: tuple[Severity, ...] = ("critical", "high")

    @property
    def approves(self) -> bool:
        """An approval that comes with a grave finding contradicts itself, and the safe reading wins."""
        grave = any(finding.severity in self.blocking for finding in self.findings)
        return self.verdict == "approve" and not grave
