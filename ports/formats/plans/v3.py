"""V3's feature specs, as the spec tools see them. A run compiles them with its own profile: see workflows/v3/."""

from collections.abc import Mapping

from ....domain.errors import Refusal
from ....domain.outline import Reading, Remark, Status
from ..v3.finding import looks_like_a_spec, profiles_near
from .catalog import Source


def recognises(source: Source) -> bool:
    return looks_like_a_spec(source.path, source.text)


def read(source: Source) -> Reading:
    from ..v3.outlining import outline_of
    from ..v3.profile import read_profile
    from ..v3.reading import parse_document
    from ..v3.runnable import check_runnable
    from ..v3.spec import spec_from

    spec = spec_from(parse_document(source.text, source.label), source.label)
    profile, remarks = None, list[Remark]()
    try:
        if len(near := profiles_near(source.path)) == 1:
            profile = read_profile(near[0], near[0].name)
            check_runnable(spec, source.label, profile, near[0].name)
        else:
            remarks.append(Remark("No single profile lies beside it, so its tasks are shown without paths or order"))
    except Refusal as refusal:
        remarks.append(Remark(f"It could not run: {refusal.message}"))
    return Reading("v3", (outline_of(spec, profile),), tuple(remarks))


def mark(raw: str, part: str, statuses: Mapping[str, Status]) -> str:
    """A frozen spec has no status, and is never edited."""
    return raw
