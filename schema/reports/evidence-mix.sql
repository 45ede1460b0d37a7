-- How response bytes are known in each cluster and UTC month.
-- Measured bytes come from traces and calibrated ones from metrics. Modelled ones are rough.
SELECT
    formatDateTime(hour, '%Y-%m') AS month,
    cluster,
    sum(u.response_bytes) AS response_bytes,
    round(100 * sumIf(u.response_bytes, evidence = 'measured') / response_bytes, 1) AS measured_percent,
    round(100 * sumIf(u.response_bytes, evidence = 'calibrated') / response_bytes, 1) AS calibrated_percent,
    round(100 * sumIf(u.response_bytes, evidence = 'modelled') / response_bytes, 1) AS modelled_percent
FROM usage_hourly AS u
GROUP BY month, cluster
HAVING response_bytes > 0
ORDER BY month DESC, cluster;
