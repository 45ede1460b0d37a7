-- The stable name of whoever pays. Usage that an older release computed has its user.
ALTER TABLE usage ADD COLUMN IF NOT EXISTS caller LowCardinality(String) DEFAULT user CODEC(ZSTD(1));
ALTER TABLE usage_rollups ADD COLUMN IF NOT EXISTS caller LowCardinality(String) DEFAULT user;

-- A closed month keeps its patterns for those names, in JSON.
ALTER TABLE statement_drafts ADD COLUMN IF NOT EXISTS callers String MATERIALIZED JSONExtractRaw(header, 'config', 'callers');
ALTER TABLE amendments ADD COLUMN IF NOT EXISTS callers String MATERIALIZED JSONExtractRaw(config, 'callers');

-- The file that a configuration was read from and the line of each key, in JSON.
ALTER TABLE configs ADD COLUMN IF NOT EXISTS origin String;

CREATE OR REPLACE VIEW closed_statements AS
SELECT cluster, digest, header, lines, month, position, period_from, period_to, closed, forced,
    currency, decimals, shared, proxies, parsed_lines, callers
FROM statement_drafts FINAL
WHERE (cluster, digest) IN (SELECT cluster, digest FROM statement_votes WHERE step = 'decide');

CREATE OR REPLACE VIEW current_usage AS
SELECT * EXCEPT live FROM usage WHERE run IN (SELECT run FROM current_runs);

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
    caller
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
    caller
FROM (
    SELECT u.* EXCEPT (cluster, namespace), u.cluster AS cluster, u.namespace AS namespace, toStartOfHour(u.quarter) AS hour,
        arrayJoin(if(empty(o.owners), [('', '', toDecimal128(1, 18))], o.owners)) AS owner
    FROM current_usage AS u
    ASOF LEFT JOIN ownerships AS o
    ON u.cluster = o.cluster AND u.namespace = o.namespace AND u.subject = o.subject AND u.groups = o.groups AND u.quarter >= o.since
) AS owned
GROUP BY cluster, hour, team, cost_center, namespace, component, user, client, verb, resource, target_namespace, cause, evidence, caller;
