-- What protocol clients need: one order of all projects' events, and the answers to repeated requests.

-- An event's `seq` counts within its project. Its position counts across all of them, in the order of commits.
-- A project's last event is never dropped, so no position is used twice.
CREATE TABLE event_order (
    position INTEGER PRIMARY KEY,
    project  TEXT NOT NULL,
    seq      INTEGER NOT NULL
) STRICT;

-- Older events are merged by time, each project's staying in its own order whatever the clock did.
INSERT INTO event_order (project, seq)
SELECT project, seq FROM events
ORDER BY max(line ->> '$.time') OVER (PARTITION BY project ORDER BY seq), project, seq;

-- A restore leaps past every position that a subscriber may have seen: no one writes 100,000 events a second.
CREATE TRIGGER events_are_ordered AFTER INSERT ON events
BEGIN
    INSERT INTO event_order VALUES (
        CASE WHEN new.kind = 'store.restored' THEN
            max((unixepoch(new.line ->> '$.time') + 1) * 100000, (SELECT coalesce(max(position), 0) + 1 FROM event_order))
        END,
        new.project,
        new.seq
    );
END;

-- A request that carries an id. With no result, it was begun and its server died.
CREATE TABLE replies (
    id         TEXT PRIMARY KEY,
    digest     TEXT NOT NULL,  -- of its method and params
    result     TEXT,
    created_at REAL NOT NULL
) STRICT;

CREATE INDEX replies_by_age ON replies (created_at);

-- How far `fleet gc` has dropped a project's events, so that a subscriber is told of what it can no longer get.
CREATE TABLE dropped_events (
    project  TEXT PRIMARY KEY,
    position INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
