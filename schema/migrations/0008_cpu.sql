-- The driver api_cpu, in microseconds. In usage, `evidence` says how it is known.
ALTER TABLE usage ADD COLUMN IF NOT EXISTS cpu_micros Int64 CODEC(T64, ZSTD(1));
ALTER TABLE usage_rollups ADD COLUMN IF NOT EXISTS cpu_micros Int64 CODEC(T64, LZ4);
ALTER TABLE payer_usage ADD COLUMN IF NOT EXISTS cpu_micros Int64 CODEC(T64, ZSTD(1));
-- The rest of the CPU is modelled.
ALTER TABLE payer_usage ADD COLUMN IF NOT EXISTS calibrated_cpu_micros Int64 CODEC(T64, ZSTD(1));

-- `totals` takes the place of `sums`, since a nested column can grow and a tuple cannot.
-- `sums` stays for older backups, and for older workers during an upgrade.
ALTER TABLE day_sums ADD COLUMN IF NOT EXISTS totals Nested(quarter UInt32,
    namespace LowCardinality(String), subject LowCardinality(String), groups LowCardinality(String), has_reads Bool,
    measured_bytes Int64, calibrated_bytes Int64, calibrated_cpu_micros Int64,
    request_millionths Int64, bytes Int64, writes Int64, byte_hours Int64, schedulings Int64, reconciles Int64, cpu_micros Int64);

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
    toDecimal128(sum(cpu_micros), 6) / 1000000 AS cpu_seconds
FROM current_usage AS u
GROUP BY cluster, hour, namespace, component, user, client, verb, resource, target_namespace, cause, evidence;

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
    toDecimal128(sum(owner.3 * cpu_micros) / 1000000, 6) AS cpu_seconds
FROM (
    SELECT u.* EXCEPT (cluster, namespace), u.cluster AS cluster, u.namespace AS namespace, toStartOfHour(u.quarter) AS hour,
        arrayJoin(if(empty(o.owners), [('', '', toDecimal128(1, 18))], o.owners)) AS owner
    FROM current_usage AS u
    ASOF LEFT JOIN ownerships AS o
    ON u.cluster = o.cluster AND u.namespace = o.namespace AND u.subject = o.subject AND u.groups = o.groups AND u.quarter >= o.since
) AS owned
GROUP BY cluster, hour, team, cost_center, namespace, component, user, client, verb, resource, target_namespace, cause, evidence;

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
