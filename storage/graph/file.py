"""Opening the graph's file, and its schema."""

import apsw

# Raise it when the schema, or what any language reads, changes. A file of another version is made again.
VERSION = 1

_SCHEMA = """
CREATE TABLE contents (  -- a file's content, parsed once for all paths, branches and worktrees
    id INTEGER PRIMARY KEY,
    blob TEXT NOT NULL,  -- git's id of it
    language TEXT NOT NULL,
    outline BLOB NOT NULL,
    calls BLOB NOT NULL,
    remarks BLOB NOT NULL,
    source BLOB NOT NULL,
    UNIQUE (blob, language)
) STRICT;
CREATE TABLE views (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE) STRICT;  -- a worktree or a commit
CREATE TABLE files (
    view INTEGER NOT NULL, path TEXT NOT NULL, content INTEGER NOT NULL, PRIMARY KEY (view, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX files_by_content ON files (content, view);
-- The names that a content defines, calls, and imports. The row's id is the content's.
CREATE VIRTUAL TABLE mentions USING fts5(
    defines, calls, imports, content='', contentless_delete=1, detail=column, tokenize="ascii tokenchars '_$'"
);
"""


def connect(path: str) -> apsw.Connection:
    connection = apsw.Connection(path)
    connection.set_busy_timeout(30_000)
    connection.execute("PRAGMA synchronous = NORMAL")
    if connection.pragma("user_version") != VERSION:
        connection.pragma("journal_mode", "wal")
        with connection:
            connection.execute(f"{_SCHEMA} PRAGMA user_version = {VERSION}")
    return connection
