-- Which clusters have had facts in each minute of the last days, so that a worker need not look at the others.
CREATE TABLE IF NOT EXISTS arrivals
(
    minute DateTime('UTC') DEFAULT toStartOfMinute(now()),
    cluster LowCardinality(String),
    -- The first hour that the facts change.
    earliest SimpleAggregateFunction(min, DateTime('UTC')),
    facts SimpleAggregateFunction(sum, UInt64)
)
ENGINE = AggregatingMergeTree
PARTITION BY toDate(minute)
ORDER BY (minute, cluster)
TTL minute + INTERVAL 2 DAY
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, ttl_only_drop_parts = 1;

-- The processes that keep usage fresh, which divide the clusters between them. Times are the server's.
CREATE TABLE IF NOT EXISTS workers
(
    id UInt64,
    attribution UInt32,
    seen DateTime64(6, 'UTC') DEFAULT now64(6),
    stopped Bool
)
ENGINE = ReplacingMergeTree(seen)
ORDER BY id
TTL toDateTime(seen) + INTERVAL 1 DAY
SETTINGS old_parts_lifetime = 60;

-- A table holds 100,000 parts at most, which 512 MiB each would limit to 54 TB.
ALTER TABLE request_facts MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 4294967296;

-- The same runs as before, without collecting every hour of a fleet's history.
CREATE OR REPLACE VIEW current_runs AS
SELECT * FROM runs FINAL
WHERE multiIf(
    grain = 'minute', (cluster, toStartOfHour(start)) NOT IN (SELECT cluster, start FROM runs
        WHERE grain = 'hour' AND NOT live AND start >= (SELECT toStartOfHour(minOrNull(start)) FROM runs WHERE grain = 'minute')),
    grain = 'hour' AND live, (cluster, start) NOT IN (SELECT cluster, toStartOfHour(start) FROM runs WHERE grain = 'minute'),
    true);
