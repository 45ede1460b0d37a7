-- Each cluster's month as it was last priced. Money is rounded in one place, which is not SQL, so the
-- lines are stored. A month is one row: it is replaced whole, and merges drop its older versions.
CREATE TABLE IF NOT EXISTS priced_months
(
    cluster LowCardinality(String),
    month String,
    -- When the pricing began, in microseconds.
    version Int64,
    -- A digest of all that the pricing read. The row is stale when that has changed.
    inputs UInt64,
    currency LowCardinality(String),
    decimals UInt8,
    closed Bool,
    -- The lines. Costs are in the minor unit.
    teams Array(String) CODEC(ZSTD(1)),
    cost_centers Array(String) CODEC(ZSTD(1)),
    namespaces Array(String) CODEC(ZSTD(1)),
    drivers Array(LowCardinality(String)) CODEC(ZSTD(1)),
    quantities Array(String) CODEC(ZSTD(1)),
    unit_prices Array(LowCardinality(String)) CODEC(ZSTD(1)),
    costs Array(Int64) CODEC(ZSTD(1)),
    -- Who owns each payer's usage from which second on, an element for each team. Shares are parts of 10^18.
    payer_namespaces Array(String) CODEC(ZSTD(1)),
    payer_subjects Array(String) CODEC(ZSTD(1)),
    payer_groups Array(String) CODEC(ZSTD(1)),
    owned_from Array(UInt32) CODEC(ZSTD(1)),
    owner_teams Array(String) CODEC(ZSTD(1)),
    owner_cost_centers Array(String) CODEC(ZSTD(1)),
    owner_shares Array(UInt64) CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree(version)
PARTITION BY month
ORDER BY (cluster, month)
SETTINGS old_parts_lifetime = 60;

CREATE OR REPLACE VIEW charges AS
SELECT
    month, cluster, team, cost_center, namespace, driver,
    toDecimal128(quantity_text, 6) AS quantity,
    toDecimal256(unit_price_text, 24) AS unit_price,
    toDecimal128(minor_units, 3) / intExp10(decimals) AS cost,
    currency, closed
FROM priced_months FINAL
ARRAY JOIN teams AS team, cost_centers AS cost_center, namespaces AS namespace, drivers AS driver,
    quantities AS quantity_text, unit_prices AS unit_price_text, costs AS minor_units;

CREATE OR REPLACE VIEW ownerships AS
SELECT cluster, namespace, subject, groups, toDateTime(start, 'UTC') AS since,
    groupArray((team, cost_center, toDecimal128(share, 18) / 1000000000000000000)) AS owners
FROM priced_months FINAL
ARRAY JOIN payer_namespaces AS namespace, payer_subjects AS subject, payer_groups AS groups, owned_from AS start,
    owner_teams AS team, owner_cost_centers AS cost_center, owner_shares AS share
GROUP BY cluster, namespace, subject, groups, since;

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
    toDecimal128(sum(owner.3 * owned.reconciles), 6) AS reconciles
FROM (
    SELECT u.* EXCEPT (cluster, namespace), u.cluster AS cluster, u.namespace AS namespace, toStartOfHour(u.quarter) AS hour,
        arrayJoin(if(empty(o.owners), [('', '', toDecimal128(1, 18))], o.owners)) AS owner
    FROM current_usage AS u
    ASOF LEFT JOIN ownerships AS o
    ON u.cluster = o.cluster AND u.namespace = o.namespace AND u.subject = o.subject AND u.groups = o.groups AND u.quarter >= o.since
) AS owned
GROUP BY cluster, hour, team, cost_center, namespace, component, user, client, verb, resource, target_namespace, cause, evidence;

-- current_payer_usage summed over each local day that has ended, once by payer and once by quarter-hour.
-- A month's report reads some 60,000 of these elements in place of millions of rows. A row is used only
-- while its digest is that of the day's current runs, so it can be dropped or fall behind without harm.
CREATE TABLE IF NOT EXISTS day_sums
(
    cluster LowCardinality(String),
    kept Enum8('payer' = 1, 'quarter' = 2),
    day_from UInt32,
    day_to UInt32,
    version Int64,
    digest UInt64,
    sums Array(Tuple(quarter UInt32, namespace LowCardinality(String), subject LowCardinality(String), groups LowCardinality(String),
        request_millionths Int64, bytes Int64, writes Int64, byte_hours Int64, schedulings Int64, reconciles Int64,
        measured_bytes Int64, calibrated_bytes Int64, has_reads Bool))
)
ENGINE = ReplacingMergeTree(version)
PARTITION BY toYYYYMM(toDateTime(day_from, 'UTC'))
ORDER BY (cluster, kept, day_from, day_to);
