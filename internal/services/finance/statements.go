package finance

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/closing"
)

// Statements returns every closed statement without its lines, by month and cluster.
func (s *Service) Statements(ctx context.Context) ([]model.Statement, error) {
	statements, err := s.store.Statements(ctx, "")
	slices.SortStableFunc(statements, func(a, b model.Statement) int { return cmp.Compare(a.Month, b.Month) })
	return statements, err
}

func (s *Service) readBooks(ctx context.Context, cluster string) (*closing.Books, error) {
	all, err := s.readAllBooks(ctx, []string{cluster})
	return all[0].Books, err
}

func (s *Service) readAllBooks(ctx context.Context, clusters []string) ([]billed, error) {
	all := make([]billed, len(clusters))
	precedents := sync.OnceValues(func() ([]model.Statement, error) { return s.store.Fleet().LatestStatements(ctx) })
	return all, cmp.Or(s.together(ctx, len(all), nil, func(ctx context.Context, i int) (err error) {
		books := &closing.Books{Cluster: clusters[i]}
		all[i].Books = books
		if books.Statements, err = s.store.Statements(ctx, books.Cluster); err != nil {
			return err
		}
		if len(books.Statements) == 0 {
			if books.Precedents, err = precedents(); err != nil {
				return err
			}
		}
		if books.Amendments, err = s.store.Amendments(ctx, books.Cluster); err != nil {
			return err
		}
		books.Adjustments, err = s.store.Adjustments(ctx, books.Cluster)
		return err
	})...)
}

// closedSet returns the closed months of all clusters.
func (s *Service) closedSet(ctx context.Context) (map[model.ClusterMonth]model.ClosedMonth, error) {
	months, err := s.store.ClosedMonths(ctx)
	closed := make(map[model.ClusterMonth]model.ClosedMonth, len(months))
	for _, month := range months {
		closed[model.ClusterMonth{Cluster: month.Cluster, Month: month.Month}] = month
	}
	return closed, err
}
