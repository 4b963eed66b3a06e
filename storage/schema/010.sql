-- The project's memory. `domain/memories.py` says what each column holds.

CREATE TABLE memories (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    project    TEXT NOT NULL,
    type       TEXT NOT NULL,
    text       TEXT NOT NULL,
    task       TEXT NOT NULL,
    symbols    TEXT NOT NULL,  -- one a line
    files      TEXT NOT NULL,  -- one a line
    author     TEXT NOT NULL,
    created_at REAL NOT NULL,
    digest     TEXT NOT NULL,
    supersedes TEXT,
    automatic  INTEGER NOT NULL,
    branch     TEXT,
    awaits     TEXT,
    head       TEXT,
    ahead      INTEGER NOT NULL,
    landed     TEXT,
    withdrawn  TEXT,
    terms      TEXT NOT NULL   -- what a search matches, with a space before and after each
) STRICT;

CREATE INDEX memories_of_a_task ON memories (project, task);
-- A task's outcome, which the fleet writes for every task, enters none of these.
CREATE INDEX memories_by_digest ON memories (project, digest) WHERE NOT automatic;
CREATE INDEX memories_that_supersede ON memories (project) WHERE supersedes IS NOT NULL;
CREATE INDEX memories_of_a_feature ON memories (project, awaits) WHERE awaits IS NOT NULL;
CREATE INDEX memories_in_git ON memories (project) WHERE head IS NOT NULL OR landed IS NOT NULL;
