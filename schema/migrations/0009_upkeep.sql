-- The attribution version of the process that made a run, or priced a month. Rows from before these columns have version 1.
ALTER TABLE runs ADD COLUMN IF NOT EXISTS attribution UInt32 DEFAULT 1;
ALTER TABLE priced_months ADD COLUMN IF NOT EXISTS attribution UInt32 DEFAULT 1;

-- A view keeps the columns that it was made with.
CREATE OR REPLACE VIEW current_runs AS
SELECT * FROM runs FINAL
WHERE multiIf(
    grain = 'minute', (cluster, toStartOfHour(start)) NOT IN (SELECT cluster, start FROM runs WHERE grain = 'hour' AND NOT live),
    grain = 'hour' AND live, (cluster, start) NOT IN (SELECT cluster, toStartOfHour(start) FROM runs WHERE grain = 'minute'),
    true);

-- The time for which `retention_days` has made a cluster's usage final, so that its facts may go. It only grows.
CREATE TABLE IF NOT EXISTS expired_periods
(
    cluster LowCardinality(String),
    period_from SimpleAggregateFunction(min, Int64),
    period_to SimpleAggregateFunction(max, Int64)
)
ENGINE = AggregatingMergeTree
ORDER BY cluster
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
