-- How many microseconds of the duration the apiserver's latency annotations name as waiting.
ALTER TABLE request_facts ADD COLUMN IF NOT EXISTS waited UInt32 CODEC(ZSTD(1));
-- How the run's CPU compares with what was measured, in JSON. It is empty if nothing was.
ALTER TABLE runs ADD COLUMN IF NOT EXISTS cpu_fit String CODEC(ZSTD(1));

-- A view keeps the columns that it was made with.
CREATE OR REPLACE VIEW request_rows AS
SELECT * FROM request_facts FINAL WHERE lane < 2
UNION ALL
SELECT * EXCEPT best
FROM (
    SELECT *, max((lane < 2, rank, -received)) OVER (
        PARTITION BY cluster, id, id_text, user ORDER BY intDiv(received, 1000000)
        RANGE BETWEEN 3600 PRECEDING AND 3600 FOLLOWING) AS best
    FROM request_facts FINAL
    WHERE (SELECT count() FROM request_facts WHERE lane = 2) > 0
      AND id GLOBAL IN (SELECT id FROM request_facts WHERE lane = 2)
)
WHERE lane = 2 AND best = (0, rank, -received);

CREATE OR REPLACE VIEW current_runs AS
SELECT * FROM runs FINAL
WHERE multiIf(
    grain = 'minute', (cluster, toStartOfHour(start)) NOT IN (SELECT cluster, start FROM runs WHERE grain = 'hour' AND NOT live),
    grain = 'hour' AND live, (cluster, start) NOT IN (SELECT cluster, toStartOfHour(start) FROM runs WHERE grain = 'minute'),
    true);
