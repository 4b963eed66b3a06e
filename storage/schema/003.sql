-- Checks that the gate found red on the base alone, and has not seen pass since.
CREATE TABLE red_checks (
    run  TEXT NOT NULL REFERENCES runs (id),
    name TEXT NOT NULL,
    tree TEXT NOT NULL,  -- the base's
    PRIMARY KEY (run, name)
) STRICT, WITHOUT ROWID;
