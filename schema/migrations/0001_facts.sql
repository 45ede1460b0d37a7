-- Every copy of every request. Merges and FINAL keep the copy of the highest rank.
-- Times are microseconds since the epoch.
--
-- Fields that always change together share a column, joined by NUL, which makes rows smaller and
-- inserts and merges cheaper. The `requests` view takes them apart.
CREATE TABLE IF NOT EXISTS request_facts
(
    cluster LowCardinality(String),
    -- 0 calls, 1 watches, 2 weak copies. Each is read without scanning the others.
    lane UInt8,
    received Int64 CODEC(Delta, ZSTD(1)),
    id UUID CODEC(NONE),
    -- The audit ID, where it is no UUID.
    id_text String,
    user LowCardinality(String) CODEC(ZSTD(1)),
    -- user agent, groups, node, impersonated user, impersonated groups
    caller LowCardinality(String) CODEC(ZSTD(1)),
    -- verb, group, version, resource, subresource, path, removed in, limit, traits
    call LowCardinality(String) CODEC(ZSTD(1)),
    namespace LowCardinality(String) CODEC(ZSTD(1)),
    name String CODEC(ZSTD(1)),
    -- label selector, field selector, owner; empty when all are
    details String CODEC(ZSTD(1)),
    duration Int64 CODEC(T64, ZSTD(1)),
    request_bytes UInt32 CODEC(ZSTD(1)),
    response_bytes UInt32 CODEC(ZSTD(1)),
    code UInt16 CODEC(ZSTD(1)),
    stage UInt8 CODEC(ZSTD(1)),
    flaws UInt8,
    rank UInt8 CODEC(ZSTD(1)),
    INDEX by_end received + least(duration, 86400000000) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(rank)
PARTITION BY toDate(toDateTime(intDiv(received, 1000000), 'UTC'))
PRIMARY KEY (cluster, lane, received)
ORDER BY (cluster, lane, received, id, id_text, user)
-- Parts hardly overlap in time, so reading gains little from merges, and each costs more than the insert.
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1,
    merge_selector_base = 20, max_bytes_to_merge_at_max_space_in_pool = 536870912;

-- One row per request, still packed. A weak copy shows only if no copy with its ID and user
-- within an hour is strong, ranks higher, or ranks the same and came earlier.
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

CREATE OR REPLACE VIEW requests AS
SELECT
    cluster,
    fromUnixTimestamp64Micro(r.received, 'UTC') AS received_at,
    fromUnixTimestamp64Micro(r.received + r.duration, 'UTC') AS ended_at,
    if(r.id_text = '', toString(r.id), r.id_text) AS audit_id,
    ['ResponseStarted', 'Panic', 'ResponseComplete'][r.stage] AS stage,
    user,
    arrayFilter(g -> g != '', splitByChar('\n', splitByChar('\0', r.caller)[2])) AS groups,
    splitByChar('\0', r.caller)[4] AS impersonated_user,
    splitByChar('\0', r.caller)[3] AS node,
    splitByChar('\0', r.caller)[1] AS user_agent,
    splitByChar('\0', r.call)[1] AS verb,
    -- One reference to the column lets ClickHouse work on its dictionary.
    replaceRegexpOne(
        replaceRegexpOne(r.call, '(?s)^[^\\x00]*\\x00([^\\x00]*)\\x00[^\\x00]*\\x00([^\\x00]*)\\x00([^\\x00]*)\\x00.*$', '\\2.\\1/\\3'),
        '\\./$|/$|\\.(/)', '\\1') AS resource,
    splitByChar('\0', r.call)[2] AS api_group,
    splitByChar('\0', r.call)[3] AS api_version,
    splitByChar('\0', r.call)[6] AS path,
    r.namespace AS target_namespace,
    name,
    splitByChar('\0', r.details)[3] AS owner,
    splitByChar('\0', r.details)[1] AS label_selector,
    splitByChar('\0', r.details)[2] AS field_selector,
    toUInt32OrZero(splitByChar('\0', r.call)[8]) AS page_limit,
    toBool(bitTest(toUInt16OrZero(splitByChar('\0', r.call)[9]), 3)) AS dry_run,
    toBool(bitTest(toUInt16OrZero(splitByChar('\0', r.call)[9]), 6)) AS deprecated,
    code,
    r.request_bytes AS logged_request_bytes,
    r.response_bytes AS logged_response_bytes,
    toBool(bitTest(r.flaws, 0)) AS truncated
FROM request_rows AS r;

-- How many facts have arrived for each hour, and for each minute of recent hours. Usage is stale
-- when this has grown. A replay counts again, which only costs a recomputation.
CREATE TABLE IF NOT EXISTS changes
(
    grain Enum8('minute' = 1, 'hour' = 2),
    cluster LowCardinality(String),
    start DateTime('UTC'),
    facts SimpleAggregateFunction(sum, UInt64),
    -- A bit for each kind of fact, so that recomputation asks only for what exists.
    kinds SimpleAggregateFunction(groupBitOr, UInt64)
)
ENGINE = AggregatingMergeTree
ORDER BY (grain, cluster, start)
-- Two inserts may well be equal, and a replicated table would drop the second.
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, replicated_deduplication_window = 0;

-- The configuration, as JSON. The newest row applies.
CREATE TABLE IF NOT EXISTS configs
(
    stored DateTime64(6, 'UTC') DEFAULT now64(6),
    config String
)
ENGINE = MergeTree
ORDER BY stored
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
