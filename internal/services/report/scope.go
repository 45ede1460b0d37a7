package report

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
)

// RecordedMonths lists, by cluster, those of some months that a report covers. Zero months, or no cluster, stand for all.
func (s *Service) RecordedMonths(ctx context.Context, months model.Months, cluster string) ([]model.ClusterMonth, error) {
	var query model.ReportQuery
	if query.SetMonths(months); cluster != "" {
		query.Filter = model.Filter{model.DimCluster: {cluster}}
	}
	snapshot, err := s.Snapshot(ctx, true)
	if err != nil {
		return nil, err
	}
	keys, _, _, err := snapshot.monthsOf(ctx, query)
	return keys, err
}

// scope reads the terms of the months that a query is about, and returns a reader of their usage.
func (s *Snapshot) scope(ctx context.Context, query model.ReportQuery) (billing.Scope, model.UsageReader, error) {
	keys, scope, usage, err := s.monthsOf(ctx, query)
	if err != nil {
		return scope, nil, err
	}
	abstracts, err := s.readAbstracts(ctx, keys, scope.Window, usage)
	if err != nil {
		return scope, nil, err
	}
	terms, failures, err := s.readTerms(ctx, keys, abstracts)
	scope.Months = terms
	return scope, usage, cmp.Or(err, cmp.Or(failures...))
}

// readAbstracts returns those of the closed months that lie wholly in a window, and have not changed since they were last priced.
func (s *Snapshot) readAbstracts(ctx context.Context, keys []model.ClusterMonth, window model.Interval, usage model.UsageReader) (map[model.ClusterMonth][]byte, error) {
	var stamps []model.ChargesStamp
	for _, key := range keys {
		if closed := s.closed[key]; s.abstracts && closed != nil && window.From <= closed.Period.From && closed.Period.To <= cmp.Or(window.To, model.LatestTime) {
			stamps = append(stamps, s.stamp(key, usage, nil, nil))
		}
	}
	return s.store.Fleet().Abstracts(ctx, stamps)
}

// monthsOf finds the months that a query is about, by cluster, and a reader of their usage. The scope lacks their terms.
func (s *Snapshot) monthsOf(ctx context.Context, query model.ReportQuery) ([]model.ClusterMonth, billing.Scope, model.UsageReader, error) {
	scope := billing.Scope{Config: s.config, Bill: query.Bill}
	first, last := query.Month, query.Months().Last
	if last > first {
		// Of a quarter or a year, only the months that have begun.
		last = min(last, model.MonthOf(s.now, s.zone))
	}
	if query.Month == "" {
		scope.Window, scope.OnlyActive = query.Period, query.Period.From == 0 || query.Period.To == 0
		first, last = model.MonthOf(query.Period.From, s.zone), model.MonthOf(min(query.Period.To-1, s.now), s.zone)
	}
	usage, err := s.readUsage(ctx, query)
	if err != nil {
		return nil, scope, nil, err
	}
	months := s.recorded(usage)
	if !scope.OnlyActive && query.Bill == nil {
		if err := s.addBilled(ctx, months, model.Months{First: first, Last: last}, query.Filter); err != nil {
			return nil, scope, nil, err
		}
	}
	// What an earlier release stored from the future shows only if it is asked for.
	end := cmp.Or(scope.Window.To, s.now+model.ClockSlack)
	maps.DeleteFunc(months, func(key model.ClusterMonth, _ bool) bool {
		if !query.Filter.Keeps(model.DimCluster, key.Cluster) || !query.Filter.Keeps(model.DimMonth, string(key.Month)) {
			return true
		} else if query.Month != "" {
			return !query.Months().Contains(key.Month)
		}
		period := s.period(key)
		return period.To <= scope.Window.From || period.From >= end
	})
	return slices.SortedFunc(maps.Keys(months), model.ClusterMonth.Compare), scope, usage, nil
}

// addBilled adds to the recorded months those that have only a bill. As in a close, a standing price does not reach back
// before a cluster's first request.
func (s *Snapshot) addBilled(ctx context.Context, months map[model.ClusterMonth]bool, asked model.Months, filter model.Filter) error {
	clusters := s.config.ClusterNames()
	for key := range months {
		clusters = append(clusters, key.Cluster)
	}
	slices.Sort(clusters)
	list, standing := asked.List(), map[string][]model.Month{}
	for _, cluster := range slices.Compact(clusters) {
		bill := s.config.Cluster(cluster).Bill
		for _, month := range list {
			switch key := (model.ClusterMonth{Cluster: cluster, Month: month}); {
			case months[key] || !filter.Keeps(model.DimCluster, cluster):
			case bill.Invoiced(month):
				months[key] = true
			case bill.Due(month).Source != "":
				standing[cluster] = append(standing[cluster], month)
			}
		}
	}
	// Only the clusters that have such a month are asked about, and they share the query.
	var adding sync.Mutex
	reads, ctx := errgroup.WithContext(s.store.Fleet().Sharing(ctx))
	reads.SetLimit(model.ClustersAtOnce)
	for cluster, silent := range standing {
		reads.Go(func() error {
			hours, err := s.store.Fleet().RequestHours(ctx, cluster)
			adding.Lock()
			defer adding.Unlock()
			for _, month := range silent {
				if hours.To != 0 && model.MonthOf(hours.From, s.zone) <= month {
					months[model.ClusterMonth{Cluster: cluster, Month: month}] = true
				}
			}
			return err
		})
	}
	return reads.Wait()
}
