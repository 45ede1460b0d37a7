-- Requests for each resource, with a column for each verb, by cluster and UTC month.
-- An empty resource stands for paths such as /healthz.
SELECT
    formatDateTime(hour, '%Y-%m') AS month,
    cluster,
    resource,
    round(sumIf(u.requests, verb = 'get')) AS gets,
    round(sumIf(u.requests, verb = 'list')) AS lists,
    round(sumIf(u.requests, verb = 'watch')) AS watches,
    round(sumIf(u.requests, verb = 'create')) AS creates,
    round(sumIf(u.requests, verb IN ('update', 'patch'))) AS updates,
    round(sumIf(u.requests, verb IN ('delete', 'deletecollection'))) AS deletes,
    round(sum(u.requests)) AS requests,
    sum(u.response_bytes) AS response_bytes
FROM usage_hourly AS u
WHERE u.requests > 0 OR u.response_bytes > 0
GROUP BY month, cluster, resource
ORDER BY month DESC, cluster, response_bytes DESC, resource;
