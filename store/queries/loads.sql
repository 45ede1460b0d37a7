{{/* Like requests of each caller, by step. The caller's user agent and node are blanked, since they move no payer. */}}
{{define "logged_loads"}}
SELECT cluster, user, replaceRegexpOne(caller, '^[^\\x00]*\\x00([^\\x00]*)\\x00[^\\x00]*', '\0\\1\0') AS who, call, namespace, code,
    toInt64(sum(duration)), (sumMap([intDiv(received - {{.Period.From}}, {{.Step}})], [toInt64(1)]) AS steps).1, steps.2
FROM {{.Requests}}
WHERE {{.Clusters}} AND received >= {{.Period.From}} AND received < {{.Period.To}}
GROUP BY cluster, user, who, call, namespace, code
{{end}}

{{define "logged_spans"}}
SELECT cluster, min(received), max(received) + 1 FROM request_facts
WHERE {{.Clusters}} AND received >= {{.Quarters.From}} AND received < {{.Quarters.To}}
GROUP BY cluster
{{end}}

{{/* What each user's kinds of call used in the quarter-hours, and who paid if only one did. */}}
{{define "used_by_call"}}
SELECT cluster, user, caller, verb, resource, toBool(min(namespace) = max(namespace) AND min(subject) = max(subject)),
    min(namespace), min(subject), min(groups), sum(request_millionths), sum(bytes), sum(cpu_micros)
FROM {{template "published_rows" .Usage}} AND verb != '' AND user != {{text .Unlogged}}
GROUP BY cluster, user, caller, verb, resource
{{end}}

{{define "payer_loads"}}
SELECT cluster, namespace, subject, groups, {{if .ByCaller}}if(caller = '', user, caller), concat(verb, ' ', resource){{else}}'', ''{{end}},
    roundDown(toUInt64(quarter), {{numbers .Starts}}), intDiv(sum(request_millionths), 1000000), sum(cpu_micros)
FROM {{template "published_rows" .Usage}}
GROUP BY ALL
{{end}}
