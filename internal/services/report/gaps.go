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
	stale, uncovered := make([][]string, len(clusters)), make([][]string, len(clusters))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(4)
	for i, cluster := range clusters {
		reads.Go(func() error {
			hours, err := s.staleHours(ctx, cluster)
			if hours > 0 {
				stale[i] = []string{fmt.Sprintf("cluster %s: the usage of %s lags behind the requests, an upgrade, or `shared` and `proxies`. "+
					"Run `kubetoll recompute`, with the same --config.", cluster, english.Plural(hours, "hour", ""))}
			}
			return err
		})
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
	return slices.Concat(slices.Concat(stale...), slices.Concat(uncovered...)), nil
}
