package report

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Gaps describes what the usage of the clusters that a filter keeps is known to lack in a period.
func (s *Service) Gaps(ctx context.Context, filter model.Filter, period model.Interval) ([]string, error) {
	clusters, err := s.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	clusters = slices.DeleteFunc(clusters, func(cluster string) bool { return !filter.Keeps(model.DimCluster, cluster) })
	var stale []string
	var lagging map[string]int
	uncovered := make([][]string, len(clusters))
	reads, ctx := errgroup.WithContext(s.store.Fleet().Sharing(ctx))
	reads.SetLimit(model.ClustersAtOnce)
	reads.Go(func() (err error) {
		lagging, err = s.staleHours(ctx, period, clusters...)
		return err
	})
	for i, cluster := range clusters {
		if period != (model.Interval{}) {
			reads.Go(func() error {
				coverage, err := s.Coverage(ctx, cluster, period)
				uncovered[i] = coverage.Warnings()
				return err
			})
		}
	}
	if err := reads.Wait(); err != nil {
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
