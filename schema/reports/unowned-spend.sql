-- Cost that no team carries, and what would give it an owner.
SELECT
    month,
    cluster,
    namespace,
    sum(c.cost) AS cost,
    currency,
    multiIf(
        namespace = '(platform)', 'set platform to spread or even, or name it in a rule',
        namespace = '(unassigned)', 'add user or group rules',
        namespace = '(unlogged)', 'widen the audit policy',
        namespace = '(unmetered)', 'import the missing hours',
        namespace = '(idle)', 'raise max_unit_price, or name it in a rule',
        'add an owner rule or label') AS remedy
FROM charges AS c
WHERE team IN ('(platform)', '(unassigned)', '(unlogged)', '(unmetered)', '(idle)')
GROUP BY month, cluster, namespace, currency
ORDER BY month DESC, cost DESC, cluster, namespace;
