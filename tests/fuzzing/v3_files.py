"""V3's specs and profiles."""

import contextlib
import json

from cohorte.domain.errors import Refusal
from cohorte.domain.validation import check_feature
from cohorte.ports.formats.v3.kinds import canonical_json
from cohorte.ports.formats.v3.profile import profile_from, read_profile
from cohorte.ports.formats.v3.runnable import check_profile
from cohorte.ports.formats.v3.spec import read_spec, spec_from
from cohorte.workflows.v3.features import feature_of

from ..support import v3
from .mutation import as_bytes, target

_SURFACES = ["core", v3.surface("web", paths=["app/[id]", "a{b,c}"], depends_on=["core"], check_ids=["unit"])]
_PROFILE = v3.profile(_SURFACES, integrations={"rbac": {"roles": [1.5, "admin"]}})
_SPEC = v3.spec(surfaces=["core", "web"])


def _compiles(spec, profile):
    check_profile(profile, "profile")
    check_feature(feature_of(spec, "spec", profile, "profile"))


@target(json.dumps(_SPEC), json.dumps(v3.spec(), indent=1))
def v3_spec(text, _, folder):
    (folder / "spec.json").write_bytes(as_bytes(text))
    with contextlib.suppress(Refusal):
        spec = read_spec(folder / "spec.json")
        assert spec_from(json.loads(canonical_json(spec).encode()), "again") == spec
        _compiles(spec, profile_from(_PROFILE, "profile"))


@target(json.dumps(_PROFILE), json.dumps(v3.profile(), indent=1))
def v3_profile(text, _, folder):
    (folder / "profile.json").write_bytes(as_bytes(text))
    with contextlib.suppress(Refusal):
        profile = read_profile(folder / "profile.json")
        assert profile_from(json.loads(canonical_json(profile).encode()), "again") == profile
        _compiles(spec_from(_SPEC, "spec"), profile)
