-- The size of each traced response. Times are microseconds since the epoch.
CREATE TABLE IF NOT EXISTS span_facts
(
    cluster LowCardinality(String),
    -- Spans of over a minute are kept apart, so that a search by end skips nearly all the rest.
    long Bool,
    start Int64 CODEC(Delta, ZSTD(1)),
    id UUID CODEC(NONE),
    duration Int64 CODEC(T64, ZSTD(1)),
    wire_bytes Int64 CODEC(T64, ZSTD(1))
)
ENGINE = ReplacingMergeTree(wire_bytes)
PARTITION BY toDate(toDateTime(intDiv(start, 1000000), 'UTC'))
PRIMARY KEY (cluster, long, start)
ORDER BY (cluster, long, start, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- One row for each scrape of each process. The names of its series rarely change, so they are
-- kept apart from their values, and cost next to nothing.
CREATE TABLE IF NOT EXISTS scrapes
(
    cluster LowCardinality(String),
    component LowCardinality(String),
    instance LowCardinality(String),
    at Int64 CODEC(Delta, ZSTD(1)),
    process_start Int64 CODEC(ZSTD(1)),
    replicas UInt16,
    version LowCardinality(String),
    -- The version of the packed columns: cells, resources and histograms.
    format UInt8,
    cell_names LowCardinality(String) CODEC(ZSTD(3)),
    cell_values String CODEC(ZSTD(3)),
    resource_names LowCardinality(String) CODEC(ZSTD(3)),
    resource_values String CODEC(ZSTD(3)),
    histograms String CODEC(ZSTD(3)),
    signals Array(LowCardinality(String)) CODEC(ZSTD(3)),
    keys Array(LowCardinality(String)) CODEC(ZSTD(3)),
    readings Array(Float64) CODEC(ZSTD(3)),
    -- Of two copies of a scrape, the fuller one stays.
    fullness UInt64 CODEC(ZSTD(1)),
    INDEX by_time at TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(fullness)
PARTITION BY toDate(toDateTime(intDiv(at, 1000000), 'UTC'))
ORDER BY (cluster, component, instance, at, process_start)
SETTINGS index_granularity = 256, fsync_after_insert = 1, fsync_part_directory = 1;

-- One row for each inventory. The arrays run in parallel.
CREATE TABLE IF NOT EXISTS object_counts
(
    cluster LowCardinality(String),
    at Int64,
    groups Array(LowCardinality(String)) CODEC(ZSTD(3)),
    resources Array(LowCardinality(String)) CODEC(ZSTD(3)),
    namespaces Array(LowCardinality(String)) CODEC(ZSTD(3)),
    objects Array(Int64) CODEC(T64, ZSTD(3))
)
ENGINE = ReplacingMergeTree
PARTITION BY toDate(toDateTime(intDiv(at, 1000000), 'UTC'))
ORDER BY (cluster, at)
SETTINGS index_granularity = 1, fsync_after_insert = 1, fsync_part_directory = 1;

-- A row for each time that a namespace was seen with new labels. Owners are applied on reading, so these stay for good.
CREATE TABLE IF NOT EXISTS namespace_labels
(
    cluster LowCardinality(String),
    namespace String,
    at DateTime64(6, 'UTC'),
    labels Map(String, String)
)
ENGINE = ReplacingMergeTree
ORDER BY (cluster, namespace, at)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
