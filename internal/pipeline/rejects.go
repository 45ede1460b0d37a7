package pipeline

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Rejects returns up to limit rejects that are not cleared, newest first. A cluster limits them to its own and those of none.
func (p *Pipeline) Rejects(ctx context.Context, cluster string, limit int) ([]model.StoredReject, error) {
	return p.store.Rejects(ctx, cluster, limit)
}

// RejectCounts sums up the rejects that are not cleared, by cluster.
func (p *Pipeline) RejectCounts(ctx context.Context) ([]model.RejectCount, error) {
	return p.store.RejectCounts(ctx)
}

// ClearRejects takes rejects off the list.
func (p *Pipeline) ClearRejects(ctx context.Context, rejects []model.StoredReject) error {
	return p.store.ClearRejects(ctx, rejects)
}
