"""Opening the graph's file, and its schema."""

import contextlib
import os
import zlib
from collections.abc import Generator

import apsw

TROUBLE = (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError, apsw.BusyError)
_COMPLETE = 1
_BUSY_MILLISECONDS = 30_000

_SCHEMA = """
CREATE TABLE contents (  -- a file's content, parsed once for all paths, branches and worktrees
    id INTEGER PRIMARY KEY,
    blob TEXT NOT NULL,  -- git's id of it
    language TEXT NOT NULL,
    definitions BLOB NOT NULL,
    outline BLOB NOT NULL,
    calls BLOB NOT NULL,
    remarks BLOB NOT NULL,
    source BLOB NOT NULL,
    UNIQUE (blob, language)
) STRICT;
CREATE TABLE readings (  -- what came of each blob. One that was skipped has no content
    blob TEXT NOT NULL,
    language TEXT NOT NULL,
    content INTEGER,
    size INTEGER NOT NULL,
    lines INTEGER NOT NULL,
    reason TEXT NOT NULL,
    detail TEXT NOT NULL,
    read_at REAL NOT NULL,
    PRIMARY KEY (blob, language)
) STRICT, WITHOUT ROWID;
CREATE TABLE views (  -- a worktree or a commit
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    digest INTEGER NOT NULL DEFAULT 0,  -- its files' marks, XORed
    used_at REAL NOT NULL DEFAULT 0,
    worktree BLOB  -- its folder
) STRICT;
CREATE TABLE stamps (view INTEGER PRIMARY KEY, packed BLOB NOT NULL) STRICT;
CREATE TABLE files (
    view INTEGER NOT NULL,
    path TEXT NOT NULL,
    content INTEGER NOT NULL,
    mark INTEGER NOT NULL,  -- a hash of the path and the blob
    PRIMARY KEY (view, path)
) STRICT, WITHOUT ROWID;
CREATE TABLE flaws (  -- the files that were skipped, or read only in part
    view INTEGER NOT NULL, path TEXT NOT NULL, reason TEXT NOT NULL, detail TEXT NOT NULL, PRIMARY KEY (view, path)
) STRICT, WITHOUT ROWID;
CREATE TABLE caches (name TEXT NOT NULL, digest TEXT NOT NULL, value BLOB NOT NULL, UNIQUE (name, digest)) STRICT;
CREATE INDEX files_by_content ON files (content, view);
-- The names that a content defines, calls, and imports. The row's id is the content's.
CREATE VIRTUAL TABLE mentions USING fts5(
    defines, calls, imports, content='', contentless_delete=1, detail=column, tokenize="ascii tokenchars '_$'"
);
-- The row's id is the content's. `names` has the names that it defines, taken apart.
CREATE VIRTUAL TABLE words USING fts5(
    names, docs, body, content='', contentless_delete=1, tokenize='porter unicode61 remove_diacritics 2'
);
-- A row for each definition. Its id is the content's, then the definition's number, then the length of its name.
CREATE VIRTUAL TABLE names USING fts5(name, content='', contentless_delete=1, tokenize='trigram remove_diacritics 1');
CREATE VIRTUAL TABLE trigrams USING fts5vocab(names, row);
INSERT INTO words (words, rank) VALUES ('hashsize', 16000000);
INSERT INTO names (names, rank) VALUES ('hashsize', 4000000);
"""


def connect(path: str) -> apsw.Connection:
    """To a new, empty file."""
    connection = _opened(path)
    connection.pragma("auto_vacuum", "incremental")
    connection.pragma("journal_mode", "wal")
    with writing(connection):
        connection.execute(f"{_SCHEMA} PRAGMA user_version = {_COMPLETE}")
    return connection


def existing(path: str) -> apsw.Connection | None:
    """None if there is no such file, or its making was cut short."""
    if not os.path.exists(path):  # first, or one that is made just after a failed open would look unreadable
        return None
    try:
        connection = _opened(path)
    except apsw.CantOpenError:
        if os.path.exists(path):
            raise
        return None
    return connection if connection.pragma("user_version") == _COMPLETE else None


def _opened(path: str) -> apsw.Connection:
    connection = apsw.Connection(path, apsw.SQLITE_OPEN_READWRITE)
    connection.set_busy_timeout(_BUSY_MILLISECONDS)
    connection.execute("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8000000")
    return connection


def hold_still(connection: apsw.Connection) -> None:
    """From its next read on, it sees no later write."""
    if not connection.in_transaction:
        connection.execute("BEGIN")


@contextlib.contextmanager
def writing(connection: apsw.Connection, keep: bool = True) -> Generator[None]:
    connection.execute("BEGIN IMMEDIATE")
    try:
        yield
        connection.execute("COMMIT" if keep else "ROLLBACK")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


@contextlib.contextmanager
def if_free(connection: apsw.Connection) -> Generator[None]:
    """For a write that is not worth a wait."""
    connection.set_busy_timeout(0)
    with contextlib.suppress(*TROUBLE):
        yield
    connection.set_busy_timeout(_BUSY_MILLISECONDS)


def check(connection: apsw.Connection) -> None:
    if (said := connection.pragma("quick_check", 1)) != "ok":
        raise apsw.CorruptError(said)


def shrink(connection: apsw.Connection) -> None:
    connection.execute("PRAGMA incremental_vacuum").fetchall()


def shows_damage(error: Exception) -> bool:
    """SQLite checks its pages' structure, and not the values in them: those fail when they are unpacked."""
    if isinstance(error, apsw.CorruptError | apsw.NotADBError):
        return True
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    is_ours = trace is not None and trace.tb_frame.f_globals.get("__package__") == __package__
    return is_ours and type(error) in (zlib.error, EOFError, ValueError, TypeError, UnicodeDecodeError)
