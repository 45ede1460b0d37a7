-- ClickHouse reads the log by itself. Only the fields that the table needs are parsed, and times
-- go through the fast parser.
INSERT INTO events
SELECT
    toDateTime64(left(requestReceivedTimestamp, 26), 6, 'UTC'),
    toDateTime64(left(stageTimestamp, 26), 6, 'UTC'),
    auditID, stage, user.username, user.groups, userAgent, verb,
    objectRef.apiGroup, objectRef.resource, objectRef.subresource, objectRef.namespace, objectRef.name,
    responseStatus.code
FROM file('$LOG', JSONEachRow, '
    auditID String, stage String, verb String, userAgent String,
    requestReceivedTimestamp String, stageTimestamp String,
    user Tuple(username String, groups Array(String)),
    objectRef Tuple(apiGroup String, resource String, subresource String, namespace String, name String),
    responseStatus Tuple(code UInt16)')
WHERE stage != 'RequestReceived'
SETTINGS optimize_on_insert = 0, async_insert = 0, max_insert_threads = 2, input_format_defaults_for_omitted_fields = 0
