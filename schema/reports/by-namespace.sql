-- Each namespace's cost in each month, with a column for each driver.
-- The (unmetered) row has a cost but no driver.
SELECT
    month,
    cluster,
    namespace,
    sum(c.cost) AS cost,
    currency,
    sumIf(c.cost, driver = 'api_requests') AS api_requests,
    sumIf(c.cost, driver = 'api_bytes') AS api_bytes,
    sumIf(c.cost, driver = 'etcd_writes') AS etcd_writes,
    sumIf(c.cost, driver = 'etcd_storage') AS etcd_storage,
    sumIf(c.cost, driver = 'schedulings') AS schedulings,
    sumIf(c.cost, driver = 'reconciles') AS reconciles,
    sumIf(c.cost, driver = 'api_cpu') AS api_cpu,
    sumIf(c.cost, driver = 'audit_bytes') AS audit_bytes
FROM charges AS c
GROUP BY month, cluster, namespace, currency
ORDER BY month DESC, cost DESC, cluster, namespace;
