package pipeline

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Rejects returns up to limit rejects that have not been replayed, newest first. An empty cluster means all.
func (p *Pipeline) Rejects(ctx context.Context, cluster string, limit int) ([]model.StoredReject, error) {
	return p.store.Rejects(ctx, cluster, limit)
}

// RejectCounts sums up the rejects that have not been replayed, by cluster.
func (p *Pipeline) RejectCounts(ctx context.Context) ([]model.RejectCount, error) {
	return p.store.RejectCounts(ctx)
}

// MarkReplayed takes rejects off the list.
func (p *Pipeline) MarkReplayed(ctx context.Context, rejects []model.StoredReject) error {
	return p.store.MarkReplayed(ctx, rejects)
}
