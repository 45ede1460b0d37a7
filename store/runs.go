package store

import (
	"context"
	"fmt"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Runs returns the latest run of each of a cluster's slots, by time.
func (s *Store) Runs(ctx context.Context, cluster string) ([]model.Run, error) {
	var (
		run   model.Run
		grain string
		start time.Time
		id    uint64
		runs  []model.Run
	)
	err := s.eachRow(ctx, []any{&grain, &start, &id, &run.Live, &run.Inputs, &run.Facts, &run.SummaryDigest, &run.Method}, func() error {
		run.Slot, run.ID = model.Slot{Grain: model.Grain(grain), Start: model.MicrosOf(start)}, model.RunID(id)
		runs = append(runs, run)
		return nil
	}, "SELECT grain, start, run, live, inputs, facts, summary_digest, method FROM runs FINAL WHERE cluster = ? ORDER BY start, grain", cluster)
	if err != nil {
		return nil, fmt.Errorf("read runs: %w", err)
	}
	return runs, nil
}

// Summaries returns the summaries of the given runs' slots. Where another process has since
// replaced a run, it is the newer summary.
func (s *Store) Summaries(ctx context.Context, cluster string, runs []model.Run) (map[model.Slot][]byte, error) {
	slots := make([]string, len(runs))
	first, last := model.LatestTime, model.Micros(0)
	for i, run := range runs {
		slots[i] = fmt.Sprint(run.Grain, " ", int64(run.Start/model.Second))
		first, last = min(first, run.Start), max(last, run.Start)
	}
	var (
		grain, summary string
		start          time.Time
		summaries      = map[model.Slot][]byte{}
	)
	err := s.eachRow(ctx, []any{&grain, &start, &summary}, func() error {
		summaries[model.Slot{Grain: model.Grain(grain), Start: model.MicrosOf(start)}] = []byte(summary)
		return nil
	}, `SELECT grain, start, summary FROM runs FINAL WHERE cluster = ? AND start BETWEEN ? AND ?
		AND has(?, concat(toString(grain), ' ', toString(toUnixTimestamp(start))))`,
		cluster, int64(first/model.Second), int64(last/model.Second), slots)
	if err != nil {
		return nil, fmt.Errorf("read summaries: %w", err)
	}
	return summaries, nil
}
