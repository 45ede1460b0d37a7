package report

import (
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
	hours, err := s.store.Fleet().HoursWithRequests(ctx, cluster)
	for _, hour := range hours {
		if month := model.MonthOf(hour, zone); len(holdings.Months) == 0 || holdings.Months[len(holdings.Months)-1] != month {
			holdings.Months = append(holdings.Months, month)
		}
		holdings.Hours = model.Interval{From: hours[0], To: hour + model.Hour}
	}
	return holdings, err
}
