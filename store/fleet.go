package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

// fleet has the queries about many clusters at once.
type fleet struct{ store *Store }

// Fleet is for kubetoll's own services. Its methods may change in any release.
func (s *Store) Fleet() model.Fleet { return fleet{s} }

// anyStretch is the condition for rows that lie in one of the stretches. Clusters with the same intervals share a term.
func anyStretch(stretches []model.Stretch, inside func(model.Interval) string) string {
	var order []model.Interval
	clusters := map[model.Interval][]string{}
	for _, stretch := range stretches {
		if clusters[stretch.Interval] == nil {
			order = append(order, stretch.Interval)
		}
		clusters[stretch.Interval] = append(clusters[stretch.Interval], stretch.Cluster)
	}
	var lists []string
	times := map[string][]string{}
	for _, interval := range order {
		list := stringArray(clusters[interval])
		if times[list] == nil {
			lists = append(lists, list)
		}
		times[list] = append(times[list], "("+inside(interval)+")")
	}
	terms := []string{"false"}
	for _, list := range lists {
		terms = append(terms, "cluster IN "+list+" AND ("+strings.Join(times[list], " OR ")+")")
	}
	return "(" + strings.Join(terms[min(1, len(lists)):], " OR ") + ")"
}

// startsIn is the condition for a slot's start.
func startsIn(interval model.Interval) string {
	seconds := func(t model.Micros) int64 { return int64(min(max(t, 0)/model.Second, math.MaxUint32)) }
	return fmt.Sprintf("start >= %d AND start < %d", seconds(interval.From), seconds(interval.To))
}

func (f fleet) Histories(ctx context.Context, clusters []string) (histories []model.History, err error) {
	condition := "grain = 'hour'"
	if len(clusters) > 0 {
		condition += " AND cluster IN " + stringArray(clusters)
	}
	var (
		next  model.History
		hours uint64
	)
	err = f.store.eachRow(ctx, []any{&next.Cluster, (*int64)(&next.From), (*int64)(&next.To), &hours}, func() error {
		next.Hours = int(hours)
		histories = append(histories, next)
		return nil
	}, `SELECT cluster, toInt64(min(start)) * 1000000, toInt64(max(start) + 3600) * 1000000, uniqExact(start)
		FROM changes WHERE `+condition+" GROUP BY cluster ORDER BY cluster")
	if err != nil {
		return nil, fmt.Errorf("list the clusters: %w", err)
	}
	return histories, nil
}

func (f fleet) Slots(ctx context.Context, stretches []model.Stretch, minutesFrom model.Micros) (map[string]*model.SlotRecords, error) {
	ctx = withSettings(ctx, clickhouse.Settings{"max_query_size": maxUsageQueryBytes})
	records, inside := map[string]*model.SlotRecords{}, anyStretch(stretches, startsIn)
	for _, stretch := range stretches {
		records[stretch.Cluster] = &model.SlotRecords{}
	}
	// Changes are read before any fact, so a run never claims a fact that it has not seen.
	err := f.store.eachChange(ctx, inside, minutesFrom, func(cluster string, change model.Change) {
		own := records[cluster]
		own.Changes = append(own.Changes, change)
	})
	if err != nil {
		return nil, err
	}
	for _, own := range records { // Each slot has a run, and so has each day.
		own.Runs = make([]model.Run, 0, len(own.Changes)+len(own.Changes)/20+2)
	}
	add := func(run model.Run) {
		own := records[run.Cluster]
		own.Runs = append(own.Runs, run)
	}
	if err := f.store.eachRun(ctx, inside, add); err != nil {
		return nil, err
	}
	// This looks through all earlier months, so it is spared those whose first day has a run.
	unopened := slices.DeleteFunc(slices.Clone(stretches), func(stretch model.Stretch) bool {
		first, own := model.Slot{Grain: model.ByDay, Start: stretch.From}, records[stretch.Cluster]
		return slices.ContainsFunc(own.Runs, func(run model.Run) bool { return run.Slot == first }) &&
			slices.ContainsFunc(own.Changes, func(change model.Change) bool { return first.Interval().Contains(change.Start) })
	})
	if len(unopened) == 0 {
		return records, nil
	}
	before := anyStretch(unopened, func(interval model.Interval) string { return startsIn(model.Interval{To: interval.From}) })
	return records, f.store.eachRun(ctx, before+" AND grain = 'day' ORDER BY start DESC LIMIT 1 BY cluster", add)
}
