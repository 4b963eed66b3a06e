"""Which changed files matter, and every sign in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from . import frameworks, recipes, selection
from .invocations import Command, invoked

_LENGTH = 200


@dataclass(frozen=True)
class Sign:
    path: str
    what: str


def watches(path: str, commands: Sequence[Command]) -> bool:
    """Whether `find_signs` needs this changed file. A command is a check's folder, from the root, and its argv."""
    runs = invoked(commands)
    return frameworks.may_hold_tests(path) or selection.configures(path, runs) or recipes.is_run(path, runs)


def find_signs(files: Mapping[str, tuple[str | None, str | None]], commands: Sequence[Command]) -> list[Sign]:
    """`files` gives each path's text before and after, or None where it is absent."""
    from . import comparison

    texts = {path: (_uniform(files[path][0]), _uniform(files[path][1])) for path in sorted(files)}
    changed = {path: pair for path, pair in texts.items() if pair[0] != pair[1]}
    runs = invoked(commands)
    found = chain(comparison.weakened(changed), selection.narrowed(changed, runs), recipes.edited(changed, runs))
    return [Sign(path, what) for path, what in sorted({(path, _one_line(what)) for path, what in found})]


def _uniform(text: str | None) -> str | None:
    return None if text is None else text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _one_line(what: str) -> str:
    # Names come from an agent's files and go to a terminal.
    return " ".join("".join(char if char.isprintable() else " " for char in what[:_LENGTH]).split())
