{{/* The groups of requests that findings judge. The argument's Rows is request_rows, or what stands in for it,
and its Users, if it has any, are the only ones that "habit_scope" lets through. Its Aliases, if it has any, count as its Originals. */}}

{{/* The control plane sends most of a large cluster's requests, and is never judged. */}}
{{define "judged_user"}}NOT (startsWith(user, 'system:node:') OR startsWith(user, 'system:kube-') OR user = 'system:apiserver'){{end}}

{{define "habit_window"}}cluster = @cluster AND received >= @from AND received < @to{{end}}

{{define "habit_scope" -}}
{{template "habit_window"}} AND {{if .Users}}user IN {{texts .Users}}{{else}}{{template "judged_user"}}{{end}}
{{- end}}

{{define "callers"}}
SELECT user, {{template "identity"}} AS identity, cityHash64(user, identity), toInt64(count())
FROM request_facts WHERE {{template "habit_scope" .}} GROUP BY user, identity
{{end}}

{{define "original"}}transform({{template "session"}}, {{numbers .Aliases}}::Array(UInt64), {{numbers .Originals}}::Array(UInt64)){{end}}

{{define "per_caller"}}{{if .Aliases}}{{template "original" .}}{{else}}user, {{template "impersonated"}}{{end}}{{end}}

{{/* The users of the groups that a subquery keeps, and what it groups by. */}}
{{define "grouped_users"}}{{if .Aliases}}arrayJoin(groupUniqArray(user)){{else}}user{{end}}{{end}}
{{define "per_user"}}{{if .Aliases}}{{template "original" .}}{{else}}user{{end}}{{end}}

{{/*
Every habit starts with these, then the namespace, name, details, code and count. Sessions count as replicas as far as they
overlap: that is the sum of their lifetimes over the habit's.
*/}}
{{define "habit_columns" -}}
{{if .Aliases}}max((received, toString(user), toString(caller))).2, max((received, toString(user), toString(caller))).3{{else}}user, min(caller){{end}},
    min(call), min(received), max(received), toInt64(uniq(intDiv(received, 60000000))),
    {{- if .Aliases}} greatest(toInt64(uniq({{template "replica"}})), toInt64(round(
        (arraySum(maxMap([{{template "session"}}], [intDiv(received, 1000)]).2) - arraySum(minMap([{{template "session"}}], [intDiv(received, 1000)]).2))
        / greatest(1000, (max(received) - min(received)) / 1000))))
    {{- else}} toInt64(uniq({{template "replica"}})){{end}}
{{- end}}

{{define "session"}}cityHash64(user, {{template "identity"}}){{end}}

{{/* A service account pays wherever it calls, and anyone else pays where the call goes. */}}
{{define "paying_namespace"}}if(startsWith(user, 'system:serviceaccount:'), '', toString(namespace)){{end}}

{{/*
Denials and throttling are about the caller rather than the object, so they are grouped without its name.
Counting request_facts, duplicates and all, is far cheaper, and rules out all but a few callers.
*/}}
{{define "object_habits"}}
SELECT {{template "habit_columns" .}}, namespace,
    if(code IN (401, 403, 429), '', name) AS object, '', if(code < 400, toUInt16(0), code) AS failure, toInt64(count())
FROM {{.Rows}}
WHERE {{template "habit_scope" .}}
    {{- if not .Users}}
    AND user IN (SELECT {{template "grouped_users" .}} FROM request_facts WHERE {{template "habit_scope" .}} GROUP BY {{template "per_user" .}} HAVING count() >= @repeats)
    {{- end}}
    AND (code IN (401, 403, 404, 409, 429) OR code < 300 AND name != '' AND match(call, '^(get|update|patch)\\x00'))
GROUP BY {{template "per_caller" .}}, call, namespace, object, failure
HAVING count() >= @repeats
{{end}}

{{define "collection_habits"}}
WITH startsWith(call, 'watch') AS is_watch, {{template "traits"}} AS traits, NOT is_watch AND bitAnd(traits, @continued) = 0 AS is_list
SELECT {{template "habit_columns" .}}, namespace, name, details, toUInt16(0), toInt64(countIf(is_list)) AS lists,
    toInt64(countIf(NOT is_watch AND NOT is_list)),
    toInt64(countIf(is_list AND ({{template "limit"}} = 0 OR bitAnd(traits, @any_version) != 0))),
    toInt64(countIf(is_watch)) AS watches,
    toInt64(countIf(is_watch AND stage > 1 AND duration < @short_watch)) AS short_watches,
    arraySort(groupArrayIf(toUInt32(intDiv(received, 1000000)), is_list))
FROM {{.Rows}}
WHERE {{template "habit_scope" .}} AND code < 300 AND match(call, '^(list|watch)\\x00')
GROUP BY {{template "per_caller" .}}, {{template "collection"}}, namespace, name, details
HAVING lists >= @lists AND lists > 2 * watches OR short_watches >= @restarts
{{end}}

{{/* Under FINAL only a condition on the user spares the reading of other columns. */}}
{{define "deprecated_habits"}}
SELECT {{template "habit_columns" .}}, {{template "paying_namespace"}} AS paying, '', '', toUInt16(0), toInt64(count())
FROM {{.Rows}}
WHERE {{template "habit_window"}} AND bitAnd({{template "traits"}}, @deprecated) != 0 AND user IN (
    SELECT user FROM request_facts WHERE {{template "habit_window"}} AND bitAnd({{template "traits"}}, @deprecated) != 0
    GROUP BY user HAVING {{template "judged_user"}})
GROUP BY {{template "per_caller" .}}, {{template "collection"}}, paying
{{end}}

{{define "claim_habits"}}
SELECT {{template "habit_columns" .}}, {{template "paying_namespace"}} AS paying, '', '', toUInt16(0), toInt64(count())
FROM {{.Rows}}
WHERE {{template "habit_scope" .}} AND {{template "client"}} IN @clients
GROUP BY {{template "per_caller" .}}, paying
{{end}}

{{define "load_habits"}}
SELECT {{template "habit_columns" .}}, '', '', '', toUInt16(0), toInt64(count()),
    arrayMap(n -> toInt64(n), countResample(0, @steps, 1)(intDiv(received - @from, @step))) AS steps
FROM {{.Rows}}
WHERE {{template "habit_scope" .}}
    {{- if not .Users}} AND user IN (
    SELECT {{template "grouped_users" .}} FROM request_facts WHERE {{template "habit_scope" .}} AND received >= @from + @history * @step
    GROUP BY {{template "per_user" .}}, intDiv(received - @from, @step) HAVING count() >= @surge)
    {{- end}}
GROUP BY {{template "per_caller" .}}
HAVING arrayMax(arraySlice(steps, @history + 1)) >= greatest(@surge, 2 * arrayMax(arraySlice(steps, 1, @history)))
    AND arrayMax(arraySlice(steps, 1, @history)) > 0
{{end}}

{{/*
The callers with a kind of call that the time since @newest tells too little of: it came at under half of its usual rate, or
is a list that comes seldom. They are ranked by its CPU in a quarter-hour that has any, which puts a job before a caller
whose few requests are strewn over the day. The argument is a publishedRows.
*/}}
{{define "earlier_users"}}
SELECT cluster, caller, groupUniqArrayArray(@most_users)(users), toBool(maxIf(millionths, verb != 'list') >= @busy_millionths OR max(millionths / active) >= @busy_millionths) FROM (
    SELECT cluster, caller, groupUniqArray(@most_users)(toString(user)) AS users, verb, sum(cpu_micros) AS cpu, sum(request_millionths) AS millionths, uniq(quarter) AS active,
        sumIf(request_millionths, quarter >= toDateTime(@newest, 'UTC')) AS newest
    FROM {{template "published_rows" .}} AND request_millionths > 0 AND {{template "judged_user"}}
    GROUP BY cluster, caller, verb, resource
    HAVING millionths >= @least_millionths AND (newest < millionths * @newest_part / 2
        OR verb = 'list' AND (newest < 10 * @least_millionths OR active < @quarters * 3 / 4))
)
GROUP BY cluster, caller ORDER BY max(cpu / active) DESC, max(millionths / active) DESC, caller LIMIT @limit BY cluster
{{end}}
