"""Full-text search: the words of each content, and the names of its definitions.

Rows belong to contents, which views share. So a match is never cut short here: the caller keeps those of its view.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import apsw

from ...domain.code import STEM, Facts

_CONTENT, _NUMBER, _LENGTH = 28, 8, 255  # two shifts, and a mask
_MOST_NUMBERS = 1 << (_CONTENT - _NUMBER)
_PAD = "\1\1"  # after a name, so that each of its letters starts a trigram
_HUMP = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
# Scripts that put no space between words: each character is made a word.
_UNSPACED = "([\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af])"


Words = tuple[str, str, bytes, list[str]]  # the columns of `words`, and the names


def pack(source: bytes, facts: Facts) -> Words:
    names = [each.name * (each.name != STEM) for each in facts.definitions[:_MOST_NUMBERS]]
    docs = "\n".join([facts.purpose, *(each.doc for each in facts.definitions if each.doc)])
    humped = (apart(name) for name in {each.name for each in facts.calls} if not name.islower())
    if not source.isascii():
        source, docs = spaced(source.decode(errors="replace")).encode(), spaced(docs)
    return spaced(" ".join(map(apart, names))), docs, source + "\n".join(["", *sorted(humped)]).encode(), names


@lru_cache(maxsize=50_000)
def apart(name: str) -> str:
    """With a space before each hump."""
    if name.islower():
        return name
    if name.isascii():
        return re.sub(_HUMP, " ", name)
    return "".join(" " * (one.islower() and two.isupper()) + two for one, two in zip(f" {name}", name, strict=False))


def spaced(text: str) -> str:
    return text if text.isascii() or max(text) < "\u0e00" else re.sub(_UNSPACED, r" \1 ", text)


def add(connection: apsw.Connection, content: int, words: Words) -> None:
    sql = "INSERT INTO words (rowid, names, docs, body) VALUES (?, ?, ?, CAST(? AS TEXT))"
    connection.execute(sql, (content, *words[:3]))
    first = content << _CONTENT
    rows = [(first | at << _NUMBER | min(len(name), _LENGTH), name + _PAD) for at, name in enumerate(words[3])]
    connection.executemany("INSERT INTO names (rowid, name) VALUES (?, ?)", rows)


def remove(connection: apsw.Connection, content: int) -> None:
    connection.execute("DELETE FROM words WHERE rowid = ?", (content,))
    span = (content << _CONTENT, (content + 1) << _CONTENT)
    connection.execute("DELETE FROM names WHERE rowid >= ? AND rowid < ?", span)


def stem(connection: apsw.Connection, word: str) -> str:
    """As the index has it."""
    tokenizer = connection.fts5_tokenizer("porter", ["unicode61", "remove_diacritics", "2"])
    found: Any = tokenizer(
        word.encode(), apsw.FTS5_TOKENIZE_QUERY, None, include_offsets=False, include_colocated=False
    )
    return found[0] if len(found) == 1 else word


def phrase(text: str) -> str:
    """The only way into a query, so that no text is ever syntax."""
    return _quoted(spaced(text))


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""').replace("\0", " ") + '"'


def within(column: str, query: str) -> str:
    return f"{{{column}}}: ({query})"


def every(queries: Sequence[str]) -> str:
    return " AND ".join(f"({each})" for each in queries)


def either(queries: Sequence[str]) -> str:
    return " OR ".join(f"({each})" for each in queries)


def near(phrases: Sequence[str], distance: int) -> str:
    return f"NEAR({' '.join(phrases)}, {distance})"


def holding(connection: apsw.Connection, query: str) -> list[int]:
    """The contents that match."""
    return _ids(connection, "words", query)


def scored(connection: apsw.Connection, query: str) -> list[tuple[int, float]]:
    """Each with its BM25. This costs ten times as much, and more for a word that files repeat."""
    rows: Any = connection.execute("SELECT rowid, -bm25(words) FROM words WHERE words MATCH ?", (query,)).fetchall()
    return rows


def naming(connection: apsw.Connection, pieces: Sequence[str]) -> list[int]:
    """The rows of the definitions whose names have all of these pieces, shortest name first.

    A piece under three letters counts only where there is no longer one.
    """
    if long := [each for each in pieces if len(each) > 2]:
        query = every([_quoted(each) for each in long])
    else:
        sql, start = "SELECT term FROM trigrams WHERE term >= ? AND term < ?", pieces[0].lower()
        query = " OR ".join(_quoted(str(term)) for (term,) in connection.execute(sql, (start, f"{start}\U0010ffff")))
    return sorted(_ids(connection, "names", query), key=_LENGTH.__and__) if query else []


def is_called(connection: apsw.Connection, name: str) -> bool:
    """By that name, in any view."""
    sql = "SELECT 1 FROM mentions WHERE mentions MATCH ? LIMIT 1"
    return bool(connection.execute(sql, (within("calls", phrase(name)),)).get) if name.isidentifier() else True


def content_of(row: int) -> int:
    return row >> _CONTENT


def number_of(row: int) -> int:
    return row >> _NUMBER & _MOST_NUMBERS - 1


def length_of(row: int) -> int:
    return row & _LENGTH


def _ids(connection: apsw.Connection, table: str, query: str) -> list[int]:
    from json import loads

    return loads(connection.execute(f"SELECT json_group_array(rowid) FROM {table} WHERE {table} MATCH ?", (query,)).get)
