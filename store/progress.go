package store

import (
	"context"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

// NoteProgress records how far queues have been drained.
func (s *Store) NoteProgress(ctx context.Context, notes []model.Progress) error {
	if len(notes) == 0 {
		return nil
	}
	return s.insert(ctx, "ingest_progress",
		columnOf("queue", notes, func(p *model.Progress) string { return p.Queue }),
		columnOf("at", notes, func(p *model.Progress) int64 { return int64(p.At) }),
		columnOf("drained", notes, func(p *model.Progress) int64 { return int64(p.Drained) }),
		columnOf("waiting", notes, func(p *model.Progress) int64 { return p.Waiting }),
	)
}

// Queues returns the latest note on each queue.
func (s *Store) Queues(ctx context.Context) ([]model.Progress, error) {
	var (
		p      model.Progress
		queues []model.Progress
	)
	err := s.eachRow(ctx, []any{&p.Queue, (*int64)(&p.At), (*int64)(&p.Drained), &p.Waiting},
		func() error { queues = append(queues, p); return nil },
		"SELECT queue, at, drained, waiting FROM ingest_progress FINAL ORDER BY queue")
	if err != nil {
		return nil, fmt.Errorf("read the progress of queues: %w", err)
	}
	return queues, nil
}
