-- What Cohorte V3's commands and protocol keep beside runs.

-- Names for artifacts. Other content under the same id is its next revision.
CREATE TABLE named_artifacts (
    id         TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    hash       TEXT NOT NULL REFERENCES artifacts,
    media_type TEXT NOT NULL,
    PRIMARY KEY (id, revision)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER named_artifacts_are_immutable BEFORE UPDATE ON named_artifacts
BEGIN SELECT raise(ABORT, 'artifacts are immutable'); END;

-- V3's project ids. A repository can have several, and one profile can be used in several repositories.
CREATE TABLE project_slugs (
    slug             TEXT NOT NULL,
    project          TEXT NOT NULL,
    root             BLOB NOT NULL,
    profile          TEXT,  -- NULL: the slug was made from the folder's name
    profile_revision INTEGER,
    created_at       REAL NOT NULL,
    updated_at       REAL NOT NULL,
    PRIMARY KEY (slug, project),
    FOREIGN KEY (profile, profile_revision) REFERENCES named_artifacts
) STRICT, WITHOUT ROWID;

-- A repository is named after its folder, if that makes a plain slug that no other has.
WITH paths AS (SELECT *, CAST(root AS TEXT) AS path FROM projects),
     names AS (SELECT *, replace(lower(substr(path, length(rtrim(path, replace(path, '/', ''))) + 1)), '_', '-') AS name
               FROM paths)
INSERT INTO project_slugs
SELECT iif(name GLOB '[a-z0-9]*' AND name NOT GLOB '*[^a-z0-9-]*' AND length(name) <= 70
           AND count(*) OVER (PARTITION BY name) = 1, name, 'project-' || substr(id, 1, 8)),
       id, root, NULL, NULL, registered_at, registered_at
FROM names;

-- Features that were given as V3 files. Those of other runs are read from `features`.
CREATE TABLE named_features (
    slug       TEXT NOT NULL,
    id         TEXT NOT NULL,
    title      TEXT NOT NULL,
    kind       TEXT NOT NULL,
    status     TEXT NOT NULL,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    PRIMARY KEY (slug, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE run_contexts (
    run     TEXT PRIMARY KEY REFERENCES runs (id),
    context TEXT NOT NULL  -- JSON
) STRICT, WITHOUT ROWID;

-- Records that a protocol client made with `runs.start`. They have no plan, and nothing executes them.
CREATE TABLE queued_runs (
    id      TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    record  TEXT NOT NULL  -- JSON
) STRICT;

ALTER TABLE runs ADD COLUMN version INTEGER NOT NULL DEFAULT 1;
ALTER TABLE runs ADD COLUMN changed_at TEXT;  -- the time of the event that last raised the version
ALTER TABLE runs ADD COLUMN candidate TEXT;   -- the last tree that such an event named

CREATE TRIGGER runs_have_versions AFTER INSERT ON events
WHEN (new.kind GLOB 'run.*' AND new.kind NOT IN ('run.started', 'run.pinned', 'run.asked'))
  OR new.kind GLOB 'feature.*' OR new.kind GLOB 'approval.*' OR new.kind GLOB 'account.*' OR new.kind GLOB 'delivery.*'
  OR new.kind IN ('task.merged', 'work.held')
  OR (new.kind IN ('attempt.started', 'attempt.succeeded', 'attempt.failed') AND new.line ->> '$.task' IS NULL)
BEGIN
    UPDATE runs
    SET version = version + 1, changed_at = new.line ->> '$.time',
        candidate = coalesce(new.line ->> '$.data.tree', candidate)
    WHERE id = new.line ->> '$.run';
END;

-- Accounts that no new run may use, until a person connects them again.
CREATE TABLE disconnected (account TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
