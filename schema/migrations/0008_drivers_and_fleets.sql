-- The driver api_cpu, in microseconds. In usage, `evidence` says how it is known.
ALTER TABLE usage ADD COLUMN IF NOT EXISTS cpu_micros Int64 CODEC(T64, ZSTD(1));
ALTER TABLE usage_rollups ADD COLUMN IF NOT EXISTS cpu_micros Int64 CODEC(T64, LZ4);
ALTER TABLE payer_usage ADD COLUMN IF NOT EXISTS cpu_micros Int64 CODEC(T64, ZSTD(1));

-- The rest of the CPU is modelled.
ALTER TABLE payer_usage ADD COLUMN IF NOT EXISTS calibrated_cpu_micros Int64 CODEC(T64, ZSTD(1));

-- The attribution version of the process that made a run, or priced a month. Rows from before these columns have version 1.
ALTER TABLE runs ADD COLUMN IF NOT EXISTS attribution UInt32 DEFAULT 1;
ALTER TABLE priced_months ADD COLUMN IF NOT EXISTS attribution UInt32 DEFAULT 1;

-- Those of `facts` that tell only that a watch which began in the slot has ended in a later one.
ALTER TABLE changes ADD COLUMN IF NOT EXISTS touches SimpleAggregateFunction(sum, UInt64);
ALTER TABLE runs ADD COLUMN IF NOT EXISTS touches UInt64;

-- How many microseconds of the duration the apiserver's latency annotations name as waiting.
ALTER TABLE request_facts ADD COLUMN IF NOT EXISTS waited UInt32 CODEC(ZSTD(1));

-- How the run's CPU compares with what was measured, in JSON. It is empty if nothing was.
ALTER TABLE runs ADD COLUMN IF NOT EXISTS cpu_fit String CODEC(ZSTD(1));

-- What an inventory from dumps adds. Both run in parallel with `objects`, or are empty.
ALTER TABLE object_counts ADD COLUMN IF NOT EXISTS mean_bytes Array(Int64) CODEC(T64, ZSTD(3));

-- The count is only a lower bound, and says nothing of other namespaces.
ALTER TABLE object_counts ADD COLUMN IF NOT EXISTS partial Array(Bool) CODEC(ZSTD(3));

-- A table holds 100,000 parts at most, which 512 MiB each would limit to 54 TB.
ALTER TABLE request_facts MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 4294967296;

-- The selector lists of the run's slot that passed over the most objects, in JSON. It is empty if none did.
ALTER TABLE runs ADD COLUMN IF NOT EXISTS scans String CODEC(ZSTD(1));

-- The stable name of whoever pays. Usage that an older release computed has its user.
ALTER TABLE usage ADD COLUMN IF NOT EXISTS caller LowCardinality(String) DEFAULT user CODEC(ZSTD(1));
ALTER TABLE usage_rollups ADD COLUMN IF NOT EXISTS caller LowCardinality(String) DEFAULT user;

-- A closed month keeps its patterns for those names, in JSON.
ALTER TABLE statement_drafts ADD COLUMN IF NOT EXISTS callers String MATERIALIZED JSONExtractRaw(header, 'config', 'callers');
ALTER TABLE amendments ADD COLUMN IF NOT EXISTS callers String MATERIALIZED JSONExtractRaw(config, 'callers');

-- The file that a configuration was read from and the line of each key, in JSON.
ALTER TABLE configs ADD COLUMN IF NOT EXISTS origin String;

-- The length of the event, less what its other columns tell: see packLogged. It is zero where it is not known.
ALTER TABLE request_facts ADD COLUMN IF NOT EXISTS logged Int32 CODEC(T64, ZSTD(1));

-- The length of the request's event at the stage RequestReceived, if the two came together.
ALTER TABLE request_facts ADD COLUMN IF NOT EXISTS first_stage_bytes UInt32 CODEC(ZSTD(1));

-- These make up for some of the room that the lengths take.
ALTER TABLE request_facts MODIFY COLUMN received CODEC(Delta, T64, ZSTD(1));
ALTER TABLE usage MODIFY COLUMN bytes CODEC(T64, ZSTD(1));

-- The driver audit_bytes.
ALTER TABLE usage ADD COLUMN IF NOT EXISTS audit_bytes Int64 CODEC(T64, ZSTD(1));
ALTER TABLE usage_rollups ADD COLUMN IF NOT EXISTS audit_bytes Int64 CODEC(T64, LZ4);
ALTER TABLE payer_usage ADD COLUMN IF NOT EXISTS audit_bytes Int64 CODEC(T64, ZSTD(1));

-- When a transfer was withdrawn, or zero. Its row is written again, and replaces the first.
ALTER TABLE adjustments ADD COLUMN IF NOT EXISTS cancelled Int64 DEFAULT 0;

-- What a report by account needs of a closed month, as JSON. It is empty for an open one.
ALTER TABLE priced_months ADD COLUMN IF NOT EXISTS abstract String CODEC(ZSTD(1));

-- current_payer_usage summed over each local day that has ended, once by payer and once by quarter-hour. A row is used only
-- while its digest is that of the day's current runs. It replaces day_sums, whose tuple cannot take a new driver, and whose order
-- makes a read of one form pay for both. That table stays for older backups, and for older workers during an upgrade.
CREATE TABLE IF NOT EXISTS day_totals
(
    kept Enum8('payer' = 1, 'quarter' = 2),
    cluster LowCardinality(String),
    day_from UInt32,
    day_to UInt32,
    version Int64,
    digest UInt64,
    totals Nested(quarter UInt32, namespace LowCardinality(String), subject LowCardinality(String), groups LowCardinality(String),
        has_reads Bool, measured_bytes Int64, calibrated_bytes Int64, calibrated_cpu_micros Int64, request_millionths Int64,
        bytes Int64, writes Int64, byte_hours Int64, schedulings Int64, reconciles Int64, cpu_micros Int64, audit_bytes Int64)
)
ENGINE = ReplacingMergeTree(version)
PARTITION BY toYYYYMM(toDateTime(day_from, 'UTC'))
ORDER BY (kept, cluster, day_from, day_to)
SETTINGS index_granularity = 1024;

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
    stopped Bool,
    -- A command names the clusters that it will settle itself.
    claims Array(String)
)
ENGINE = ReplacingMergeTree(seen)
ORDER BY id
TTL toDateTime(seen) + INTERVAL 1 DAY
SETTINGS old_parts_lifetime = 60;

-- How much of each log group, object and partition of a source is stored. A lost row only has it read again.
CREATE TABLE IF NOT EXISTS source_checkpoints
(
    source LowCardinality(String),
    key String CODEC(ZSTD(1)),
    position Int64,
    version String,
    saved DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = ReplacingMergeTree(saved)
ORDER BY (source, key)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, old_parts_lifetime = 60;

-- How far each source has been read, and why its last poll failed.
CREATE TABLE IF NOT EXISTS source_statuses
(
    source String,
    at Int64,
    read_to Int64,
    settled Int64,
    error String,
    warning String
)
ENGINE = ReplacingMergeTree(at)
ORDER BY source
SETTINGS old_parts_lifetime = 60;

-- The process that reads each source. Times are the server's.
CREATE TABLE IF NOT EXISTS source_leases
(
    source String,
    holder UInt64,
    seen DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = ReplacingMergeTree(seen)
ORDER BY source
SETTINGS old_parts_lifetime = 60;

-- The name that each managed cluster was given when its entries were first met.
CREATE TABLE IF NOT EXISTS cluster_names
(
    cluster String,
    provider String,
    account String,
    place String,
    name String,
    held Bool,
    claimed DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = MergeTree
ORDER BY cluster
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- The posts that a receiver refused since its last row. A row that arrives again replaces itself.
CREATE TABLE IF NOT EXISTS refused_posts
(
    cluster String,
    status UInt16,
    at Int64,
    posts Int64,
    reason String,
    sender String
)
ENGINE = ReplacingMergeTree
ORDER BY (cluster, status, at)
TTL toDateTime(intDiv(at, 1000000)) + INTERVAL 8 DAY;

-- A finding from when it was first seen until it was fixed. Times are microseconds since the epoch, and
-- money is in the minor unit, for a month at the rate last seen.
CREATE TABLE IF NOT EXISTS finding_records
(
    cluster LowCardinality(String),
    id String,
    first_seen Int64,
    last_seen Int64,
    -- The end of the requests that this version was judged by.
    reviewed Int64,
    fixed Bool,
    kind LowCardinality(String),
    user String,
    impersonated String,
    caller String,
    logged_user String,
    logged_impersonated String,
    component String,
    client String,
    namespace String,
    teams Array(String),
    verb LowCardinality(String),
    resource String,
    title LowCardinality(String),
    evidence String,
    fix String,
    priced Bool,
    currency LowCardinality(String),
    cost Int64,
    saving Int64,
    share Float64,
    saving_share Float64,
    requests Int64,
    lists Int64,
    bytes Int64,
    -- What the fix takes off the audit log in a month, and off its fees.
    log_bytes Int64,
    log_saving Int64
)
ENGINE = ReplacingMergeTree(reviewed)
ORDER BY (cluster, id, first_seen)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- How far each cluster's requests have been judged.
CREATE TABLE IF NOT EXISTS finding_reviews
(
    cluster LowCardinality(String),
    through Int64
)
ENGINE = ReplacingMergeTree(through)
ORDER BY cluster;

-- What people are told of, as JSON, with what each target has accepted. No row holds a target's address.
CREATE TABLE IF NOT EXISTS alerts
(
    key String,
    began Int64,
    -- Zero while it lasts.
    ended Int64,
    version UInt64,
    alert String CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree(version)
ORDER BY (key, began)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- The processes that want to be the one that notifies. Times are the server's.
CREATE TABLE IF NOT EXISTS notifier_claims
(
    process UInt64,
    seen DateTime64(6, 'UTC') DEFAULT now64(6),
    wanted Bool
)
ENGINE = ReplacingMergeTree(seen)
ORDER BY process
TTL toDateTime(seen) + INTERVAL 1 DAY
SETTINGS old_parts_lifetime = 60;

-- The lengths of the events at the stages RequestReceived (0) and ResponseStarted (1) that no row of request_facts is sure to keep.
CREATE TABLE IF NOT EXISTS stage_facts
(
    cluster LowCardinality(String),
    received Int64 CODEC(Delta, ZSTD(1)),
    -- A short hash of the audit ID.
    id UInt16 CODEC(NONE),
    stage UInt8 CODEC(ZSTD(1)),
    bytes UInt32 CODEC(T64, ZSTD(1))
)
ENGINE = ReplacingMergeTree(bytes)
PARTITION BY toDate(toDateTime(intDiv(received, 1000000), 'UTC'))
PRIMARY KEY (cluster, received)
ORDER BY (cluster, received, id, stage)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, merge_selector_base = 20;

-- What the providers' exports say that each cluster's month cost, as JSON. The latest import applies.
CREATE TABLE IF NOT EXISTS imported_bills
(
    cluster String,
    month String,
    imported Int64,
    bill String
)
ENGINE = ReplacingMergeTree(imported)
ORDER BY (cluster, month)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- A view keeps the columns that it was made with, so these are made anew.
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

-- Minute runs replace a live run of their hour, and a final run of the hour replaces them.
CREATE OR REPLACE VIEW current_runs AS
SELECT * FROM runs FINAL
WHERE multiIf(
    grain = 'minute', (cluster, toStartOfHour(start)) NOT IN (SELECT cluster, start FROM runs
        WHERE grain = 'hour' AND NOT live AND start >= (SELECT toStartOfHour(minOrNull(start)) FROM runs WHERE grain = 'minute')),
    grain = 'hour' AND live, (cluster, start) NOT IN (SELECT cluster, toStartOfHour(start) FROM runs WHERE grain = 'minute'),
    true);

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
    sum(u.reconciles) AS reconciles,
    toDecimal128(sum(cpu_micros), 6) / 1000000 AS cpu_seconds,
    caller,
    sum(u.audit_bytes) AS audit_bytes
FROM current_usage AS u
GROUP BY cluster, hour, namespace, component, user, client, verb, resource, target_namespace, cause, evidence, caller;

-- A payer that is newer than the last pricing has no owner yet, and shows with an empty team.
CREATE OR REPLACE VIEW team_usage_hourly AS
SELECT
    cluster, hour, owner.1 AS team, owner.2 AS cost_center,
    namespace, component, user, client, verb, resource, target_namespace, cause, evidence,
    toDecimal128(sum(owner.3 * request_millionths) / 1000000, 6) AS requests,
    toDecimal128(sum(owner.3 * bytes), 6) AS response_bytes,
    toDecimal128(sum(owner.3 * writes), 6) AS etcd_writes,
    toDecimal128(sum(owner.3 * byte_hours), 6) AS etcd_byte_hours,
    toDecimal128(sum(owner.3 * owned.schedulings), 6) AS schedulings,
    toDecimal128(sum(owner.3 * owned.reconciles), 6) AS reconciles,
    toDecimal128(sum(owner.3 * cpu_micros) / 1000000, 6) AS cpu_seconds,
    caller,
    toDecimal128(sum(owner.3 * owned.audit_bytes), 6) AS audit_bytes
FROM (
    SELECT u.* EXCEPT (cluster, namespace), u.cluster AS cluster, u.namespace AS namespace, toStartOfHour(u.quarter) AS hour,
        arrayJoin(if(empty(o.owners), [('', '', toDecimal128(1, 18))], o.owners)) AS owner
    FROM current_usage AS u
    ASOF LEFT JOIN ownerships AS o
    ON u.cluster = o.cluster AND u.namespace = o.namespace AND u.subject = o.subject AND u.groups = o.groups AND u.quarter >= o.since
) AS owned
GROUP BY cluster, hour, team, cost_center, namespace, component, user, client, verb, resource, target_namespace, cause, evidence, caller;

CREATE OR REPLACE VIEW closed_statements AS
SELECT cluster, digest, header, lines, month, position, period_from, period_to, closed, forced,
    currency, decimals, shared, proxies, parsed_lines, callers
FROM statement_drafts FINAL
WHERE (cluster, digest) IN (SELECT cluster, digest FROM statement_votes WHERE step = 'decide');

-- A correction has the method of the month that it amends.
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
    digest,
    if(line.kind = 'adjustment', '', methods[indexOf(revised_months, line.amends) + 1]) AS method
FROM (
    SELECT *,
        JSONExtractArrayRaw(header, 'revisions') AS revisions,
        arrayMap(basis -> JSONExtractString(basis, 'month'), revisions) AS revised_months,
        arrayMap(basis -> multiIf(JSONExtractString(basis, 'pricing') = 'rates', 'rates',
            JSONExtractString(basis, 'pools', 'method') = 'measured', 'measured', 'fixed'), arrayPushFront(revisions, header)) AS methods
    FROM closed_statements
)
ARRAY JOIN parsed_lines AS line;
