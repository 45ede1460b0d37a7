-- The 20 callers that drew the most response bytes in each cluster and UTC month.
-- `kubetoll report --by user` gives their cost.
SELECT
    formatDateTime(hour, '%Y-%m') AS month,
    cluster,
    user,
    component,
    round(sum(u.requests)) AS requests,
    sum(u.response_bytes) AS response_bytes,
    sum(u.etcd_writes) AS etcd_writes
FROM usage_hourly AS u
WHERE u.requests > 0 OR u.response_bytes > 0
GROUP BY month, cluster, user, component
ORDER BY month DESC, cluster, response_bytes DESC, user, component
LIMIT 20 BY month, cluster;
