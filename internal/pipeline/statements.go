package pipeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/closing"
)

// Statements returns every closed statement without its lines, by month and cluster.
func (p *Pipeline) Statements(ctx context.Context) ([]model.Statement, error) {
	statements, err := p.store.Statements(ctx, "")
	slices.SortStableFunc(statements, func(a, b model.Statement) int { return cmp.Compare(a.Month, b.Month) })
	return statements, err
}

// ClosedMonths returns every closed month, by cluster and month.
func (p *Pipeline) ClosedMonths(ctx context.Context) ([]model.ClosedMonth, error) {
	return p.store.ClosedMonths(ctx)
}

func (p *Pipeline) readBooks(ctx context.Context, cluster string) (books *closing.Books, err error) {
	books = &closing.Books{Cluster: cluster}
	if books.Statements, err = p.store.Statements(ctx, cluster); err != nil {
		return nil, err
	}
	if books.Amendments, err = p.store.Amendments(ctx, cluster); err != nil {
		return nil, err
	}
	books.Adjustments, err = p.store.Adjustments(ctx, cluster)
	return books, err
}
