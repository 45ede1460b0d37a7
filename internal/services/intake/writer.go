// Package intake gets facts into the store: from logs, scrapes and queues.
package intake

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

// Writer is the way of all facts into the store. It is safe for concurrent use.
type Writer struct {
	model.Namer
	config    func() *model.Config
	store     *store.Store
	log       *slog.Logger
	discarded atomic.Int64
}

// NewWriter returns a Writer.
func NewWriter(s *store.Store, config func() *model.Config, log *slog.Logger) *Writer {
	return &Writer{Namer: &names{store: s.Pulls(), config: config, log: log}, store: s, config: config, log: log}
}

// Write stores facts. Those of a sealed month, or of expired time, are counted and discarded.
func (w *Writer) Write(ctx context.Context, batches ...model.Batch) error {
	sealed, err := w.store.BarredPeriods(ctx)
	if err != nil {
		return err
	}
	batches = slices.Clone(batches)
	var discarded int
	for i := range batches {
		batch := &batches[i]
		months := sealed[batch.Cluster]
		if len(months) == 0 {
			continue
		}
		discarded += batch.Answered()
		batch.Requests = outside(months, batch.Requests, lastCounted)
		discarded -= batch.Answered()
		batch.Spans = outside(months, batch.Spans, func(s *model.Span) model.Micros { return s.End })
		batch.Scrapes = outside(months, batch.Scrapes, func(s *model.Scrape) model.Micros { return s.At })
	}
	if err := w.store.Write(ctx, batches...); err != nil {
		return err
	}
	if discarded > 0 {
		w.discarded.Add(int64(discarded))
		w.log.Warn("discarded requests of a sealed month, or past retention_days", "requests", discarded)
	}
	return nil
}

// Discarded is how many requests Write has discarded.
func (w *Writer) Discarded() int64 { return w.discarded.Load() }

// lastCounted is the last instant at which a request adds to usage.
func lastCounted(r *model.Request) model.Micros {
	if r.IsWatch() {
		return r.WatchEnd()
	}
	return r.Received
}

// outside returns a copy of facts without those that lie in one of the intervals.
func outside[Fact any](intervals []model.Interval, facts []Fact, timeOf func(*Fact) model.Micros) []Fact {
	return slices.DeleteFunc(slices.Clone(facts), func(fact Fact) bool {
		return slices.ContainsFunc(intervals, func(i model.Interval) bool { return i.Contains(timeOf(&fact)) })
	})
}
