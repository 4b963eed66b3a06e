-- Checks that the gate found red on the base alone, and has not seen pass since.
CREATE TABLE red_checks (
    run  TEXT NOT NULL REFERENCES runs (id),
    name TEXT NOT NULL,
    tree TEXT NOT NULL,  -- the base's
    PRIMARY KEY (run, name)
) STRICT, WITHOUT ROWID;

-- So that nothing reads all of a project's events, all referrals, or all of a run's attempts at each dispatch.
CREATE INDEX crashes ON events (project, kind) WHERE kind = 'actor.crashed';
CREATE INDEX run_starts ON events (project, line ->> '$.run') WHERE kind = 'run.started';
CREATE INDEX failed_attempts ON attempts (run, state) WHERE state = 'failed';
CREATE INDEX referrals_of_a_feature ON referrals (run, feature);
