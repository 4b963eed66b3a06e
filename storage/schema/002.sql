-- Who works on an attempt, what it spends, and what work can wait for: accounts, reviewers, managers, messages.

ALTER TABLE runs ADD COLUMN reason TEXT;  -- why it stopped by itself
ALTER TABLE runs ADD COLUMN forgiven INTEGER NOT NULL DEFAULT 0;  -- failed attempts that it has already stopped for

ALTER TABLE attempts ADD COLUMN agent TEXT;  -- NULL: the gate, or a command
ALTER TABLE attempts ADD COLUMN reviewer TEXT NOT NULL DEFAULT '';  -- '' for the general reviewer, and other roles
ALTER TABLE attempts ADD COLUMN heard INTEGER NOT NULL DEFAULT 0;  -- the last message that its prompt held
ALTER TABLE attempts ADD COLUMN begun INTEGER NOT NULL DEFAULT 0;  -- the start of its agent is recorded
ALTER TABLE attempts ADD COLUMN standing TEXT;  -- JSON: its session, why it broke off, its handoff
-- What its agent spent. NULL is unknown. They rise in the transaction that moves `spooled`, so nothing counts twice.
ALTER TABLE attempts ADD COLUMN cost REAL;
ALTER TABLE attempts ADD COLUMN tokens INTEGER;
ALTER TABLE attempts ADD COLUMN turns INTEGER;
ALTER TABLE attempts ADD COLUMN seconds REAL;  -- set once, when the agent has ended

CREATE INDEX leases_by_owner ON leases (owner) WHERE owner IS NOT NULL;

-- Accounts that failed and have not worked since. They belong to no project.
CREATE TABLE outages (
    account TEXT PRIMARY KEY,
    cause   TEXT NOT NULL CHECK (cause IN ('login', 'limit', 'overload')),
    until   REAL,              -- from then on, one agent may probe. NULL: until a person says so
    strikes INTEGER NOT NULL,  -- probes in a row that met the same cause
    after   INTEGER NOT NULL   -- attempts up to this one began earlier, and tell nothing new
) STRICT, WITHOUT ROWID;

-- What keeps a run's ready work from starting. Its fleet keeps this up to date.
CREATE TABLE waits (
    run     TEXT NOT NULL REFERENCES runs (id),
    key     TEXT NOT NULL,
    reason  TEXT NOT NULL,
    feature TEXT NOT NULL,  -- the first in line
    task    TEXT NOT NULL,
    slot_of TEXT,           -- the account, if it waits for a slot
    since   REAL NOT NULL,
    PRIMARY KEY (run, key)
) STRICT, WITHOUT ROWID;

-- What had been spent when a budget last started afresh.
CREATE TABLE renewals (
    run     TEXT NOT NULL REFERENCES runs (id),
    feature TEXT NOT NULL,  -- '' for the run's
    number  INTEGER NOT NULL,
    spent   TEXT NOT NULL,  -- JSON
    PRIMARY KEY (run, feature)
) STRICT, WITHOUT ROWID;

-- The reviews that a feature's current head is owed, in order.
CREATE TABLE reviews (
    run      TEXT NOT NULL,
    feature  TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    surfaces TEXT NOT NULL,  -- JSON: those that it must cover
    approves INTEGER,        -- NULL: no verdict yet
    UNIQUE (run, feature, reviewer),
    FOREIGN KEY (run, feature) REFERENCES features (run, id)
) STRICT;

-- Work whose retries ran out, put before a manager agent.
CREATE TABLE referrals (
    id       INTEGER PRIMARY KEY,
    run      TEXT NOT NULL,
    feature  TEXT NOT NULL,
    task     TEXT NOT NULL,  -- '' for the feature's fixes
    role     TEXT NOT NULL CHECK (role IN ('manager', 'main')),
    cause    TEXT NOT NULL,
    state    TEXT NOT NULL CHECK (state IN ('open', 'decided', 'closed')),
    decision TEXT,           -- JSON
    retired  INTEGER NOT NULL DEFAULT 0,
    FOREIGN KEY (run, feature) REFERENCES features (run, id)
) STRICT;

CREATE UNIQUE INDEX one_open_referral ON referrals (run, feature, task) WHERE state != 'closed';

-- From a person to the agents of a task, or of a whole feature.
CREATE TABLE messages (
    id        INTEGER PRIMARY KEY,
    key       TEXT NOT NULL UNIQUE,  -- of the command that brought it
    run       TEXT NOT NULL,
    feature   TEXT NOT NULL,
    task      TEXT NOT NULL,
    text      TEXT NOT NULL,
    heard_by  INTEGER REFERENCES attempts,  -- the receipt
    mid_turn  INTEGER NOT NULL DEFAULT 0,
    FOREIGN KEY (run, feature) REFERENCES features (run, id)
) STRICT;

CREATE INDEX messages_of_a_feature ON messages (run, feature);
