-- The length of the event, less what its other columns tell: see packLogged. It is zero where it is not known.
ALTER TABLE request_facts ADD COLUMN IF NOT EXISTS logged Int32 CODEC(T64, ZSTD(1));
-- The length of the request's event at the stage RequestReceived, if the two came together.
ALTER TABLE request_facts ADD COLUMN IF NOT EXISTS first_stage_bytes UInt32 CODEC(ZSTD(1));

-- These make up for some of the room that the lengths take.
ALTER TABLE request_facts MODIFY COLUMN received CODEC(Delta, T64, ZSTD(1));
ALTER TABLE usage MODIFY COLUMN bytes CODEC(T64, ZSTD(1));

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

-- What a finding's fix takes off the audit log in a month, and off its fees.
ALTER TABLE finding_records ADD COLUMN IF NOT EXISTS log_bytes Int64;
ALTER TABLE finding_records ADD COLUMN IF NOT EXISTS log_saving Int64;

-- The driver audit_bytes.
ALTER TABLE usage ADD COLUMN IF NOT EXISTS audit_bytes Int64 CODEC(T64, ZSTD(1));
ALTER TABLE usage_rollups ADD COLUMN IF NOT EXISTS audit_bytes Int64 CODEC(T64, LZ4);
ALTER TABLE payer_usage ADD COLUMN IF NOT EXISTS audit_bytes Int64 CODEC(T64, ZSTD(1));
ALTER TABLE day_sums ADD COLUMN IF NOT EXISTS `totals.audit_bytes` Array(Int64);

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
