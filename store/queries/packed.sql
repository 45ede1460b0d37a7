{{/*
Fields of the packed columns, which packing.go writes. Each expression names its column once, so that ClickHouse works
on the column's dictionary. None counts in braces, which the driver would take for a query parameter.
*/}}

{{define "impersonated"}}splitByChar('\0', caller)[4]{{end}}

{{/* The caller with an empty user agent and node. */}}
{{define "identity"}}replaceRegexpOne(caller, '^[^\\x00]*(\\x00[^\\x00]*\\x00)[^\\x00]*', '\\1'){{end}}

{{/* The user agent and the node. */}}
{{define "replica"}}replaceRegexpOne(caller, '(?s)^([^\\x00]*)\\x00[^\\x00]*(\\x00[^\\x00]*).*$', '\\1\\2'){{end}}

{{/* The user agent up to its first slash or space. */}}
{{define "client"}}extract(caller, '^[^/ \\x00]*'){{end}}

{{/* The group, version and resource, still packed. */}}
{{define "collection"}}extract(call, '^[^\\x00]*\\x00([^\\x00]*\\x00[^\\x00]*\\x00[^\\x00]*\\x00)'){{end}}

{{define "limit"}}toUInt32OrZero(extract(call, '(\\d+)\\x00\\d+$')){{end}}

{{define "traits"}}toUInt16OrZero(extract(call, '(\\d+)$')){{end}}
