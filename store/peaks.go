package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// receivedInAny is the condition for requests in one of the intervals.
func receivedInAny(intervals []model.Interval) string {
	terms := []string{"false"}
	for _, interval := range intervals {
		terms = append(terms, fmt.Sprintf("received >= %d AND received < %d", interval.From, interval.To))
	}
	return "(" + strings.Join(terms[min(1, len(intervals)):], " OR ") + ")"
}

// answeredIn is answeredCalls for several intervals.
func answeredIn(cluster string, intervals []model.Interval) (query string, arguments []any) {
	return answeredCalls + " AND " + receivedInAny(intervals), []any{cluster, int64(0), int64(model.LatestTime)}
}

// LoggedPeaks returns what the audit log shows of a cluster's size: its kubelets, and its rates in the
// interval's busiest minutes. It is empty if that has no requests.
func (s *Store) LoggedPeaks(ctx context.Context, cluster string, interval model.Interval) (map[model.SizeInput]float64, error) {
	return s.Fleet().LoggedPeaks(ctx, cluster, []model.Interval{interval})
}

func (f fleet) LoggedPeaks(ctx context.Context, cluster string, intervals []model.Interval) (map[model.SizeInput]float64, error) {
	var requests, schedulings, writes float64
	var nodes uint64
	answered, arguments := answeredIn(cluster, intervals)
	err := f.store.conn.QueryRow(ctx, `SELECT max(requests) / 60, max(schedulings) / 60, max(writes) / 60, max(nodes) FROM (
			SELECT count() AS requests, countIf(is_write AND subresource = 'binding') AS schedulings, countIf(is_write) AS writes,
				uniqExactIf(user, startsWith(user, 'system:node:')) AS nodes
			FROM (`+answered+`) GROUP BY intDiv(received, 60000000))`, arguments...).Scan(&requests, &schedulings, &writes, &nodes)
	if err != nil {
		return nil, fmt.Errorf("find the peak rates: %w", err)
	}
	peaks := map[model.SizeInput]float64{}
	if requests > 0 {
		peaks[model.RequestRate], peaks[model.SchedulingRate], peaks[model.WriteRate] = requests, schedulings, writes
	}
	if nodes > 0 {
		peaks[model.Nodes] = float64(nodes)
	}
	return peaks, nil
}

// LoggedObjects counts, by resource, the objects that the interval's requests found and did not delete.
// Objects that nobody touched are missing from it.
func (s *Store) LoggedObjects(ctx context.Context, cluster string, interval model.Interval) (map[string]int64, error) {
	return s.Fleet().LoggedObjects(ctx, cluster, []model.Interval{interval})
}

func (f fleet) LoggedObjects(ctx context.Context, cluster string, intervals []model.Interval) (map[string]int64, error) {
	starts := []string{"0"}
	for _, interval := range intervals {
		starts = append(starts, fmt.Sprint(int64(interval.From)))
	}
	answered, arguments := answeredIn(cluster, intervals)
	objects, err := f.store.objectCounts(ctx, `SELECT api_group, resource, toInt64(max(objects)) FROM (
			SELECT api_group, resource, uniqExact(object) - uniqExactIf(object, verb = 'delete') AS objects
			FROM (SELECT *, cityHash64(namespace, name) AS object FROM (`+answered+`))
			WHERE name != '' AND code BETWEEN 200 AND 299 AND verb != 'list'
			GROUP BY api_group, resource, roundDown(received, CAST([`+strings.Join(starts, ", ")+`] AS Array(Int64))) HAVING objects > 0)
		GROUP BY api_group, resource`, arguments...)
	if err != nil {
		return nil, fmt.Errorf("count the objects in the log: %w", err)
	}
	return objects, nil
}

// PeakInventory returns the highest count of each resource in the interval's inventories.
func (s *Store) PeakInventory(ctx context.Context, cluster string, interval model.Interval) (map[string]int64, error) {
	objects, err := s.objectCounts(ctx, `SELECT api_group, resource, toInt64(max(total)) FROM (
			SELECT api_group, resource, sum(held) AS total
			FROM (SELECT at, groups, resources, objects FROM object_counts FINAL WHERE cluster = ? AND at >= ? AND at < ?)
			ARRAY JOIN groups AS api_group, resources AS resource, objects AS held GROUP BY at, api_group, resource)
		GROUP BY api_group, resource`, cluster, int64(interval.From), int64(interval.To))
	if err != nil {
		return nil, fmt.Errorf("read the inventories: %w", err)
	}
	return objects, nil
}

// objectCounts reads rows of group, resource and count.
func (s *Store) objectCounts(ctx context.Context, query string, arguments ...any) (map[string]int64, error) {
	var (
		group, resource string
		count           int64
		objects         = map[string]int64{}
	)
	return objects, s.eachRow(ctx, []any{&group, &resource, &count}, func() error {
		objects[model.GroupResource(group, resource)] = count
		return nil
	}, query, arguments...)
}
