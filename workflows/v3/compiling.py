"""From V3's specs and profile to the plans of `loop` and `fleet`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...domain.plan import Plan
from ...ports.formats.v3.profile import Profile
from ...ports.formats.v3.spec import FeatureSpec
from ...ports.git.process import Git

INTEGRATION = "_integration"  # a fleet's last feature: the global checks, the review across features, the delivery


@dataclass(frozen=True)
class Overlap:
    features: tuple[str, str]
    paths: tuple[str, ...]


@dataclass(frozen=True)
class FleetPlan:
    fleet_id: str
    base_commit: str
    feature_ids: list[str]
    dependencies: dict[str, list[str]]
    overlaps: list[Overlap]
    waves: list[list[str]]


@dataclass(frozen=True)
class Compiled:
    plan: Plan  # its last feature has the delivery; `build` and `run_format` are left to whoever submits it
    profile: Profile
    specs: tuple[FeatureSpec, ...]
    base_commit: str
    branch: str  # the result's, without refs/heads/
    warnings: list[str]
    billed: dict[str, str]
    fleet: FleetPlan | None = None


def plan_for_loop(
    git: Git,
    root: Path,
    spec: Path,
    profile: Path,
    run_id: str,
    agent: str | None = None,
    base_commit: str | None = None,
    branch: str | None = None,
) -> Compiled:
    """By default from HEAD, onto cohorte/FEATURE-RUN. It refuses whatever could not run, and changes nothing."""
    raise NotImplementedError


def plan_for_fleet(
    git: Git,
    root: Path,
    specs: Sequence[Path],
    profile: Path,
    run_id: str,
    agent: str | None = None,
    base_commit: str | None = None,
    branch: str | None = None,
) -> Compiled:
    """By default from HEAD, onto cohorte/fleet-RUN."""
    raise NotImplementedError
