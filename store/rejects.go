package store

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
)

func (s *Store) writeRejects(context.Context, []model.Batch) error { return nil }
