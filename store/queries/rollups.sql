{{define "rollup_rows" -}}
SELECT toLowCardinality({{text .RolledCluster}}) AS cluster, day_from AS second{{range .Columns}}, {{.}}{{end}} FROM usage_rollups WHERE kept = {{text .Kept}} AND batch IN {{numbers .Batches}}
{{- end}}

{{/* Sums a day by every column once, and then each form from that. A form leaves empty the columns that it does not keep. */}}
{{define "roll_up"}}
INSERT INTO usage_rollups (day_from, batch, kept{{range .Columns}}, {{.Name}}{{end}}, {{template "quantities"}})
SELECT toUInt32({{seconds .Day}}), toUInt64({{.Batch}}), form,
    {{- range .Columns}}
    if(form IN {{texts .KeptBy}}, {{.Name}}, ''),
    {{- end}}
    {{range $i, $_ := drivers}}{{if $i}}, {{end}}sum(day_{{.Column}}){{end}}
FROM (
    SELECT {{range .Columns}}{{.Name}}, {{end}}{{range $i, $_ := drivers}}{{if $i}}, {{end}}sum({{.Column}}) AS day_{{.Column}}{{end}}
    FROM {{template "published_rows" .Rows}}
    GROUP BY ALL
)
ARRAY JOIN {{texts .Forms}} AS form
GROUP BY ALL
{{end}}
