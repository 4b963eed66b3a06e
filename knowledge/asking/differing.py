"""Which definitions differ between two commits. Only the changed files are parsed, and no graph is read."""

from collections.abc import Collection

from ...domain.code import symbols_of
from ...domain.code_changes import SymbolChange, Version, changed_symbols
from ...domain.questions import ChangedSymbols
from ...domain.scope import Scope
from ...ports.git import objects
from ...ports.git.process import Git
from ...ports.syntax import catalog
from .library import Library

MOST_FILES = 200
_LARGEST_CHARACTERS = 1 << 20


def answer(library: Library, question: ChangedSymbols) -> tuple[SymbolChange, ...]:
    return changes(library.git, question.old, question.commit, question.paths)


def changes(git: Git, old: str, new: str, within: Collection[str] | None = None) -> tuple[SymbolChange, ...]:
    """`within` are paths or entries of a scope. Only the first `MOST_FILES` files of code are compared."""
    return compare(git, old, new, changed_code(git, old, new, within)[:MOST_FILES])


def changed_code(git: Git, old: str, new: str, within: Collection[str] | None = None) -> list[str]:
    scope = None if within is None else Scope(within)
    changed = (each.path for each in objects.changes(git, old, new))
    return [path for path in changed if catalog.language_of(path) and (not scope or scope.covers(path))]


def compare(git: Git, old: str, new: str, paths: Collection[str]) -> tuple[SymbolChange, ...]:
    if not paths:
        return ()
    before, after = objects.texts(git, old, paths), objects.texts(git, new, paths)
    pairs = ((path, before.get(path, ""), after.get(path, "")) for path in paths)
    return tuple(
        change
        for path, was, now in pairs
        if max(len(was), len(now)) <= _LARGEST_CHARACTERS
        for change in changed_symbols(version(path, was), version(path, now))
    )


def version(path: str, text: str) -> Version:
    if not text:
        return Version()
    text = text.replace("\r\n", "\n")
    return Version(symbols_of(path, catalog.read(catalog.language_of(path), text.encode()).definitions), text)
