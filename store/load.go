package store

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

// answeredCalls selects a cluster's requests in an interval, apart from watches and connections, whose
// duration is the client's choice.
const answeredCalls = `SELECT user, received, duration, code, namespace, name, splitByChar('\0', call)[2] AS api_group,
		splitByChar('\0', call)[1] AS verb, splitByChar('\0', call)[4] AS resource,
		splitByChar('\0', call)[5] AS subresource, splitByChar('\0', call)[6] AS path,
		verb IN ('create', 'update', 'patch', 'delete', 'deletecollection') AND code BETWEEN 200 AND 299
			AND NOT endsWith(resource, 'reviews') AND subresource != 'token' AS is_write
	FROM request_rows
	WHERE cluster = ? AND lane != 1 AND received >= ? AND received < ?
		AND verb != 'watch' AND subresource NOT IN ('exec', 'attach', 'log', 'portforward', 'proxy')`

// HeaviestCallers returns the users whose requests in the interval used most CPU, heaviest first.
func (s *Store) HeaviestCallers(ctx context.Context, cluster string, interval model.Interval, limit int) ([]model.CallerLoad, error) {
	loads, err := s.Fleet().CallLoads(ctx, []string{cluster}, interval, max(interval.To-interval.From, 1))
	callers := model.CallerLoads(loads, func(load *model.CallLoad) string { return load.Sample.Caller.User })
	return callers[:min(len(callers), limit)], err
}

// HeldByHour counts the requests that a cluster's usage accounts for, in each UTC hour that has any.
func (s *Store) HeldByHour(ctx context.Context, cluster string) (map[model.Micros]int64, error) {
	usage, err := s.ReadUsage(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return periodReader{usage}.HeldByHour(ctx, cluster, model.Interval{From: model.EarliestTime, To: model.LatestTime})
}

func (r periodReader) HeldByHour(ctx context.Context, cluster string, period model.Interval) (map[model.Micros]int64, error) {
	var (
		hour       uint32
		millionths int64
		held       = map[model.Micros]int64{}
	)
	// Sums by quarter-hour serve for a part of their day too, and cost far less than its usage.
	read := period
	for _, day := range r.summed[cluster] {
		if day.From < period.To && period.From < day.To {
			read = model.Interval{From: min(read.From, day.From), To: max(read.To, day.To)}
		}
	}
	err := r.store.eachClusterTemplateRow(r.sharing.within(ctx), cluster, []any{new(string), &hour, &millionths}, func() error {
		if start := model.Micros(hour) * model.Hour; period.Contains(start) {
			held[start] = (millionths + model.OneRequest/2) / model.OneRequest
		}
		return nil
	}, "held_by_hour", r.payerRows(cluster, read, byQuarter, nil, nil), clickhouse.Named("unlogged", model.Unlogged))
	if err != nil {
		return nil, fmt.Errorf("count the requests held: %w", err)
	}
	return held, nil
}

// notAhead leaves out the events beyond model.ClockSlack that an earlier release stored, so that they set no default period.
const notAhead = "start < now() + INTERVAL 1 DAY"

func (f fleet) RequestHours(ctx context.Context, cluster string) (hours model.Interval, err error) {
	err = f.store.eachClusterRow(ctx, cluster, []any{new(string), (*int64)(&hours.From), (*int64)(&hours.To)}, func() error { return nil },
		"SELECT cluster, toInt64(min(start)) * 1000000, toInt64(max(start) + 3600) * 1000000 FROM changes WHERE "+ofCluster+
			" AND grain = 'hour' AND bitAnd(kinds, ?) != 0 AND "+notAhead+" GROUP BY cluster", uint64(model.RequestFacts))
	if err != nil {
		return hours, fmt.Errorf("find the first and last hours with requests: %w", err)
	}
	return hours, nil
}

func (f fleet) Silences(ctx context.Context, period model.Interval) (map[string]bool, error) {
	var (
		cluster    string
		hours      model.Interval
		inside     uint64
		silent     = map[string]bool{}
		wholeHours = model.Interval{From: period.From.Floor(model.Hour), To: (period.To + model.Hour - 1).Floor(model.Hour)}
	)
	err := f.store.eachRow(ctx, []any{&cluster, (*int64)(&hours.From), (*int64)(&hours.To), &inside}, func() error {
		silent[cluster] = model.Micros(inside)*model.Hour < min(hours.To, wholeHours.To)-max(hours.From, wholeHours.From)
		return nil
	}, "SELECT cluster, toInt64(min(start)) * 1000000, toInt64(max(start) + 3600) * 1000000, uniqExactIf(start, "+startsIn(wholeHours)+") FROM changes "+
		"WHERE grain = 'hour' AND bitAnd(kinds, ?) != 0 GROUP BY cluster", uint64(model.RequestFacts))
	if err != nil {
		return nil, fmt.Errorf("look for hours without requests: %w", err)
	}
	return silent, nil
}

func (f fleet) HoursWithRequests(ctx context.Context, cluster string) (hours []model.Micros, err error) {
	var hour model.Micros
	err = f.store.eachRow(ctx, []any{(*int64)(&hour)}, func() error { hours = append(hours, hour); return nil },
		"SELECT toInt64(start) * 1000000 FROM changes WHERE (? = '' OR cluster = ?) AND grain = 'hour' AND bitAnd(kinds, ?) != 0 AND "+notAhead+" GROUP BY start ORDER BY start",
		cluster, cluster, uint64(model.RequestFacts))
	if err != nil {
		return nil, fmt.Errorf("list the hours with requests: %w", err)
	}
	return hours, nil
}

// LoggedSpan returns the time from a cluster's first request to just after its last, given the hours that hold them.
func (s *Store) LoggedSpan(ctx context.Context, cluster string, firstHour, lastHour model.Micros) (model.Interval, error) {
	var first, last int64
	err := s.eachClusterRow(ctx, cluster, []any{new(string), &first, &last}, func() error { return nil },
		`SELECT cluster, minIf(received, received < ?), max(received) FROM request_facts
		WHERE `+ofCluster+` AND (received >= ? AND received < ? OR received >= ? AND received < ?) GROUP BY cluster`,
		int64(firstHour+model.Hour), int64(firstHour), int64(firstHour+model.Hour), int64(lastHour), int64(lastHour+model.Hour))
	if err != nil {
		return model.Interval{}, fmt.Errorf("find the first and last requests: %w", err)
	}
	// A sealed month has usage but no requests.
	return model.Interval{From: max(firstHour, model.Micros(first)), To: max(lastHour, model.Micros(last)) + 1}, nil
}

// AuditCounters returns the audit counters of each apiserver process in each hour, by process and time.
// A process is known by its start, since scrapes that came by different routes may name it differently.
func (s *Store) AuditCounters(ctx context.Context, cluster string, interval model.Interval) ([]model.AuditCounters, error) {
	var (
		next        model.AuditCounters
		first, last []float64
		counters    []model.AuditCounters
	)
	into := []any{new(string), (*int64)(&next.ProcessStart), (*int64)(&next.First.At), (*int64)(&next.Last.At), &first, &last}
	err := s.eachClusterRow(ctx, cluster, into, func() error {
		next.First.Events, next.First.Requests, next.First.Errors = first[0], first[1], first[2]
		next.Last.Events, next.Last.Requests, next.Last.Errors = last[0], last[1], last[2]
		counters = append(counters, next)
		return nil
	}, `WITH arrayMap(wanted -> arraySum((value, signal) -> if(signal = wanted, value, 0), readings, signals), [?, ?, ?]) AS counts
		SELECT cluster, process_start, min(at) AS first, max(at), argMin(counts, at), argMax(counts, at) FROM scrapes
		PREWHERE `+ofCluster+` AND component = 'apiserver' AND at >= ? AND at < ? AND (cluster, at) IN (
			SELECT cluster, arrayJoin([min(at), max(at)]) FROM scrapes WHERE `+ofCluster+` AND component = 'apiserver' AND at >= ? AND at < ?
			GROUP BY cluster, process_start, intDiv(at, 3600000000))
		WHERE has(signals, ?)
		GROUP BY cluster, process_start, intDiv(at, 3600000000) ORDER BY cluster, process_start, first`,
		string(model.AuditEvents), string(model.AuditedRequests), string(model.AuditErrors),
		int64(interval.From), int64(interval.To), int64(interval.From), int64(interval.To), string(model.AuditEvents))
	if err != nil {
		return nil, fmt.Errorf("read the audit counters: %w", err)
	}
	return counters, nil
}
