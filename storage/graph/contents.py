"""Parsed contents. A worker packs one, so that the writer has only to insert it."""

import marshal
import zlib
from collections.abc import Collection
from typing import Any, Literal, NamedTuple

import apsw

from ...domain.code import Binding, Call, Comment, Definition, Facts, Import, Route, last_step, renamings
from ...domain.code_remarks import names_in, remarks_of
from . import words

Mention = Literal["defines", "calls", "imports"]
ROUTES = "$routes$"  # a content that has routes mentions this among its imports
RENAMED, EXTENDED = "$as$", "$is$"  # and these before each name that it gives another, or derives a type from
SAID = "$says$"  # and this before each name in its comments


class Packed(NamedTuple):
    blob: str
    language: str
    definitions: bytes
    outline: bytes
    calls: bytes
    remarks: bytes
    source: bytes
    mentions: tuple[str, str, str]
    words: words.Words


def pack(blob: str, language: str, source: bytes, facts: Facts) -> Packed:
    outline = (*map(_plain, (facts.imports, facts.bindings, facts.routes)), facts[6:])
    remarks = " ".join(text for text, _, _ in remarks_of(facts))
    mentions = (
        " ".join({each.name for each in facts.definitions} | {each.owner for each in facts.definitions}),
        " ".join({each.name for each in facts.calls}),
        " ".join({word for each in facts.imports for word in (each.module, each.name)})
        + "".join({f" {RENAMED}{old}" for old, _, _ in renamings(facts)})
        + "".join({f" {EXTENDED}{last_step(base)}" for each in facts.definitions for base in each.bases})
        + "".join({f" {SAID}{each.last}" for each in names_in(remarks) if "/" not in each.text})
        + f" {ROUTES}" * bool(facts.routes),
    )
    defined, called, said = (marshal.dumps(_plain(each)) for each in (facts.definitions, facts.calls, facts.comments))
    parts = (defined, marshal.dumps(outline), called, said, zlib.compress(source, 1))
    return Packed(blob, language, *parts, mentions, words.pack(source, facts))


def _plain(rows: tuple[tuple[Any, ...], ...]) -> list[tuple[Any, ...]]:
    return list(map(tuple, rows))


def add(connection: apsw.Connection, packed: Packed) -> int:
    connection.execute("INSERT INTO contents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", packed[:7])
    content = connection.last_insert_rowid()
    sql = "INSERT INTO mentions (rowid, defines, calls, imports) VALUES (?, ?, ?, ?)"
    connection.execute(sql, (content, *packed.mentions))
    words.add(connection, content, packed.words)
    return content


def remove(connection: apsw.Connection, content: int) -> None:
    """All that `add` wrote."""
    words.remove(connection, content)
    connection.execute("DELETE FROM mentions WHERE rowid = ?", (content,))
    connection.execute("DELETE FROM contents WHERE id = ?", (content,))


def find(connection: apsw.Connection, blob: str, language: str) -> int | None:
    return connection.execute("SELECT id FROM contents WHERE blob = ? AND language = ?", (blob, language)).get


def definitions(connection: apsw.Connection, content: int) -> tuple[Definition, ...]:
    return _made(Definition, marshal.loads(_column(connection, "definitions", content)))


def outline(connection: apsw.Connection, content: int) -> Facts:
    """Without its definitions, which are all that a search needs, nor its calls and comments."""
    imports, bindings, routes, rest = marshal.loads(_column(connection, "outline", content))
    return Facts(
        (),
        _made(Import, imports),
        _made(Binding, bindings),
        (),
        (),
        _made(Route, routes),
        *rest,
    )


def calls(connection: apsw.Connection, content: int, names: Collection[str] = ()) -> tuple[Call, ...]:
    rows = marshal.loads(_column(connection, "calls", content))
    if names:
        endings = tuple(names)
        rows = [row for row in rows if row[0].endswith(endings) and last_step(row[0]) in names]
    return _made(Call, rows)


def comments(connection: apsw.Connection, content: int) -> tuple[Comment, ...]:
    return _made(Comment, marshal.loads(_column(connection, "remarks", content)))


def source(connection: apsw.Connection, content: int) -> str:
    return zlib.decompress(_column(connection, "source", content)).decode(errors="replace")


def mentioning(connection: apsw.Connection, view: int, how: Mention, name: str) -> list[str]:
    """Paths that may mention the name: case and punctuation are not told apart."""
    from re import findall

    words = " AND ".join(f'{how}:"{word}"' for word in findall(r"[\w$]+", name))
    sql = "SELECT path FROM mentions CROSS JOIN files ON content = mentions.rowid AND view = ? WHERE mentions MATCH ?"
    return sorted(path for (path,) in connection.execute(sql, (view, words))) if words else []


def _column(connection: apsw.Connection, name: str, content: int) -> bytes:
    return connection.execute(f"SELECT {name} FROM contents WHERE id = ?", (content,)).get


def _made(kind: Any, rows: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    make: Any = tuple.__new__  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]
    return tuple([make(kind, row) for row in rows])
