"""V3's FeatureSpec."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from .kinds import Name, Ref, Revision, Slug, Strict, Text, Version, content_hash, none, refuse_repeats
from .reading import checked, fault, read_document


class Scenario(Strict):
    id: Slug
    given: str
    when: str
    then: str


class Criterion(Strict):
    id: Slug
    statement: Text
    verification: Literal["automatic", "review", "manual"]
    check_ids: list[Slug] = Field(default_factory=none)
    surface_ids: list[Slug] = Field(default_factory=none)
    evidence_required: list[str] = Field(default_factory=none)

    @model_validator(mode="after")
    def _has_a_check(self) -> Self:
        if self.verification == "automatic" and not self.check_ids:
            raise ValueError("an `automatic` criterion needs an entry in `check_ids`")
        return self


class Dod(Strict):
    required_checks: list[Slug] = Field(default_factory=none)
    review_required: bool = True
    manual_validations: list[str] = Field(default_factory=none)


class Procedure(Strict):
    required: bool
    plan: Text


class FeatureSpec(Strict):
    schema_version: Version = 1
    feature_id: Slug
    revision: Revision
    status: Literal["draft", "frozen", "superseded"]
    title: Name
    brief_ref: Ref | None = None
    problem: Text
    in_scope: list[str] = Field(min_length=1)
    out_of_scope: list[str]
    surfaces: list[Slug] = Field(min_length=1)
    scenarios: list[Scenario] = Field(min_length=1)
    acceptance: list[Criterion] = Field(min_length=1)
    dod: Dod
    test_strategy: list[str] = Field(default_factory=none)
    error_cases: list[str] = Field(default_factory=none)
    mobile_requirements: list[str] = Field(default_factory=none)
    contract_refs: list[Ref]
    dependencies: list[str]
    migrations: Procedure
    rollback: Procedure
    design_refs: list[str]
    rbac_requirements: list[str]
    open_questions: list[str]

    @model_validator(mode="after")
    def _has_unique_ids(self) -> Self:
        refuse_repeats((each.id for each in self.scenarios), "scenarios")
        refuse_repeats((each.id for each in self.acceptance), "acceptance")
        return self


def read_spec(path: Path, label: str | None = None) -> FeatureSpec:
    """`label` is what refusals call the file."""
    return spec_from(read_document(path, label or str(path)), label or str(path))


def spec_from(document: object, label: str) -> FeatureSpec:
    if isinstance(document, dict) and "project_id" in document and "feature_id" not in document:
        raise fault(label, "it is a profile, where a feature's spec is expected", "Give the profile with --profile.")
    return checked(FeatureSpec, document, label)  # pyright: ignore[reportUnknownArgumentType]


def freeze_hash(spec: FeatureSpec) -> str:
    return content_hash(spec.model_copy(update={"status": "frozen"}))
