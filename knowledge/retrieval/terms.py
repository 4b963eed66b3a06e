"""The words of a question, and finding them in a text as the index would."""

import re
from typing import NamedTuple

from ...storage.graph import words
from ..graph import Graph

MOST_TERMS = 32

_FILLERS = """a about after all also an and any are as at be been before being but by can could do does doesn don
for from had has have how i if in into is isn it its me more my no not now of on only or our s should so some t than
that the their them then there these they this those to too us via was we were what when where which while who why
will with would you your"""


class Term(NamedTuple):
    word: str
    root: str  # how all of its forms begin


def fold(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    return normalize("NFC", re.sub("[\u0300-\u036f]", "", normalize("NFD", text.lower())))


def parts_of(text: str) -> list[str]:
    """Its words, with names taken apart at underscores and humps."""
    return [part.lower() for word in re.findall(r"[^\W_]+", text) for part in words.apart(word).split()]


def terms_of(graph: Graph, text: str, keep_fillers: bool = False) -> list[Term]:
    """Fillers stay if there is nothing else."""
    parts, fillers = list(dict.fromkeys(parts_of(text))), _FILLERS.split()
    telling = parts if keep_fillers else [each for each in parts if each not in fillers] or parts
    stems = {words.stem(graph.connection, word): word for word in reversed(telling[:MOST_TERMS])}
    return [Term(word, _root(fold(word), stem)) for stem, word in reversed(stems.items())]


def is_among(term: Term, parts: list[str]) -> bool:
    """A short root must be the whole word, or nearly: `id` is not in `idle`."""
    slack = 6 if len(term.root) > 3 else len(term.root) - 1
    return any(
        each == term.word or (each.startswith(term.root) and len(each) <= len(term.root) + slack) for each in parts
    )


def _root(word: str, stem: str) -> str:
    """A stem may end in a letter that the word lacks: `copi`, `hope`."""
    while not word.startswith(stem):
        stem = stem[:-1]
    return stem or word
