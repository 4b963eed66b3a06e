"""V3's ProjectProfile."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ....domain.reports import Severity
from ....domain.text import did_you_mean, one_line
from ....domain.validation import cycle_in
from .integrations import Integrations
from .kinds import Name, Relative, Revision, Slug, Strict, Version, none, refuse_repeats
from .reading import checked, fault, read_document


def _without_nul(word: str) -> str:
    if "\0" in word:
        raise ValueError("must hold no NUL character")
    return word


class Vcs(Strict):
    host: Literal["github", "gitlab", "other"] = "other"
    remote: str = "origin"
    default_branch: str = "main"
    feature_branch_prefix: str = "feature/"
    patch_branch_prefix: str = "fix/"


class Surface(Strict):
    id: Slug
    label: Name
    paths: list[Relative] = Field(min_length=1, max_length=128)
    role_profile: Slug
    depends_on: list[Slug] = Field(default_factory=none)
    check_ids: list[Slug] = Field(default_factory=none)
    uses_design: bool = False


class Check(Strict):
    id: Slug
    argv: list[Annotated[str, AfterValidator(_without_nul)]] = Field(min_length=1, max_length=64)
    timeout_seconds: int = Field(ge=1, le=7200)
    cwd: Relative = "."
    required: bool = True
    scope: Literal["project", "surface", "criterion"] = "project"
    environment_ref: str | None = None
    produces: list[str] = Field(default_factory=none, max_length=32)


class Contract(Strict):
    enabled: bool = False
    mechanism: str = "none"
    paths: list[str] = Field(default_factory=none)


class Execution(Strict):
    mode: Literal["local", "container"] = "local"
    dependency_setup: Check | None = None


class AgentDefaults(Strict):
    provider: Literal["claude", "codex"]
    account_ref: str | None = None
    model: str | None = None
    role_profile: Slug = "implementer"


class Policy(Strict):
    auth_mode: Literal["subscription_only"] = "subscription_only"
    max_fix_cycles: int = Field(default=3, ge=0, le=20)
    max_parallel_per_account: int = Field(default=2, ge=1, le=32)
    max_parallel_global: int = Field(default=4, ge=1, le=128)
    require_frozen_spec: bool = True
    review_blocking_severities: list[Severity] = Field(default_factory=lambda: ["critical", "high"])
    ship_authorization: Literal["explicit_or_pregranted"] = "explicit_or_pregranted"


class Profile(Strict):
    schema_version: Version = 1
    revision: Revision = 1
    project_id: Slug
    name: Name
    description: str = Field(default="", max_length=1000)
    language: str = Field(min_length=2, max_length=16)
    metadata_mode: Literal["local", "shared"] = "local"
    vcs: Vcs
    surfaces: list[Surface] = Field(min_length=1, max_length=128)
    checks: list[Check] = Field(default_factory=none, max_length=128)
    contract: Contract = Field(default_factory=Contract)
    execution: Execution = Field(default_factory=Execution)
    agent_defaults: AgentDefaults
    brainstorm_panel: list[Slug] = Field(
        default_factory=lambda: ["product", "architecture", "qa"], min_length=3, max_length=8
    )
    policy: Policy = Field(default_factory=Policy)
    integrations: Integrations = Field(default_factory=Integrations)
    conventions: list[str] = Field(default_factory=none, max_length=256)

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        surfaces, checks = [each.id for each in self.surfaces], [each.id for each in self.checks]
        refuse_repeats(surfaces, "surfaces")
        refuse_repeats(checks, "checks")
        refuse_repeats(self.brainstorm_panel, "brainstorm_panel")
        for index, surface in enumerate(self.surfaces):
            _refuse_unknown(surface.depends_on, set(surfaces), f"surfaces[{index}].depends_on", "surface")
            _refuse_unknown(surface.check_ids, set(checks), f"surfaces[{index}].check_ids", "check")
        if cycle := cycle_in({each.id: each.depends_on for each in self.surfaces}):
            raise ValueError(f"`surfaces` depend on each other in a cycle: {one_line(' -> '.join(cycle))}")
        if shared := next(iter(shared_paths({each.id: each.paths for each in self.surfaces}.items())), None):
            (one, outer), (other, inner) = shared
            both = f"`{one}` owns `{one_line(outer, 120)}` and `{other}` owns `{one_line(inner, 120)}`"
            raise ValueError(f"two `surfaces` overlap: {both}")
        return self


def _refuse_unknown(names: Iterable[str], known: set[str], place: str, what: str) -> None:
    for name in names:
        if name not in known:
            guess = did_you_mean(name, known).strip()
            raise ValueError(f"`{place}` names the unknown {what} `{name}`" + (f" ({guess})" if guess else ""))


def shared_paths(owners: Iterable[tuple[str, Iterable[str]]]) -> Iterable[tuple[tuple[str, str], tuple[str, str]]]:
    """Each (owner, path) with another owner's that equals it or lies below it."""
    above: list[tuple[list[str], str, str]] = []
    entries = ((([] if path == "." else path.split("/")), owner, path) for owner, own in owners for path in set(own))
    for parts, owner, path in sorted(entries):
        while above and parts[: len(above[-1][0])] != above[-1][0]:
            above.pop()
        yield from (((other, outer), (owner, path)) for _, other, outer in above if other != owner)
        above.append((parts, owner, path))


def read_profile(path: Path, label: str | None = None) -> Profile:
    """`label` is what refusals call the file."""
    return profile_from(read_document(path, label or str(path)), label or str(path))


def profile_from(document: object, label: str) -> Profile:
    if isinstance(document, dict) and "feature_id" in document and "project_id" not in document:
        raise fault(label, "it is a feature's spec, where a profile is expected", "Name the project's profile.")
    return checked(Profile, document, label)  # pyright: ignore[reportUnknownArgumentType]
