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
