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

{{define "activity"}}
SELECT cluster, second, toBool(max(request_millionths) > 0), sumIf(request_millionths, namespace != @unlogged), max(has_reads),
    sum(measured_bytes) AS measured, sum(calibrated_bytes) AS calibrated, sum(bytes) - measured - calibrated,
    sum(calibrated_cpu_micros) AS calibrated_cpu, sum(cpu_micros) - calibrated_cpu
FROM {{template "rows" .}}
GROUP BY cluster, second ORDER BY cluster, second
{{end}}

{{define "held_by_hour"}}
SELECT cluster, toStartOfHour(toDateTime(second, 'UTC')) AS hour, sum(request_millionths) AS millionths
FROM {{template "rows" .}}
WHERE namespace != @unlogged GROUP BY cluster, hour HAVING millionths > 0
{{end}}
