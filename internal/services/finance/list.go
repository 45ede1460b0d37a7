package finance

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
)

// ListStatements returns the closed statements of one cluster, or of all, by month and cluster.
func (s *Service) ListStatements(ctx context.Context, cluster string) (listed []model.ListedStatement, err error) {
	statements, err := s.Statements(ctx)
	if err != nil {
		return nil, err
	}
	closed, err := s.closedSet(ctx)
	for _, statement := range statements {
		if cluster == "" || statement.Cluster == cluster {
			seal := closed[model.ClusterMonth{Cluster: statement.Cluster, Month: statement.Month}].Seal
			listed = append(listed, model.ListedStatement{Statement: statement, Sealed: seal != model.Unsealed})
		}
	}
	return listed, err
}
