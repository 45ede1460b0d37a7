-- The typed table of the usual Go way and of ClickHouse reading the log itself. It holds fewer
-- fields than kubetoll keeps, and has no usage to compute.
CREATE TABLE events
(
    received DateTime64(6, 'UTC') CODEC(Delta, ZSTD(1)),
    ended DateTime64(6, 'UTC') CODEC(Delta, ZSTD(1)),
    audit_id String CODEC(ZSTD(1)),
    stage LowCardinality(String),
    user LowCardinality(String),
    groups Array(LowCardinality(String)),
    user_agent LowCardinality(String),
    verb LowCardinality(String),
    api_group LowCardinality(String),
    resource LowCardinality(String),
    subresource LowCardinality(String),
    namespace LowCardinality(String),
    name String CODEC(ZSTD(1)),
    code UInt16
)
ENGINE = ReplacingMergeTree
PARTITION BY toDate(received)
ORDER BY (received, audit_id, user)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1
