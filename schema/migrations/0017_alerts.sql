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
    bytes Int64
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
