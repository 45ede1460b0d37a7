package store

import (
	"context"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Write stores facts, then notes which slots they change. Writing a fact again is harmless.
func (s *Store) Write(ctx context.Context, batches ...model.Batch) error {
	for _, write := range []func(context.Context, []model.Batch) error{
		s.writeStages, s.writeRequests, s.writeSpans, s.writeScrapes, s.writeInventories, s.writeRejects, s.writeRefused,
	} {
		if err := write(ctx, batches); err != nil {
			return err
		}
	}
	return s.noteChanges(ctx, batches, model.MicrosOf(time.Now()))
}
