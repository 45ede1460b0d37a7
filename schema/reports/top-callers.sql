-- The 20 callers that drew the most response bytes in each cluster and UTC month.
-- `kubetoll report --by caller` gives their cost. `user` is the logged name if there is just one.
SELECT
    formatDateTime(hour, '%Y-%m') AS month,
    cluster,
    if(min(u.user) = max(u.user), min(u.user), caller) AS user,
    component,
    round(sum(u.requests)) AS requests,
    sum(u.response_bytes) AS response_bytes,
    sum(u.etcd_writes) AS etcd_writes,
    caller
FROM usage_hourly AS u
WHERE u.requests > 0 OR u.response_bytes > 0
GROUP BY month, cluster, caller, component
ORDER BY month DESC, cluster, response_bytes DESC, caller, component
LIMIT 20 BY month, cluster;
