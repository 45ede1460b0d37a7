-- Each team's cost beside that of the month before.
-- A running month is not complete: `kubetoll report --month` compares its forecast instead.
SELECT
    month,
    team,
    sum(this_month) AS cost,
    sum(last_month) AS previous,
    cost - previous AS change,
    currency,
    round(100 * toFloat64(change) / nullIf(toFloat64(previous), 0), 1) AS change_percent
FROM (
    SELECT month, team, currency, cost AS this_month, cost * 0 AS last_month FROM charges
    UNION ALL
    -- Each line counts again a month later, so a team that has left shows its drop.
    SELECT formatDateTime(addMonths(toDate(concat(c.month, '-01')), 1), '%Y-%m'), team, currency, cost * 0, cost FROM charges AS c
)
WHERE month IN (SELECT month FROM charges)
GROUP BY month, team, currency
ORDER BY month DESC, abs(change) DESC, team;
