package finance

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/closing"
)

// Chargeback returns a month's statements for one cluster, or for all. Once any cluster is closed it
// leaves out the open ones, so that a final export never changes with them.
func (s *Service) Chargeback(ctx context.Context, month model.Month, cluster string) (model.Chargeback, error) {
	config := s.config()
	all, err := s.billedIn(ctx, month, cluster, config)
	if err != nil {
		return model.Chargeback{}, err
	}
	chargeback := model.Chargeback{Month: month}
	anyClosed := slices.ContainsFunc(all, func(b billed) bool { return b.Find(month) != nil })
	for _, b := range all {
		if anyClosed && b.Find(month) == nil {
			chargeback.Open = append(chargeback.Open, b.Cluster)
			chargeback.OpenMonths = append(chargeback.OpenMonths, model.ClusterMonth{Cluster: b.Cluster, Month: month})
		}
	}
	all = slices.DeleteFunc(all, func(b billed) bool { return anyClosed && b.Find(month) == nil })
	chargeback.Statements = make([]model.Statement, len(all))
	err = cmp.Or(s.together(ctx, len(all), nil, func(ctx context.Context, i int) error {
		if anyClosed {
			chargeback.Statements[i] = *all[i].Find(month)
			return s.store.LoadLines(ctx, &chargeback.Statements[i])
		}
		statement, _, err := s.draftMonth(ctx, all[i].Books, month, config)
		if err != nil {
			return err
		}
		// What is pending shows in one month only, so that no two exports hold the same correction.
		if chargeback.Statements[i] = *statement; month != all[i].nextToClose() {
			return nil
		}
		return s.addPending(ctx, all[i].Books, &chargeback.Statements[i])
	})...)
	if err != nil {
		return model.Chargeback{}, err
	}
	return chargeback, nil
}

// billed is a cluster that has something to bill.
type billed struct {
	*closing.Books
	// since is the month of its first request, or empty.
	since model.Month
}

func (b billed) nextToClose() model.Month {
	if months := b.Months(); len(months) > 0 {
		return months[len(months)-1].Add(1)
	}
	return b.since
}

// billedIn returns, by name, the clusters that have a statement, requests or a bill in a month. only may name one.
func (s *Service) billedIn(ctx context.Context, month model.Month, only string, config *model.Config) ([]billed, error) {
	zone, err := config.Location()
	if err != nil {
		return nil, err
	}
	presences, err := s.store.Presences(ctx, month.Interval(zone))
	if err != nil {
		return nil, err
	}
	closed, err := s.store.ClosedMonths(ctx)
	if err != nil {
		return nil, err
	}
	since, due := map[string]model.Month{}, map[string]bool{}
	for cluster, presence := range presences {
		since[cluster], due[cluster] = model.MonthOf(presence.First, zone), presence.InPeriod
	}
	for _, cluster := range slices.AppendSeq(config.ClusterNames(), maps.Keys(presences)) {
		terms := config.Cluster(cluster)
		// A standing price does not reach back before the cluster's first request, unless the cluster is asked for.
		due[cluster] = due[cluster] || terms.Bill.Invoiced(month) || closing.Priced(terms, month) && (since[cluster] != "" && since[cluster] <= month || cluster == only)
	}
	for _, c := range closed {
		due[c.Cluster] = due[c.Cluster] || c.Month == month
	}
	maps.DeleteFunc(due, func(cluster string, isDue bool) bool { return !isDue || only != "" && only != cluster })
	all, err := s.readAllBooks(ctx, slices.Sorted(maps.Keys(due)))
	for i := range all {
		all[i].since = since[all[i].Cluster]
	}
	switch {
	case len(all) > 0:
		return all, err
	case only != "":
		return nil, fmt.Errorf("%w for cluster %q in %s", model.ErrNothingBilled, only, month)
	}
	return nil, fmt.Errorf("%w for %s", model.ErrNothingBilled, month)
}
