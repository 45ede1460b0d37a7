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
Each row is about a day. Its two numbers have a bit for each quarter-hour from its start that has requests. Rows that are not yet
summed are first put in the form of those that are, so that the answer is the same for both.
*/}}
{{define "activity"}}
WITH arrayMap((quarter, millionths) -> toUInt8(if(millionths > 0, intDiv(quarter - first, 900), 255)), quarters, requests) AS places,
    arrayMap((millionths, namespace) -> millionths * (namespace != @unlogged), requests, namespaces) AS logged
SELECT cluster, first,
    arrayReduce('groupBitOr', arrayMap(place -> bitShiftLeft(toUInt64(place < 64), place % 64), places)),
    arrayReduce('groupBitOr', arrayMap(place -> bitShiftLeft(toUInt64(intDiv(place, 64) = 1), place % 64), places)),
    arraySum(logged), arraySum((millionths, micros) -> millionths * (micros = 0), logged, cpu), reads,
    measured, calibrated, all_bytes - measured - calibrated, calibrated_cpu, arraySum(cpu) - calibrated_cpu
FROM (
{{- if .Rest.Periods}}
    SELECT cluster, toUInt32(intDiv(second, 86400) * 86400) AS first, groupArray(second) AS quarters, groupArray(bucket) AS namespaces,
        groupArray(request_millionths) AS requests, groupArray(cpu_micros) AS cpu, max(has_reads) AS reads, sum(bytes) AS all_bytes,
        sum(measured_bytes) AS measured, sum(calibrated_bytes) AS calibrated, sum(calibrated_cpu_micros) AS calibrated_cpu
    FROM (
        SELECT cluster, toUInt32(quarter) AS second, if(namespace = @unlogged, @unlogged, '') AS bucket, max(has_reads) AS has_reads,
            sum(request_millionths) AS request_millionths, sum(bytes) AS bytes, sum(measured_bytes) AS measured_bytes,
            sum(calibrated_bytes) AS calibrated_bytes, sum(cpu_micros) AS cpu_micros, sum(calibrated_cpu_micros) AS calibrated_cpu_micros
        FROM {{template "published_rows" .Rest}} GROUP BY cluster, second, bucket
    ) GROUP BY cluster, first
    {{- if .Whole.Periods}} UNION ALL{{end}}
{{- end}}
{{- if .Whole.Periods}}
    SELECT cluster, day_from AS first, totals.quarter AS quarters, totals.namespace AS namespaces,
        totals.request_millionths AS requests, totals.cpu_micros AS cpu, has(totals.has_reads, true) AS reads, arraySum(totals.bytes) AS all_bytes,
        arraySum(totals.measured_bytes) AS measured, arraySum(totals.calibrated_bytes) AS calibrated, arraySum(totals.calibrated_cpu_micros) AS calibrated_cpu
    FROM day_totals FINAL {{template "summed_days" .}}
{{- end}}
)
{{end}}

{{define "held_by_hour"}}
SELECT cluster, toUInt32(intDiv(second, 3600)) AS hour, sum(request_millionths) AS millionths
FROM {{template "rows" .}}
WHERE namespace != @unlogged GROUP BY cluster, hour HAVING millionths > 0 ORDER BY cluster
{{end}}
