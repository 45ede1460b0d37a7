package store

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/kubetoll/kubetoll/internal/model"
)

const longSpan = model.Minute

// clustered is a fact with the cluster of its batch.
type clustered[Fact any] struct {
	cluster string
	fact    *Fact
}

func factsOf[Fact any](batches []model.Batch, facts func(*model.Batch) []Fact) []clustered[Fact] {
	var rows []clustered[Fact]
	for i := range batches {
		inBatch := facts(&batches[i])
		for j := range inBatch {
			rows = append(rows, clustered[Fact]{batches[i].Cluster, &inBatch[j]})
		}
	}
	return rows
}

func (s *Store) writeSpans(ctx context.Context, batches []model.Batch) error {
	type row = clustered[model.Span]
	rows := factsOf(batches, func(b *model.Batch) []model.Span { return b.Spans })
	if len(rows) == 0 {
		return nil
	}
	return s.insert(ctx, "span_facts",
		columnOf("cluster", rows, func(r *row) string { return r.cluster }),
		columnOf("long", rows, func(r *row) bool { return r.fact.End-r.fact.Start > longSpan }),
		columnOf("start", rows, func(r *row) int64 { return int64(r.fact.Start) }),
		columnOf("id", rows, func(r *row) uuid.UUID { return r.fact.ID }),
		columnOf("duration", rows, func(r *row) int64 { return int64(r.fact.End - r.fact.Start) }),
		columnOf("wire_bytes", rows, func(r *row) int64 { return r.fact.WireBytes }),
	)
}

// Spans returns the spans that start in the interval, by start.
func (s *Store) Spans(ctx context.Context, cluster string, interval model.Interval) ([]model.Span, error) {
	return s.readSpans(ctx, "cluster = ? AND start >= ? AND start < ?", cluster, int64(interval.From), int64(interval.To))
}

// SpansEnded returns the spans of watches that end in the interval, by start. As with
// model.Request.WatchEnd, a watch ends a day after its start at the latest.
func (s *Store) SpansEnded(ctx context.Context, cluster string, interval model.Interval) ([]model.Span, error) {
	from, to := int64(interval.From), int64(interval.To)
	const day, skew = int64(model.Day), int64(model.SpanSkew)
	return s.readSpans(ctx, `cluster = ? AND start < ? AND (start >= ? OR long AND start >= ?)
		AND start + least(duration, 86400000000) >= ? AND start + least(duration, 86400000000) < ?
		AND id IN (SELECT id FROM request_facts WHERE cluster = ? AND lane > 0 AND received >= ? AND received < ?
			AND received + least(duration, 86400000000) >= ?)`,
		cluster, to, from-int64(longSpan), from-day, from, to,
		cluster, from-day-skew, to+skew, from-skew)
}

func (s *Store) readSpans(ctx context.Context, condition string, args ...any) ([]model.Span, error) {
	var (
		id                     uuid.UUID
		start, duration, bytes int64
		spans                  []model.Span
	)
	err := s.eachRow(ctx, []any{&id, &start, &duration, &bytes}, func() error {
		spans = append(spans, model.Span{ID: id, Start: model.Micros(start), End: model.Micros(start + duration), WireBytes: bytes})
		return nil
	}, "SELECT id, start, duration, wire_bytes FROM span_facts FINAL WHERE "+condition+" ORDER BY start, id", args...)
	if err != nil {
		return nil, fmt.Errorf("read spans: %w", err)
	}
	return spans, nil
}
