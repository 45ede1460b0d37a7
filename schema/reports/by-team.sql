-- Each team's cost in each month, over all clusters.
-- The same as `kubetoll report --by month,team,cost_center`.
SELECT
    month,
    team,
    cost_center,
    sum(c.cost) AS cost,
    currency,
    round(100 * toFloat64(cost) / nullIf(toFloat64(sum(cost) OVER (PARTITION BY month, currency)), 0), 1) AS percent
FROM charges AS c
GROUP BY month, team, cost_center, currency
ORDER BY month DESC, cost DESC, team;
