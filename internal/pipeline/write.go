package pipeline

import (
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Write stores facts. Those of a sealed month are counted and discarded.
func (p *Pipeline) Write(ctx context.Context, batches ...model.Batch) error {
	sealed, err := p.closedToFacts(ctx)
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
		discarded += len(batch.Requests)
		batch.Requests = outside(months, batch.Requests, lastCounted)
		discarded -= len(batch.Requests)
		batch.Spans = outside(months, batch.Spans, func(s *model.Span) model.Micros { return s.End })
		batch.Scrapes = outside(months, batch.Scrapes, func(s *model.Scrape) model.Micros { return s.At })
	}
	if err := p.store.Write(ctx, batches...); err != nil {
		return err
	}
	if discarded > 0 {
		p.discarded.Add(int64(discarded))
		p.log.Warn("discarded requests of a sealed month", "requests", discarded)
	}
	return nil
}

// Discarded is how many requests Write has discarded.
func (p *Pipeline) Discarded() int64 { return p.discarded.Load() }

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
