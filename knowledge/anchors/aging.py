"""Which docs their code has left behind, given the versions of one file."""

import re
from collections.abc import Sequence
from functools import cached_property

from ...domain.code import TYPES, Facts, Symbol, symbols_of
from ...domain.code_changes import Version, changed_symbols
from ...domain.code_remarks import remarks_of

# What changed (`signature` or `body`), and a commit at which the code was as the doc describes it.
Staleness = tuple[str, str]

_HOLDERS = TYPES | {"namespace", "component"}  # their bodies are their members, fields included
_COMMENT_SIGN = r"\s*(?:/\*+!?|//[/!]*|#+|%+|'+|<!--|\*+)\s*"
_COMMENT_END = r"\s*(?:\*/|-->)?\s*"


class Draft:
    """One version of a file. It is parsed only if that is needed."""

    def __init__(self, path: str, text: str, commit: str = "", facts: Facts | None = None) -> None:
        self.path, self.text, self.commit, self._facts = path, text, commit, facts

    @cached_property
    def facts(self) -> Facts:
        from ...ports.syntax import catalog

        return self._facts or catalog.read(catalog.language_of(self.path), self.text.encode())

    @cached_property
    def code(self) -> Version:
        """Without its comments, whose edits make no doc stale."""
        lines = self.text.split("\n")
        said = {line.strip() for text, _, _ in remarks_of(self.facts) for line in text.split("\n")} | {"", "/"}
        for comment in (each for each in self.facts.comments if each.line <= len(lines)):
            ending = _COMMENT_SIGN + re.escape(comment.text.partition("\n")[0].strip()) + _COMMENT_END + "$"
            lines[comment.line - 1] = re.sub(ending, "", lines[comment.line - 1])
        signs = ((line, re.match(_COMMENT_SIGN, line)) for line in lines)
        kept = ("" if sign and line[sign.end() :].removesuffix("*/").strip() in said else line for line, sign in signs)
        return Version(symbols_of(self.path, self.facts.definitions), "\n".join(kept))

    @cached_property
    def docs(self) -> set[tuple[str, str]]:
        return set(map(_doc_of, self.code.symbols))

    @cached_property
    def letters(self) -> str:
        return _letters(self.text)


def left_behind(now: Draft, earlier: Sequence[Draft]) -> dict[int, Staleness]:
    """By the symbols' numbers. `earlier` has the newest first.

    Each documented symbol is compared with the oldest version since which it has had that very doc.
    """
    if all(each.text == now.text for each in earlier):
        return {}
    waiting: dict[Draft, set[int]] = {}
    for symbol in (each for each in now.code.symbols if each.definition.doc):
        letters = _letters(symbol.definition.doc)
        end = next((at for at, each in enumerate(earlier) if letters not in each.letters), len(earlier))
        likely = (each for each in reversed(earlier[:end]) if each.text == now.text or _doc_of(symbol) in each.docs)
        if (first := next(likely, None)) and first.text != now.text:
            waiting.setdefault(first, set()).add(symbol.number)
    return {
        change.symbol.number: (change.how, first.commit)
        for first, numbers in waiting.items()
        if bool(first.facts.error_line) == bool(now.facts.error_line)  # what is half typed has not changed yet
        for change in changed_symbols(first.code, now.code)
        if change.symbol.number in numbers
        if change.how == "signature" or (change.how == "body" and change.symbol.definition.kind not in _HOLDERS)
    }


def _doc_of(symbol: Symbol) -> tuple[str, str]:
    return symbol.qualified, "".join(symbol.definition.doc.split())


def _letters(text: str) -> str:
    """What a doc has in common with the source that it was read from."""
    return text.encode().translate(None, _NOT_LETTERS).decode()


_NOT_LETTERS = bytes(each for each in range(128) if not chr(each).isalnum())
