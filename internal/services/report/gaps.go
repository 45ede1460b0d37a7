package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Gaps describes what the usage of the clusters that a filter keeps is known to lack in a period.
// For the closed months with which it begins, that is what their statements say.
func (s *Service) Gaps(ctx context.Context, filter model.Filter, period model.Interval) ([]string, error) {
	clusters, err := s.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	closed, openFrom, err := s.closedGaps(ctx, filter, period)
	if err != nil {
		return nil, err
	}
	byStart := map[model.Micros][]string{}
	for _, cluster := range clusters {
		if from := max(period.From, openFrom[cluster]); filter.Keeps(model.DimCluster, cluster) && from < cmp.Or(period.To, model.LatestTime) {
			byStart[from] = append(byStart[from], cluster)
		}
	}
	var notes []string
	for _, from := range slices.Sorted(maps.Keys(byStart)) {
		open, err := s.openGaps(ctx, byStart[from], model.Interval{From: from, To: period.To})
		if err != nil {
			return nil, err
		}
		notes = append(notes, open...)
	}
	return append(notes, closed...), nil
}

// closedGaps also returns the end of the closed months with which each cluster's part of the period begins.
func (s *Service) closedGaps(ctx context.Context, filter model.Filter, period model.Interval) (notes []string, openFrom map[string]model.Micros, err error) {
	if period.To == 0 {
		return nil, nil, nil
	}
	months, err := s.store.ClosedMonths(ctx)
	if err != nil || !slices.ContainsFunc(months, func(month model.ClosedMonth) bool {
		return month.Period.To > period.From && month.Period.From < period.To
	}) {
		return nil, nil, err
	}
	recorded, err := s.store.Fleet().ClosedCoverage(ctx, period)
	if err != nil {
		return nil, nil, err
	}
	presences, err := s.store.Presences(ctx, period)
	openFrom = map[string]model.Micros{}
	for _, month := range months {
		coverage, overlaps := recorded[model.ClusterMonth{Cluster: month.Cluster, Month: month.Month}]
		if !overlaps || !filter.Keeps(model.DimCluster, month.Cluster) || month.Period.From > max(period.From, openFrom[month.Cluster], presences[month.Cluster].First) {
			continue
		}
		// A month's own notes tell of its silent hours.
		openFrom[month.Cluster], coverage.SilentHours = month.Period.To, 0
		for _, warning := range coverage.Warnings() {
			notes = append(notes, fmt.Sprintf("%s in %s", warning, month.Month))
		}
	}
	return notes, openFrom, err
}

func (s *Service) openGaps(ctx context.Context, clusters []string, period model.Interval) ([]string, error) {
	var stale []string
	var lagging map[string]int
	uncovered := make([][]string, len(clusters))
	reads, ctx := errgroup.WithContext(s.store.Fleet().Sharing(ctx))
	reads.SetLimit(model.ClustersAtOnce)
	reads.Go(func() (err error) {
		lagging, err = s.staleHours(ctx, period, clusters...)
		return err
	})
	doubtful, err := s.mayLackRequests(ctx, period)
	for i, cluster := range clusters {
		if doubtful[cluster] {
			reads.Go(func() error {
				coverage, err := s.Coverage(ctx, cluster, period)
				uncovered[i] = coverage.Warnings()
				return err
			})
		}
	}
	if err = cmp.Or(reads.Wait(), err); err != nil {
		return nil, err
	}
	for i, cluster := range clusters {
		if lagging[cluster] > 0 {
			stale = append(stale, fmt.Sprintf("cluster %s: the usage of %s lags behind the requests, an upgrade, or `shared` and `proxies`. "+
				"Run `kubetoll recompute`, with the same --config.", cluster, english.Plural(lagging[cluster], "hour", "")))
			// Coverage goes by usage, and would call those hours empty.
			uncovered[i] = nil
		}
	}
	return slices.Concat(stale, slices.Concat(uncovered...)), nil
}

// mayLackRequests names the clusters whose coverage can have a warning: those with a silent hour, or with counters to compare.
func (s *Service) mayLackRequests(ctx context.Context, period model.Interval) (map[string]bool, error) {
	if period == (model.Interval{}) {
		return nil, nil
	}
	period.To = cmp.Or(period.To, model.LatestTime)
	doubtful, err := s.store.Fleet().Silences(ctx, period)
	if err != nil {
		return nil, err
	}
	scraped, err := s.store.ScrapedClusters(ctx)
	for _, cluster := range scraped {
		doubtful[cluster] = true
	}
	return doubtful, err
}
