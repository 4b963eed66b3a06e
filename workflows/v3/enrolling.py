"""`init` as V3's protocol has it."""

from typing import Any

from ..init import InitRequest, init
from ..operations import Context

_KEYS = ("profile", "profile_ref", "questions", "provenance", "analysis", "existing")


def init_project(context: Context, path: str) -> dict[str, Any]:
    """No one is asked, so nothing is written into the repository."""
    result = init(Context(context.cwd, context.data_dir, config_dir=context.config_dir), InitRequest(path))
    return {name: getattr(result, name) for name in _KEYS}
