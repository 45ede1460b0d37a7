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
