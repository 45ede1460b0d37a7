-- The pointer that publishes a run: one computation of a minute's, an hour's or a day's usage.
-- Run IDs rise with time, so the latest run of a slot wins.
CREATE TABLE IF NOT EXISTS runs
(
    cluster LowCardinality(String),
    grain Enum8('minute' = 1, 'hour' = 2, 'day' = 3),
    start DateTime('UTC'),
    run UInt64,
    -- The slot had not ended, so the run is sure to be replaced.
    live Bool,
    -- A digest of everything that the run read. The run is stale when that has changed.
    inputs UInt64,
    facts UInt64,
    summary_digest UInt64,
    summary String CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree(run)
PARTITION BY (grain = 'minute', toYYYYMM(start))
ORDER BY (cluster, grain, start)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Minute runs replace a live run of their hour, and a final run of the hour replaces them.
CREATE OR REPLACE VIEW current_runs AS
SELECT * FROM runs FINAL
WHERE multiIf(
    grain = 'minute', (cluster, toStartOfHour(start)) NOT IN (SELECT cluster, start FROM runs WHERE grain = 'hour' AND NOT live),
    grain = 'hour' AND live, (cluster, start) NOT IN (SELECT cluster, toStartOfHour(start) FROM runs WHERE grain = 'minute'),
    true);

-- The usage of every run, published or not. Requests are in millionths.
CREATE TABLE IF NOT EXISTS usage
(
    cluster LowCardinality(String),
    quarter DateTime('UTC') CODEC(Delta, ZSTD(1)),
    run UInt64 CODEC(ZSTD(1)),
    live Bool,
    namespace LowCardinality(String),
    subject LowCardinality(String),
    groups LowCardinality(String),
    component LowCardinality(String) CODEC(ZSTD(1)),
    user LowCardinality(String) CODEC(ZSTD(1)),
    client LowCardinality(String) CODEC(ZSTD(1)),
    verb LowCardinality(String) CODEC(ZSTD(1)),
    resource LowCardinality(String) CODEC(ZSTD(1)),
    target_namespace LowCardinality(String) CODEC(ZSTD(1)),
    cause LowCardinality(String) CODEC(ZSTD(1)),
    evidence LowCardinality(String) CODEC(ZSTD(1)),
    request_millionths Int64 CODEC(ZSTD(1)),
    bytes Int64 CODEC(ZSTD(1)),
    writes Int64 CODEC(T64, ZSTD(1)),
    byte_hours Int64 CODEC(ZSTD(1)),
    schedulings Int64 CODEC(T64, ZSTD(1)),
    reconciles Int64 CODEC(T64, ZSTD(1))
)
ENGINE = MergeTree
PARTITION BY (live, toDate(quarter))
ORDER BY (cluster, namespace, user, quarter)
-- A merge costs several times what the insert did.
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, merge_selector_base = 12;

-- The same usage summed by payer, which is all that pricing needs.
CREATE TABLE IF NOT EXISTS payer_usage
(
    cluster LowCardinality(String),
    quarter DateTime('UTC') CODEC(Delta, ZSTD(1)),
    run UInt64 CODEC(ZSTD(1)),
    live Bool,
    namespace LowCardinality(String),
    subject LowCardinality(String),
    groups LowCardinality(String),
    request_millionths Int64 CODEC(ZSTD(1)),
    bytes Int64 CODEC(T64, ZSTD(1)),
    writes Int64 CODEC(T64, ZSTD(1)),
    byte_hours Int64 CODEC(ZSTD(1)),
    schedulings Int64 CODEC(T64, ZSTD(1)),
    reconciles Int64 CODEC(T64, ZSTD(1)),
    -- The rest of the bytes are modelled.
    measured_bytes Int64 CODEC(T64, ZSTD(1)),
    calibrated_bytes Int64 CODEC(T64, ZSTD(1)),
    -- Whether any request was a get or a list. Some providers' logs hold none.
    has_reads Bool
)
ENGINE = MergeTree
PARTITION BY (live, toDate(quarter))
ORDER BY (cluster, namespace, quarter)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE OR REPLACE VIEW current_usage AS
SELECT * EXCEPT live FROM usage WHERE run IN (SELECT run FROM current_runs);

CREATE OR REPLACE VIEW current_payer_usage AS
SELECT * EXCEPT live FROM payer_usage WHERE run IN (SELECT run FROM current_runs);

CREATE OR REPLACE VIEW usage_hourly AS
SELECT
    cluster,
    toStartOfHour(quarter) AS hour,
    namespace, component, user, client, verb, resource, target_namespace, cause, evidence,
    toDecimal128(sum(request_millionths), 6) / 1000000 AS requests,
    sum(bytes) AS response_bytes,
    sum(writes) AS etcd_writes,
    sum(byte_hours) AS etcd_byte_hours,
    sum(u.schedulings) AS schedulings,
    sum(u.reconciles) AS reconciles
FROM current_usage AS u
GROUP BY cluster, hour, namespace, component, user, client, verb, resource, target_namespace, cause, evidence;
