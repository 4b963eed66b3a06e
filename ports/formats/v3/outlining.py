"""A V3 spec as an outline: a task for each surface."""

import re

from ....domain.outline import Item, Outline
from ....domain.scope import ANYTHING, literally
from .profile import Profile, Surface
from .spec import Criterion, FeatureSpec, freeze_hash


def outline_of(spec: FeatureSpec, profile: Profile | None) -> Outline:
    """Without a profile, the tasks have no paths and no order."""
    known = {each.id: each for each in profile.surfaces} if profile else {}
    names = list(dict.fromkeys(spec.surfaces))
    by_hand = "".join(f"\n- {each}" for each in spec.dod.manual_validations)
    return Outline(
        spec.feature_id,
        spec.title,
        tuple(_task(spec, name, known.get(name), set(names)) for name in names),
        spec.problem + (f"\n\nA person is to validate these by hand:{by_hand}" if by_hand else ""),
        criteria={each.id: _statement(each) for each in spec.acceptance},
        draft=spec.status != "frozen" and (not profile or profile.policy.require_frozen_spec),
        digest=freeze_hash(spec)[:16],
    )


def entries_of(path: str) -> tuple[str, ...]:
    """V3's paths are never globs, and cover all that lies below them."""
    if path == ".":
        return (ANYTHING,)
    if not re.search(r"[*?\[]", path) and not ("{" in path and "," in path):
        return (path,)
    return literally(path), literally(path) + "/"


def _task(spec: FeatureSpec, name: str, surface: Surface | None, all_names: set[str]) -> Item:
    is_alone = len(all_names) == 1
    own = (each for each in spec.acceptance if name in each.surface_ids or all_names.isdisjoint(each.surface_ids))
    needs = [each for each in surface.depends_on if each in all_names] if surface else []
    return Item(
        f"build-{spec.feature_id if is_alone else name}",
        spec.title if is_alone else f"{spec.title} ({name})",
        do=_instructions(surface, is_alone) if surface else "",
        requires=tuple(f"build-{each}" for each in needs),
        touches=surface and tuple(dict.fromkeys(entry for path in surface.paths for entry in entries_of(path))),
        criteria=tuple(each.id for each in own),
    )


def _instructions(surface: Surface, is_alone: bool) -> str:
    what = "the feature, which lies in" if is_alone else "the part of the feature that lies in"
    paths = ", ".join(f"`{path}`" for path in surface.paths)
    return f"Build {what} the surface {surface.id} ({surface.label}). Role: {surface.role_profile}. It owns {paths}."


def _statement(criterion: Criterion) -> str:
    by_hand = " (A person verifies this by hand.)" if criterion.verification == "manual" else ""
    return criterion.statement + by_hand
