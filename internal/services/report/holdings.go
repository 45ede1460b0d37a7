package report

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Holdings says which clusters and months have requests.
type Holdings struct {
	// Clusters and Months are in order.
	Clusters []string
	Months   []model.Month
	// Hours reaches from the first hour with a request to the end of the last.
	Hours model.Interval
}

// Clusters returns the names of the clusters that have facts, in order.
func (s *Service) Clusters(ctx context.Context) ([]string, error) {
	counts, err := s.store.FactCounts(ctx)
	return slices.Sorted(maps.Keys(counts)), err
}

// Holdings says which clusters and months have requests. The months are those of one cluster, or of all if it is empty.
func (s *Service) Holdings(ctx context.Context, cluster string) (holdings Holdings, err error) {
	zone, err := s.config().Location()
	if err != nil {
		return holdings, err
	}
	if holdings.Clusters, err = s.Clusters(ctx); err != nil {
		return holdings, err
	}
	months, hours := map[model.Month]bool{}, &holdings.Hours
	for _, name := range holdings.Clusters {
		if cluster != "" && name != cluster {
			continue
		}
		changes, err := s.store.Changes(ctx, name, model.LatestTime)
		if err != nil {
			return holdings, err
		}
		for _, change := range changes {
			if change.Kinds.Has(model.RequestFacts) {
				months[model.MonthOf(change.Start, zone)] = true
				*hours = model.Interval{From: min(cmp.Or(hours.From, change.Start), change.Start), To: max(hours.To, change.Start+model.Hour)}
			}
		}
	}
	holdings.Months = slices.Sorted(maps.Keys(months))
	return holdings, nil
}
