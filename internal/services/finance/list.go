package finance

import (
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// ListStatements returns the closed statements of one cluster, or of all, by month and cluster.
func (s *Service) ListStatements(ctx context.Context, cluster string) (listed []model.ListedStatement, err error) {
	statements, err := s.Statements(ctx)
	if err != nil {
		return nil, err
	}
	months, err := s.store.ClosedMonths(ctx)
	for _, statement := range statements {
		if cluster == "" || statement.Cluster == cluster {
			listed = append(listed, model.ListedStatement{Statement: statement, Sealed: slices.ContainsFunc(months, func(m model.ClosedMonth) bool {
				return m.Cluster == statement.Cluster && m.Month == statement.Month && m.Seal != model.Unsealed
			})})
		}
	}
	return listed, err
}
