{{/* Where usage is read from. Each subquery takes a rowSource, and gives a row's time as `second`. */}}

{{define "quantities"}}{{range $i, $_ := drivers}}{{if $i}}, {{end}}{{.Column}}{{end}}{{end}}

{{define "quantity_sums"}}{{range $i, $_ := drivers}}{{if $i}}, {{end}}sum({{.Column}}){{end}}{{end}}

{{/*
A usage table with its WHERE clause, from a publishedRows. It asks only for the runs of its clusters and time, where the
table's view would collect all. The store puts the condition on the cluster in place of {of_cluster}.
*/}}
{{define "published_rows" -}}
{{.Table}} WHERE {of_cluster}
    AND ({{range $i, $_ := .Periods}}{{if $i}} OR {{end -}}
        quarter >= toDateTime({{seconds .From}}, 'UTC') AND quarter < toDateTime({{seconds .To}}, 'UTC'){{end}})
    AND run IN (SELECT run FROM current_runs WHERE {of_cluster}
        AND start >= toDateTime({{seconds .Span.From}}, 'UTC') AND start < toDateTime({{seconds .Span.To}}, 'UTC'))
{{- end}}

{{/* Whole days come from their sums. The rest, and the namespaces that are cut within a day, come from the table. */}}
{{define "rows" -}}
(
{{- if .Rest.Periods}}
    SELECT cluster, toUInt32(quarter) AS second{{range .Columns}}, {{.}}{{end}} FROM {{template "published_rows" .Rest}}
    {{- if .Whole.Periods}} UNION ALL{{end}}
{{- end}}
{{- if .Whole.Periods}}
    {{- if .Unsummed}}
    SELECT cluster, toUInt32(quarter) AS second{{range .Columns}}, {{.}}{{end}} FROM {{template "published_rows" .Whole}}
        AND namespace IN {{texts .Unsummed}}
    UNION ALL
    {{- end}}
    {{if .Batches}}{{template "rollup_rows" .}}{{else}}{{template "day_sum_rows" .}}{{end}}
    {{- if .Unsummed}} AND namespace NOT IN {{texts .Unsummed}}{{end}}
{{- end}}
)
{{- end}}
