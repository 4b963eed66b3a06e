-- Notifications. A project has no row here until it switches a channel on.

CREATE TABLE channels (
    project    TEXT NOT NULL,
    kind       TEXT NOT NULL,
    seen       INTEGER NOT NULL,  -- the seq of the last event that was turned into notices
    not_before REAL NOT NULL DEFAULT 0,  -- as the service asked, with Retry-After
    retry_at   REAL DEFAULT 0,  -- our own back-off. NULL: it failed for good, and waits for news or for a person
    strikes    INTEGER NOT NULL DEFAULT 0,
    trouble    TEXT,
    since      REAL,  -- when the trouble began
    PRIMARY KEY (project, kind)
) STRICT, WITHOUT ROWID;

-- The spool. A notice leaves it in the transaction that confirms its post.
CREATE TABLE notices (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    channel TEXT NOT NULL,
    sort    TEXT NOT NULL,
    subject TEXT,  -- a need's: a later notice about the same takes its place
    content TEXT NOT NULL,  -- JSON
    post    TEXT,  -- the id of the post that it was put in
    doubts  INTEGER NOT NULL DEFAULT 0,  -- how often that post was sent with no word of what came of it
    UNIQUE (project, channel, subject),
    FOREIGN KEY (project, channel) REFERENCES channels (project, kind) ON DELETE CASCADE
) STRICT;
