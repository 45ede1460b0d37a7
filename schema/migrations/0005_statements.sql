-- Every statement that a closer has put forward, whole in one row. Only those that a vote has
-- decided count. The digest is the SHA-256 of the header, a line feed and the lines.
CREATE TABLE IF NOT EXISTS statement_drafts
(
    cluster LowCardinality(String),
    digest String,
    -- Both are JSON.
    header String CODEC(ZSTD(3)),
    lines String CODEC(ZSTD(3)),
    month String MATERIALIZED JSONExtractString(header, 'month'),
    position UInt32 MATERIALIZED JSONExtractUInt(header, 'position'),
    period_from Int64 MATERIALIZED JSONExtractInt(header, 'period', 'From'),
    period_to Int64 MATERIALIZED JSONExtractInt(header, 'period', 'To'),
    closed Int64 MATERIALIZED JSONExtractInt(header, 'closed_at'),
    forced Bool MATERIALIZED JSONHas(header, 'forced'),
    currency String MATERIALIZED JSONExtractString(header, 'currency'),
    decimals UInt8 MATERIALIZED JSONExtractUInt(header, 'decimals'),
    shared Array(String) MATERIALIZED JSONExtract(header, 'config', 'shared', 'Array(String)'),
    proxies Array(String) MATERIALIZED JSONExtract(header, 'config', 'proxies', 'Array(String)'),
    parsed_lines Array(Tuple(team String, cost_center String, namespace String, driver String, quantity String,
        unit_price String, cost Int64, kind String, account String, amends String, reason String))
        MATERIALIZED JSONExtract(lines, 'Array(Tuple(team String, cost_center String, namespace String, driver String, quantity String, unit_price String, cost Int64, kind String, account String, amends String, reason String))')
)
ENGINE = ReplacingMergeTree
ORDER BY (cluster, digest)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- How closers agree on the statement at each position of a cluster's ledger. All the
-- 'decide' rows of one position name the same digest.
CREATE TABLE IF NOT EXISTS statement_votes
(
    cluster LowCardinality(String),
    position UInt32,
    round UInt32,
    voter UInt64,
    step LowCardinality(String),
    digest String
)
ENGINE = ReplacingMergeTree
ORDER BY (cluster, position, round, voter, step)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE OR REPLACE VIEW closed_statements AS
SELECT cluster, digest, header, lines, month, position, period_from, period_to, closed, forced,
    currency, decimals, shared, proxies, parsed_lines
FROM statement_drafts FINAL
WHERE (cluster, digest) IN (SELECT cluster, digest FROM statement_votes WHERE step = 'decide');

CREATE OR REPLACE VIEW statements AS
SELECT
    month,
    cluster,
    line.team AS team,
    line.cost_center AS cost_center,
    line.namespace AS namespace,
    line.driver AS driver,
    toDecimal128(line.quantity, 6) AS quantity,
    toDecimal256(line.unit_price, 24) AS unit_price,
    toDecimal128(line.cost, 3) / intExp10(decimals) AS cost,
    line.amends AS amends,
    currency,
    line.kind AS kind,
    line.account AS account,
    line.reason AS reason,
    concat(month, '-', cluster) AS statement_id,
    fromUnixTimestamp64Micro(closed, 'UTC') AS closed_at,
    forced,
    digest
FROM closed_statements
ARRAY JOIN parsed_lines AS line;

-- Transfers between teams. One is booked when a statement lists its ID.
CREATE TABLE IF NOT EXISTS adjustments
(
    cluster LowCardinality(String),
    id String,
    recorded Int64,
    from_team String,
    to_team String,
    -- In the currency's minor unit.
    amount Int64,
    currency String,
    reason String
)
ENGINE = ReplacingMergeTree
ORDER BY (cluster, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- New configurations for closed months, as JSON. The latest of a month applies.
CREATE TABLE IF NOT EXISTS amendments
(
    cluster LowCardinality(String),
    month String,
    recorded Int64,
    config String CODEC(ZSTD(3)),
    shared Array(String) MATERIALIZED JSONExtract(config, 'shared', 'Array(String)'),
    proxies Array(String) MATERIALIZED JSONExtract(config, 'proxies', 'Array(String)')
)
ENGINE = ReplacingMergeTree(recorded)
ORDER BY (cluster, month)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Step 1: the month takes no more facts. Step 2: its usage is final, and its facts may go.
CREATE TABLE IF NOT EXISTS seals
(
    cluster LowCardinality(String),
    month String,
    period_from Int64,
    period_to Int64,
    step UInt8
)
ENGINE = ReplacingMergeTree(step)
ORDER BY (cluster, month)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- What `serve` has exported, so that a file that finance has collected is not written again.
CREATE TABLE IF NOT EXISTS exports
(
    digest String,
    format LowCardinality(String)
)
ENGINE = ReplacingMergeTree
ORDER BY (digest, format)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Holds the backup's digest while a restore is under way, and is empty otherwise.
CREATE TABLE IF NOT EXISTS unfinished_restores
(
    digest String
)
ENGINE = ReplacingMergeTree
ORDER BY digest
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
