package finance

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Chargebacks is Chargeback for one month. For several it returns only closed statements, which may be none, and names the
// months that have begun and are open.
func (s *Service) Chargebacks(ctx context.Context, months model.Months, cluster string) (model.Chargeback, error) {
	if months.First == months.Last {
		return s.Chargeback(ctx, months.First, cluster)
	}
	chargeback := model.Chargeback{Month: months.First, LastMonth: months.Last}
	closed, err := s.closedSet(ctx)
	if err != nil {
		return chargeback, err
	}
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(closed)), func(key model.ClusterMonth) bool {
		return !months.Contains(key.Month) || cluster != "" && key.Cluster != cluster
	})
	slices.SortFunc(keys, func(a, b model.ClusterMonth) int { return cmp.Or(cmp.Compare(a.Month, b.Month), a.Compare(b)) })
	stored, err := s.store.Fleet().WholeStatements(ctx, keys)
	if err != nil {
		return chargeback, err
	}
	for _, key := range keys {
		statement, err := stored[key].Open()
		if err != nil {
			return chargeback, err
		}
		chargeback.Statements = append(chargeback.Statements, statement)
	}
	recorded, err := s.reports.RecordedMonths(ctx, months, cluster)
	for _, key := range recorded {
		if _, isClosed := closed[key]; !isClosed {
			chargeback.Open, chargeback.OpenMonths = append(chargeback.Open, key.Cluster), append(chargeback.OpenMonths, key)
		}
	}
	chargeback.Open = slices.Compact(chargeback.Open)
	return chargeback, err
}
