package finance

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/closing"
)

// Statements returns every closed statement without its lines, by month and cluster.
func (s *Service) Statements(ctx context.Context) ([]model.Statement, error) {
	statements, err := s.store.Statements(ctx, "")
	slices.SortStableFunc(statements, func(a, b model.Statement) int { return cmp.Compare(a.Month, b.Month) })
	return statements, err
}

func (s *Service) readBooks(ctx context.Context, cluster string) (books *closing.Books, err error) {
	books = &closing.Books{Cluster: cluster}
	if books.Statements, err = s.store.Statements(ctx, cluster); err != nil {
		return nil, err
	}
	if len(books.Statements) == 0 {
		if books.Precedents, err = s.store.Statements(ctx, ""); err != nil {
			return nil, err
		}
	}
	if books.Amendments, err = s.store.Amendments(ctx, cluster); err != nil {
		return nil, err
	}
	books.Adjustments, err = s.store.Adjustments(ctx, cluster)
	return books, err
}
