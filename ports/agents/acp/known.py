"""Recognising an agent."""

import os
import re
from collections.abc import Sequence

from .gemini import Gemini
from .opencode import OpenCode
from .profile import Profile

PROFILES: tuple[Profile, ...] = (Gemini(), OpenCode())


def by_command(command: Sequence[str]) -> Profile:
    """By its program, or by the package that `npx` or the like is to run."""
    words = [word for word in command if not word.startswith("-")]
    runs_another = bool(words) and os.path.basename(words[0]) in ("npx", "bunx", "pnpx", "node")
    names = {re.sub(r"@[^/]*$|\.js$", "", os.path.basename(word)) for word in words[: 1 + runs_another]}
    return next((each for each in PROFILES if names.intersection(each.programs)), Profile())


def by_name(name: str) -> Profile | None:
    return next((each for each in PROFILES if each.name == name), None)
