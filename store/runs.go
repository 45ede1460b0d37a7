package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Runs returns the latest run of each of a cluster's slots, by time.
func (s *Store) Runs(ctx context.Context, cluster string) (runs []model.Run, err error) {
	err = s.eachRun(ctx, "cluster = "+stringLiteral(cluster), func(run model.Run) { runs = append(runs, run) })
	slices.SortFunc(runs, func(a, b model.Run) int { return compareSlots(a.Slot, b.Slot) })
	return runs, err
}

// compareSlots orders by start, and then the shorter first.
func compareSlots(a, b model.Slot) int {
	return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Interval().To, b.Interval().To))
}

// grainOf takes a grain as the tables number it, which is much quicker to read than its name.
func grainOf(stored uint8) model.Grain {
	return [...]model.Grain{1: model.ByMinute, model.ByHour, model.ByDay}[stored]
}

// eachRun visits, in no order, the latest runs that a selection keeps.
func (s *Store) eachRun(ctx context.Context, selection string, visit func(model.Run)) error {
	var (
		run   model.Run
		grain uint8
		start uint32
	)
	into := []any{&run.Cluster, &grain, &start, (*uint64)(&run.ID), &run.Live, &run.Inputs, &run.Facts, &run.SummaryDigest, &run.Attribution, &run.Touches}
	err := s.eachRow(ctx, into, func() error {
		run.Slot = model.Slot{Grain: grainOf(grain), Start: model.Micros(start) * model.Second}
		visit(run)
		return nil
	}, "SELECT cluster, toUInt8(grain), toUInt32(start), run, live, inputs, facts, summary_digest, attribution, touches FROM runs FINAL WHERE "+selection)
	if err != nil {
		return fmt.Errorf("read runs: %w", err)
	}
	return nil
}

// Summaries returns the summaries of the given runs' slots. Where another process has since
// replaced a run, it is the newer summary.
func (s *Store) Summaries(ctx context.Context, cluster string, runs []model.Run) (map[model.Slot][]byte, error) {
	found, err := s.Fleet().Summaries(ctx, fieldOf(runs, func(run *model.Run) model.ClusterSlot { return model.ClusterSlot{Cluster: cluster, Slot: run.Slot} }))
	summaries := make(map[model.Slot][]byte, len(found))
	for slot, summary := range found {
		summaries[slot.Slot] = summary
	}
	return summaries, err
}

func (f fleet) Summaries(ctx context.Context, slots []model.ClusterSlot) (map[model.ClusterSlot][]byte, error) {
	var clusters, keys []string
	starts := model.Interval{From: model.LatestTime}
	for _, slot := range slots {
		clusters, keys = append(clusters, slot.Cluster), append(keys, fmt.Sprint(slot.Cluster, ".", slot.Grain, ".", int64(slot.Start/model.Second)))
		starts = model.Interval{From: min(starts.From, slot.Start), To: max(starts.To, slot.Start+model.Second)}
	}
	var (
		slot      model.ClusterSlot
		summary   string
		start     time.Time
		summaries = map[model.ClusterSlot][]byte{}
	)
	ctx = withSettings(ctx, clickhouse.Settings{"max_query_size": maxUsageQueryBytes})
	err := f.store.eachRow(ctx, []any{&slot.Cluster, (*string)(&slot.Grain), &start, &summary}, func() error {
		slot.Start = model.MicrosOf(start)
		summaries[slot] = []byte(summary)
		return nil
	}, "SELECT cluster, grain, start, summary FROM runs FINAL PREWHERE cluster IN "+stringArray(slices.Compact(clusters))+" AND "+startsIn(starts)+
		" AND concatWithSeparator('.', cluster, toString(grain), toString(toUnixTimestamp(start))) IN "+stringArray(keys))
	if err != nil {
		return nil, fmt.Errorf("read summaries: %w", err)
	}
	return summaries, nil
}
