"""Telling V3's files from others, and finding the profile that goes with a spec."""

import contextlib
import re
from pathlib import Path

from ....domain.errors import Refusal
from ..documents import read_text

_MOST_NEIGHBOURS = 500


def looks_like_a_spec(path: Path, text: str) -> bool:
    """Loosely, so that a broken one gets this format's message."""
    is_json = path.suffix.lower() == ".json" or text.lstrip().startswith("{")
    is_another = _has_key(text, "tasks") or _has_key(text, "issue_type")
    own = ("feature_id", "in_scope", "agent_defaults")
    return is_json and not is_another and any(_has_key(text, key) for key in own)


def is_spec_file(path: Path) -> bool:
    return looks_like_a_spec(path, _text_of(path))


def profiles_near(spec: Path) -> list[Path]:
    """Those in its folder; with none there, those in the folder above."""
    for folder in (spec.parent, spec.parent.parent):
        with contextlib.suppress(OSError):
            named = (path for path in folder.iterdir() if re.search("profile|project", path.stem, re.IGNORECASE))
            files = sorted(path for path in named if path.suffix.lower() == ".json" and path != spec)
            if found := [path for path in files[:_MOST_NEIGHBOURS] if _has_key(_text_of(path), "agent_defaults")]:
                return found
    return []


def _has_key(text: str, key: str) -> bool:
    return re.search(rf'"{key}"\s*+:', text) is not None


def _text_of(path: Path) -> str:
    try:
        return read_text(path, path.name)
    except Refusal:
        return ""
