{{/*
The last cut at or before a row's quarter-hour. A namespace with cuts of its own has its number in the high bits, so
that one binary search serves them all.
*/}}
{{define "segment" -}}
{{if .Namespaces -}}
greatest(roundDown(toUInt64(second), {{numbers .Cuts}}), toUInt64(toUInt32(roundDown(
    transform(namespace, {{texts .Namespaces}}, {{numbers .Numbers}}, toUInt64(0)) + toUInt64(second), {{numbers .OwnCuts}}))))
{{- else if gt (len .Cuts) 1 -}}
roundDown(toUInt64(second), {{numbers .Cuts}})
{{- else -}}
toUInt64({{index .Cuts 0}})
{{- end}}
{{- end}}

{{define "sum_usage"}}
SELECT cluster, {{template "segment" .Segments}}{{range .Keys}}, {{name .}}{{end}}, {{template "quantity_sums"}}
FROM {{template "rows" .Rows}}
WHERE true{{range $column, $values := .Filter}} AND {{name (print $column)}} IN {{texts $values}}{{end}}
GROUP BY ALL
{{end}}

{{/*
Each row is about 64 quarter-hours, with a bit for each that has requests. Rows that are not yet summed are first put in
the form of those that are, so that the answer is the same for both.
*/}}
{{define "activity"}}
SELECT cluster, toUInt32(intDiv(second, 900 * 64) * 900 * 64) AS first,
    groupBitOr(bitShiftLeft(toUInt64(request_millionths > 0), intDiv(second, 900) % 64)),
    sumIf(request_millionths, logged), sumIf(request_millionths, logged AND cpu_micros = 0), max(has_reads),
    sum(measured_bytes) AS measured, sum(calibrated_bytes) AS calibrated, sum(bytes) - measured - calibrated,
    sum(calibrated_cpu_micros) AS calibrated_cpu, sum(cpu_micros) - calibrated_cpu
FROM (
{{- if .Rest.Periods}}
    SELECT cluster, toUInt32(quarter) AS second, namespace != @unlogged AS logged, max(has_reads) AS has_reads,
        sum(request_millionths) AS request_millionths, sum(bytes) AS bytes, sum(measured_bytes) AS measured_bytes,
        sum(calibrated_bytes) AS calibrated_bytes, sum(cpu_micros) AS cpu_micros, sum(calibrated_cpu_micros) AS calibrated_cpu_micros
    FROM {{template "published_rows" .Rest}} GROUP BY cluster, second, logged
    {{- if .Whole.Periods}} UNION ALL{{end}}
{{- end}}
{{- if .Whole.Periods}}
    SELECT cluster, second, namespace != @unlogged AS logged, has_reads,
        request_millionths, bytes, measured_bytes, calibrated_bytes, cpu_micros, calibrated_cpu_micros
    FROM ({{template "day_sum_rows" .}})
{{- end}}
)
GROUP BY cluster, first ORDER BY cluster, first
{{end}}

{{define "held_by_hour"}}
SELECT cluster, toUInt32(intDiv(second, 3600)) AS hour, sum(request_millionths) AS millionths
FROM {{template "rows" .}}
WHERE namespace != @unlogged GROUP BY cluster, hour HAVING millionths > 0 ORDER BY cluster
{{end}}
