"""What agents are told of a V3 spec and its profile, beyond the goal and the criteria."""

from collections.abc import Iterable

from .kinds import Ref, canonical_json
from .profile import Profile
from .spec import FeatureSpec, Procedure


def about_spec(spec: FeatureSpec) -> str:
    scenarios = (f"{each.id}: given {each.given}, when {each.when}, then {each.then}" for each in spec.scenarios)
    proofs = (
        f"{each.id} ({each.verification}): {', '.join([*each.check_ids, *each.evidence_required])}"
        for each in spec.acceptance
        if each.check_ids or each.evidence_required
    )
    return _lists(
        ("In scope", spec.in_scope),
        ("Out of scope", spec.out_of_scope),
        ("Scenarios", scenarios),
        ("Checks and evidence of the criteria", proofs),
        ("Test strategy", spec.test_strategy),
        ("Error cases", spec.error_cases),
        ("Access control", spec.rbac_requirements),
        ("Mobile", spec.mobile_requirements),
        ("Design", spec.design_refs),
        ("Contracts", map(_ref, spec.contract_refs)),
        ("Brief", [_ref(spec.brief_ref)] if spec.brief_ref else []),
        ("Migrations", [_procedure(spec.migrations)]),
        ("Rollback", [_procedure(spec.rollback)]),
    )


def about_project(profile: Profile) -> str:
    contract, linked = profile.contract, profile.integrations
    facts = [
        f"{profile.name}. {profile.description}".strip(),
        f"Language of notes and findings: {profile.language}",
        f"Role, unless a surface gives another: {profile.agent_defaults.role_profile}",
    ]
    design = [linked.design.source, linked.design.snapshot_path] if linked.design.enabled else []
    return _lists(
        ("Project", facts),
        ("Conventions", profile.conventions),
        (f"Contract between surfaces ({contract.mechanism})", (contract.paths or ["on"]) if contract.enabled else []),
        ("Design source", filter(None, design)),
        ("Access control", [canonical_json(linked.rbac)] if linked.rbac.get("enabled") else []),
        ("Mobile", [canonical_json(linked.mobile)] if linked.mobile.get("enabled") else []),
    )


def _lists(*parts: tuple[str, Iterable[str]]) -> str:
    listed = ((heading, "".join(f"\n- {item}" for item in items)) for heading, items in parts)
    return "\n\n".join(f"{heading}:{items}" for heading, items in listed if items)


def _ref(ref: Ref) -> str:
    return f"{ref.id}, revision {ref.revision}"


def _procedure(procedure: Procedure) -> str:
    return f"{'Required' if procedure.required else 'Not required'}: {procedure.plan}"
