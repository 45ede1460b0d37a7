-- Input that could not be read, and Kafka offsets that expired unread. No row holds a body.
-- A reject that arrives again has the same id, and a row that marks it replayed or dismissed wins.
CREATE TABLE IF NOT EXISTS reject_facts
(
    cluster LowCardinality(String),
    id UInt64,
    at Int64,
    place String,
    reason String,
    -- The event, cut down to allow-listed fields.
    event String CODEC(ZSTD(1)),
    topic LowCardinality(String),
    topic_partition Int32,
    from_offset Int64,
    to_offset Int64,
    expired Bool,
    cleared UInt8
)
ENGINE = ReplacingMergeTree(cleared)
ORDER BY (cluster, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- How far each spool and Kafka partition has been drained. A lost row only makes a queue look further behind.
CREATE TABLE IF NOT EXISTS ingest_progress
(
    queue String,
    at Int64,
    drained Int64,
    waiting Int64
)
ENGINE = ReplacingMergeTree(at)
ORDER BY queue;
