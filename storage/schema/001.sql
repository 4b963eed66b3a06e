-- One file for all of a user's projects. A project is the hash of git's common directory.
-- Times are seconds since the epoch. States and their transitions are in domain/states.py.

CREATE TABLE projects (
    id            TEXT PRIMARY KEY,
    root          BLOB NOT NULL,
    registered_at REAL NOT NULL
) STRICT;

-- Content-addressed and immutable: plans, verdicts, answers.
CREATE TABLE artifacts (
    hash    TEXT PRIMARY KEY,  -- SHA-256 of the content
    content BLOB NOT NULL
) STRICT;

CREATE TRIGGER artifacts_are_immutable BEFORE UPDATE ON artifacts
BEGIN SELECT raise(ABORT, 'artifacts are immutable'); END;

CREATE TABLE runs (
    position   INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    project    TEXT NOT NULL,
    workflow   TEXT NOT NULL,  -- what compiled its plan; 'fleet' for `fleet up`
    state      TEXT NOT NULL,
    stopping   TEXT,           -- set while it winds down
    revision   INTEGER NOT NULL DEFAULT 0,
    started_at REAL NOT NULL,
    ended_at   REAL,
    CHECK ((ended_at IS NOT NULL) = (state IN ('done', 'blocked', 'cancelled')))
) STRICT;

CREATE INDEX runs_of_a_project ON runs (project, workflow);
CREATE INDEX unfinished_runs ON runs (project) WHERE ended_at IS NULL;
CREATE UNIQUE INDEX one_unfinished_fleet ON runs (project) WHERE workflow = 'fleet' AND ended_at IS NULL;

-- A plan changes only by appending a revision.
CREATE TABLE revisions (
    run    TEXT NOT NULL REFERENCES runs (id),
    number INTEGER NOT NULL,
    plan   TEXT NOT NULL REFERENCES artifacts,
    PRIMARY KEY (run, number)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER revisions_are_immutable BEFORE UPDATE ON revisions
BEGIN SELECT raise(ABORT, 'revisions are immutable'); END;

CREATE TABLE features (
    run       TEXT NOT NULL REFERENCES runs (id),
    id        TEXT NOT NULL,
    title     TEXT NOT NULL,
    digest    TEXT NOT NULL,  -- the hash of its spec
    state     TEXT NOT NULL,
    reason    TEXT,
    held_by   TEXT,     -- what it waits on
    origin    TEXT,     -- the commit of the base branch that its branch stands on
    base      TEXT,     -- where its own changes begin: origin, plus features that it is stacked on
    head      TEXT,     -- the tip of its branch
    problem   TEXT,     -- JSON: what the fixer is to mend
    ticket    INTEGER,  -- its place in line for reviews, fixes and the merge queue
    pinned    INTEGER NOT NULL DEFAULT 0,  -- a person said to land it although its spec was edited
    recalled  INTEGER NOT NULL DEFAULT 0,  -- commands in the inbox that it must not land ahead of
    landed    TEXT,     -- the commit that the destination moved to
    landed_on TEXT,     -- and that destination
    UNIQUE (run, id),
    CHECK (state NOT IN ('waiting', 'blocked') OR reason IS NOT NULL)
) STRICT;

CREATE INDEX features_by_name ON features (id);
CREATE INDEX features_by_state ON features (run, state, ticket);

CREATE TABLE tasks (
    run       TEXT NOT NULL,
    feature   TEXT NOT NULL,
    id        TEXT NOT NULL,
    title     TEXT NOT NULL,
    state     TEXT NOT NULL,
    reason    TEXT,
    commit_id TEXT,
    artifact  TEXT REFERENCES artifacts,  -- what a read task or a person answered
    UNIQUE (run, feature, id),
    FOREIGN KEY (run, feature) REFERENCES features (run, id),
    CHECK (state NOT IN ('waiting', 'blocked') OR reason IS NOT NULL)
) STRICT;

CREATE INDEX tasks_by_state ON tasks (run, state, feature);

-- One go at a task, a review, a fix or the gate. Its jobs are its steps, and share a worktree.
CREATE TABLE attempts (
    id         INTEGER PRIMARY KEY,
    run        TEXT NOT NULL,
    feature    TEXT NOT NULL,
    task       TEXT NOT NULL,  -- '' unless the role is 'worker'
    role       TEXT NOT NULL,
    number     INTEGER NOT NULL,
    state      TEXT NOT NULL,
    step       INTEGER NOT NULL DEFAULT 0,
    spooled    INTEGER NOT NULL DEFAULT 0,  -- how much of the step's progress is already in the event log
    base       TEXT,  -- the commit that its changes are measured from
    seed       TEXT,  -- the commit that its worktree starts at: base, plus earlier work
    candidate  TEXT,  -- what it left, less all that is outside its scope
    notes      TEXT NOT NULL DEFAULT '{}',  -- JSON, for later prompts
    retired    INTEGER NOT NULL DEFAULT 0,  -- its work was started afresh, so it counts toward no limit
    started_at REAL NOT NULL,
    ended_at   REAL,
    UNIQUE (run, feature, task, role, number),
    FOREIGN KEY (run, feature) REFERENCES features (run, id),
    CHECK ((ended_at IS NULL) = (state IN ('working', 'verifying', 'parked', 'ready')))
) STRICT;

CREATE UNIQUE INDEX one_open_attempt ON attempts (run, feature, task, role) WHERE ended_at IS NULL;
CREATE UNIQUE INDEX a_task_succeeds_once ON attempts (run, feature, task)
    WHERE role = 'worker' AND state = 'succeeded' AND NOT retired;

CREATE TABLE findings (
    id       INTEGER PRIMARY KEY,
    run      TEXT NOT NULL,
    feature  TEXT NOT NULL,
    attempt  INTEGER NOT NULL REFERENCES attempts,
    severity TEXT NOT NULL,
    path     TEXT,
    line     INTEGER,
    message  TEXT NOT NULL,
    status   TEXT NOT NULL CHECK (status IN ('open', 'fixed', 'waived'))
) STRICT;

CREATE INDEX findings_of_a_feature ON findings (run, feature);

-- Checks that passed. A failure is never remembered.
CREATE TABLE passes (
    run     TEXT NOT NULL REFERENCES runs (id),
    tree    TEXT NOT NULL,
    command TEXT NOT NULL,
    PRIMARY KEY (run, tree, command)
) STRICT, WITHOUT ROWID;

-- What the checks said of a base branch alone, for the warning before a run.
CREATE TABLE base_checks (
    project TEXT NOT NULL,
    tree    TEXT NOT NULL,
    command TEXT NOT NULL,
    passed  INTEGER NOT NULL,
    PRIMARY KEY (project, tree, command)
) STRICT, WITHOUT ROWID;

CREATE TABLE approvals (
    id           INTEGER PRIMARY KEY,
    run          TEXT NOT NULL REFERENCES runs (id),
    feature      TEXT NOT NULL,
    task         TEXT NOT NULL,  -- '' for the feature as a whole
    gate         TEXT NOT NULL,
    subject      TEXT NOT NULL,  -- SHA-256 of what is approved
    summary      TEXT NOT NULL,
    state        TEXT NOT NULL,
    note         TEXT NOT NULL DEFAULT '',
    answered_by  TEXT,
    for_run      INTEGER NOT NULL DEFAULT 0,  -- it answers every request of this gate in the run
    retired      INTEGER NOT NULL DEFAULT 0,  -- its work was started afresh, so the question is put again
    requested_at REAL NOT NULL,
    expires_at   REAL,
    CHECK ((answered_by IS NOT NULL) = (state IN ('approved', 'denied')))
) STRICT;

CREATE INDEX approvals_of_a_run ON approvals (run, state);
CREATE UNIQUE INDEX one_pending_request ON approvals (run, feature, task, gate) WHERE state = 'pending';

-- A row outlives its owner, so that the fence only ever rises.
CREATE TABLE leases (
    resource   TEXT PRIMARY KEY,
    owner      TEXT,  -- NULL: free
    fence      INTEGER NOT NULL,
    expires_at REAL NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TRIGGER fences_only_rise BEFORE UPDATE OF fence ON leases WHEN new.fence <= old.fence
BEGIN SELECT raise(ABORT, 'a fence only rises'); END;

-- The journal of effects outside the database: intended, then done or void.
CREATE TABLE effects (
    key     TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    kind    TEXT NOT NULL,
    detail  TEXT NOT NULL,  -- JSON
    state   TEXT NOT NULL CHECK (state IN ('intended', 'done', 'void'))
) STRICT, WITHOUT ROWID;

CREATE INDEX open_intents ON effects (project) WHERE state = 'intended';

-- The inbox.
CREATE TABLE commands (
    id         INTEGER PRIMARY KEY,
    key        TEXT NOT NULL UNIQUE,  -- posting a key again changes nothing
    run        TEXT NOT NULL REFERENCES runs (id),
    kind       TEXT NOT NULL,
    detail     TEXT NOT NULL,  -- JSON
    handled_at REAL,
    refusal    TEXT
) STRICT;

CREATE INDEX unhandled_commands ON commands (run) WHERE handled_at IS NULL;

CREATE TABLE events (
    project TEXT NOT NULL,
    seq     INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    line    TEXT NOT NULL,  -- the JSON that subscribers get
    hash    BLOB NOT NULL,  -- SHA-256 of the previous event's hash and this line
    PRIMARY KEY (project, seq)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER events_are_append_only BEFORE UPDATE ON events
BEGIN SELECT raise(ABORT, 'events are append-only'); END;

-- Only the oldest can go, and never the last: what is left stays one unbroken chain.
CREATE TRIGGER events_are_kept BEFORE DELETE ON events
WHEN EXISTS (SELECT 1 FROM events WHERE project = old.project AND seq = old.seq - 1)
  OR NOT EXISTS (SELECT 1 FROM events WHERE project = old.project AND seq = old.seq + 1)
BEGIN SELECT raise(ABORT, 'events are append-only'); END;
