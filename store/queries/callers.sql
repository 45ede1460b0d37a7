{{/*
Usage knows CPU by the quarter-hour, and facts know the moment. So a user's kind of call takes the part of its
quarter-hours' CPU that its requests in the interval make up. A watch works all along, and takes the part of the time.
*/}}
{{define "heaviest_callers"}}
SELECT user, sum(answered) AS all_answered, sum(written), sum(busy) / 1e6 AS seconds,
    100 * seconds / greatest(sum(seconds) OVER (), 1e-6),
    sum(cpu) / 1e6 AS cpu_seconds, 100 * cpu_seconds / greatest(sum(cpu_seconds) OVER (), 1e-6),
    argMax(what, (cpu, busy, answered, what))
FROM (
    SELECT user, sum(in_interval) AS answered, sum(changed) AS written, sum(took) AS busy,
        concat(verb, ' ', if(answered > 0, argMax(short_name, in_interval), target)) AS what,
        round(sum(micros) * if(verb = 'watch', {{printf "%.6f" .PartOfTime}}, least(1, 1e6 * answered / greatest(sum(millionths), 1)))) AS cpu
    FROM (
        SELECT user, verb,
            concat(resource, if(api_group = '' OR resource = '', '', concat('.', api_group)), if(subresource = '', '', '/'), subresource) AS target,
            concat(resource, if(subresource = '', '', '/'), subresource, path) AS short_name,
            count() AS in_interval, countIf(is_write) AS changed, toInt64(sum(duration)) AS took, toInt64(0) AS micros, toInt64(0) AS millionths
        FROM ({{.AnsweredCalls}})
        GROUP BY user, verb, target, short_name
        UNION ALL
        SELECT user, verb, resource, '', toUInt64(0), toUInt64(0), toInt64(0), toInt64(sum(cpu_micros)), toInt64(sum(request_millionths))
        FROM current_usage
        WHERE cluster = {{text .Cluster}} AND user != {{text .Unlogged}}
            AND quarter >= toDateTime({{seconds .Quarters.From}}, 'UTC') AND quarter < toDateTime({{seconds .Quarters.To}}, 'UTC')
        GROUP BY user, verb, resource)
    GROUP BY user, verb, target
    HAVING answered > 0 OR cpu > 0)
GROUP BY user
ORDER BY cpu_seconds DESC, seconds DESC, all_answered DESC, user
LIMIT {{.Limit}}
{{end}}
