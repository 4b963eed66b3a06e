"""Whether a spec still asks for what a run pinned."""

from hashlib import sha256
from pathlib import Path

from ...domain import limits
from ...domain.errors import Refusal
from ...domain.plan import Feature


def fingerprint(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return sha256(file.read(limits.FILE_BYTES + 1)).hexdigest()
    except OSError:
        return None


def was_edited(feature: Feature) -> bool:
    """A spec that is gone was not edited: its owner may only have switched branches."""
    if not feature.watched or fingerprint(path := Path(feature.watched.path)) in (None, feature.watched.fingerprint):
        return False
    from .spec import read_spec  # pydantic, which a supervisor seldom needs

    try:
        return read_spec(path, feature.source).feature.digest != feature.digest
    except Refusal:
        return True
