-- A busy local day's usage without its time. A large cluster's day has a twentieth as many of these rows as of usage.
-- Each batch holds one day four times: whole, and by caller, by call and by payer, with the other columns empty.
CREATE TABLE IF NOT EXISTS usage_rollups
(
    day_from UInt32 CODEC(ZSTD(1)),
    kept Enum8('all' = 1, 'caller' = 2, 'call' = 3, 'payer' = 4) CODEC(ZSTD(1)),
    -- It rises with time, as a run does.
    batch UInt64 CODEC(ZSTD(1)),
    namespace LowCardinality(String),
    subject LowCardinality(String),
    groups LowCardinality(String),
    component LowCardinality(String),
    user LowCardinality(String),
    client LowCardinality(String),
    verb LowCardinality(String),
    resource LowCardinality(String),
    target_namespace LowCardinality(String),
    cause LowCardinality(String),
    evidence LowCardinality(String),
    request_millionths Int64 CODEC(T64, LZ4),
    bytes Int64 CODEC(T64, LZ4),
    writes Int64 CODEC(T64, LZ4),
    byte_hours Int64 CODEC(T64, LZ4),
    schedulings Int64 CODEC(T64, LZ4),
    reconciles Int64 CODEC(T64, LZ4)
)
ENGINE = MergeTree
PARTITION BY toYYYYMM(toDateTime(day_from, 'UTC'))
ORDER BY (kept, batch, component, namespace)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, index_granularity = 2048;

-- The pointer that publishes a batch. It is used only while its digest is that of the day's current runs,
-- so it can be dropped or fall behind without harm.
CREATE TABLE IF NOT EXISTS rollup_days
(
    cluster LowCardinality(String),
    day_from UInt32,
    day_to UInt32,
    digest UInt64,
    batch UInt64,
    stored DateTime('UTC') DEFAULT now()
)
ENGINE = ReplacingMergeTree(batch)
ORDER BY (cluster, day_from, day_to)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
