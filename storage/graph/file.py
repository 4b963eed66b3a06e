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
    worktree BLOB,  -- its folder
    stamps BLOB
) STRICT;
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
    connection = apsw.Connection(path)
    connection.set_busy_timeout(30_000)
    connection.execute("PRAGMA synchronous = NORMAL")
    if connection.pragma("user_version") != VERSION:
        connection.pragma("journal_mode", "wal")
        with connection:
            connection.execute(f"{_SCHEMA} PRAGMA user_version = {VERSION}")
    return connection
