-- Pushed branches, and their pull requests.

ALTER TABLE features ADD COLUMN delivered TEXT;  -- the commit that the gate last handed to the courier

-- `storage/deliveries.py` says what each column holds.
CREATE TABLE deliveries (
    run         TEXT NOT NULL,
    feature     TEXT NOT NULL,
    branch      TEXT NOT NULL,
    target      TEXT NOT NULL,
    gated       TEXT NOT NULL,
    base        TEXT NOT NULL,
    remote      TEXT,  -- JSON
    pushed      TEXT,
    number      INTEGER,
    url         TEXT NOT NULL DEFAULT '',
    state       TEXT CHECK (state IN ('open', 'merged', 'closed')),
    head        TEXT,
    head_at     REAL NOT NULL DEFAULT 0,
    ci          TEXT NOT NULL DEFAULT 'none',
    jobs        TEXT NOT NULL DEFAULT '[]',  -- JSON
    had_ci      INTEGER NOT NULL DEFAULT 0,
    talk        TEXT,
    body        TEXT NOT NULL DEFAULT '',
    described   TEXT,
    merged_as   TEXT,
    arrived     INTEGER NOT NULL DEFAULT 0,
    doing       TEXT REFERENCES effects,
    trouble     TEXT,
    message     TEXT NOT NULL DEFAULT '',
    advice      TEXT NOT NULL DEFAULT '',
    commands    TEXT NOT NULL DEFAULT '[]',  -- JSON
    looked_at   REAL,
    look_asked  INTEGER NOT NULL DEFAULT 0,
    merge_asked INTEGER NOT NULL DEFAULT 0,
    declined    TEXT NOT NULL DEFAULT '',
    retired     INTEGER NOT NULL DEFAULT 0,
    UNIQUE (run, feature),
    FOREIGN KEY (run, feature) REFERENCES features (run, id),
    CHECK ((number IS NULL) = (state IS NULL))
) STRICT;

CREATE INDEX deliveries_by_branch ON deliveries (branch);

-- What has been acted on, such as a comment. It outlives the run, since a later one may adopt the pull request.
CREATE TABLE heeded (
    project TEXT NOT NULL,
    url     TEXT NOT NULL,  -- of the pull request
    matter  TEXT NOT NULL,
    PRIMARY KEY (project, url, matter)
) STRICT, WITHOUT ROWID;

-- Forges that must not be called for now. A limit is the account's, so they belong to no project.
CREATE TABLE forge_limits (
    url   TEXT PRIMARY KEY,
    since REAL NOT NULL,
    until REAL NOT NULL
) STRICT, WITHOUT ROWID;
