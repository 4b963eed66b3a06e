-- What metrics need of an attempt. Its events say the same, but `fleet gc` drops those. NULL is unknown.

ALTER TABLE attempts ADD COLUMN provider TEXT;  -- set when its agent starts
ALTER TABLE attempts ADD COLUMN input_tokens INTEGER;
ALTER TABLE attempts ADD COLUMN output_tokens INTEGER;
ALTER TABLE attempts ADD COLUMN cache_tokens INTEGER;  -- read from the cache
ALTER TABLE attempts ADD COLUMN queued REAL;  -- the gate's: for how long its feature had been in the merge queue
ALTER TABLE features ADD COLUMN queued_at REAL;

UPDATE attempts
SET provider = told.provider, input_tokens = told.input, output_tokens = told.output, cache_tokens = told.cache
FROM (
    SELECT line ->> '$.run' AS run, line ->> '$.feature' AS feature, coalesce(line ->> '$.task', '') AS task,
           line ->> '$.data.role' AS role, line ->> '$.data.attempt' AS number,
           max(line ->> '$.data.provider') AS provider, sum(line ->> '$.data.input_tokens') AS input,
           sum(line ->> '$.data.output_tokens') AS output, sum(line ->> '$.data.cache_read_tokens') AS cache
    FROM events WHERE kind IN ('agent.turn.started', 'agent.usage') GROUP BY 1, 2, 3, 4, 5
) AS told
WHERE (attempts.run, attempts.feature, attempts.task, attempts.role, attempts.number)
    = (told.run, told.feature, told.task, told.role, told.number);

UPDATE attempts SET queued = max(0, started_at - unixepoch(told.since, 'subsec'))
FROM (
    SELECT line ->> '$.run' AS run, line ->> '$.feature' AS feature, line ->> '$.data.attempt' AS number,
           lag(line ->> '$.time') OVER (PARTITION BY line ->> '$.run', line ->> '$.feature' ORDER BY seq) AS since
    FROM events WHERE kind = 'feature.queued' OR (kind = 'attempt.started' AND line ->> '$.data.role' = 'gate')
) AS told
WHERE (attempts.run, attempts.feature, attempts.task, attempts.role, attempts.number)
    = (told.run, told.feature, '', 'gate', told.number);
