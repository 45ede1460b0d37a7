{{define "summed_days" -}}
PREWHERE {of_cluster} AND kept = {{text .Kept}} AND day_from BETWEEN {{seconds .Period.From}} AND {{seconds .Period.To}}
    WHERE bitShiftLeft(toUInt64(day_from), 32) + day_to IN {{numbers .DayKeys}}
{{- end}}

{{define "day_sum_rows" -}}
SELECT cluster, s.quarter AS second{{range .Columns}}, s.{{.}} AS {{.}}{{end}} FROM day_totals FINAL ARRAY JOIN totals AS s
    {{template "summed_days" .}}
{{- end}}

{{/*
Sums each day twice. By payer, all of its usage lies at its start. By quarter-hour, no namespace is kept but the unlogged.
The join from the list of days gives one without usage its row too.
*/}}
{{define "sum_days"}}
INSERT INTO day_totals (cluster, kept, day_from, day_to, version, digest, `totals.quarter`{{range .Columns}}, `totals.{{.}}`{{end}})
{{- range $i, $kept := .Forms}}
{{if $i}}UNION ALL {{end -}}
SELECT cluster, {{text $kept}}, day_from, day_to, toUnixTimestamp64Micro(now64(6)), digest,
    totals.second{{range $.Columns}}, totals.{{.}}{{end}}
FROM (
    SELECT cluster, day_from, day_to, digest FROM system.one
    ARRAY JOIN {{texts $.Clusters}} AS cluster, {{numbers $.Froms}} AS day_from, {{numbers $.Tos}} AS day_to, {{numbers $.Digests}} AS digest
) AS days
LEFT JOIN (
    SELECT cluster, day_from, groupArray(summed.second) AS second{{range $.Columns}}, groupArray(summed.{{.}}) AS {{.}}{{end}}
    FROM (
        SELECT toString(u.cluster) AS cluster, roundDown(toUInt32(quarter), {{numbers $.Starts}}) AS day_from,
            {{- if eq $kept "payer"}}
            day_from AS second, u.namespace AS namespace, u.subject AS subject, u.groups AS groups,
            {{- else}}
            toUInt32(quarter) AS second, if(u.namespace = {{text $.Unlogged}}, u.namespace, '') AS namespace, '' AS subject, '' AS groups,
            {{- end}}
            {{range $.Sums}}sum(u.{{.}}) AS {{.}}, {{end}}max(u.has_reads) AS has_reads
        FROM (SELECT * FROM {{template "published_rows" $.Rows}}) AS u
        GROUP BY cluster, day_from, second, namespace, subject, groups
    ) AS summed
    GROUP BY cluster, day_from
) AS totals USING (cluster, day_from)
{{- end}}
{{end}}
