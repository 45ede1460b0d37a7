package diagnose

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

// Checkup checks each cluster that has facts or settings, by the last day for which it has requests.
func (s *Service) Checkup(ctx context.Context) ([]model.Check, error) {
	clusters, err := s.reports.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	clusters = append(clusters, s.config().ClusterNames()...)
	slices.Sort(clusters)
	// Settings are judged as they apply today, so closed months count as open.
	snapshot, err := s.reports.Snapshot(ctx, false)
	if err != nil {
		return nil, err
	}
	stale, err := s.staleHours(ctx, model.Interval{})
	if err != nil {
		return nil, err
	}
	clusters = slices.Compact(clusters)
	checks := make([][]model.Check, len(clusters))
	reads, ctx := errgroup.WithContext(s.store.Fleet().Sharing(ctx))
	reads.SetLimit(model.ClustersAtOnce)
	for i, cluster := range clusters {
		reads.Go(func() error {
			checkup, err := s.readCheckup(ctx, snapshot, cluster)
			checkup.StaleHours = stale[cluster]
			for _, check := range checkup.Checks() {
				check.Cluster = cluster
				checks[i] = append(checks[i], check)
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(checks...), nil
}

func (s *Service) readCheckup(ctx context.Context, snapshot *report.Snapshot, cluster string) (c advise.Checkup, err error) {
	c.Config, c.Now = s.config(), model.MicrosOf(s.now())
	c.Labelled = snapshot.Labelled(cluster)
	hours, err := s.store.Fleet().RequestHours(ctx, cluster)
	if err != nil || hours.To == 0 {
		return c, err
	}
	day := model.Interval{From: hours.To - model.Day, To: hours.To}
	if c.Coverage, err = s.reports.Coverage(ctx, cluster, day); err != nil {
		return c, err
	}
	book, err := snapshot.Book(ctx, model.ReportQuery{Period: day, Filter: model.Filter{model.DimCluster: {cluster}}})
	if err != nil {
		return c, err
	}
	if c.Owners, err = book.Report(ctx, []model.Dimension{model.DimTeam, model.DimNamespace}, nil, false); err != nil {
		return c, err
	}
	if months := c.Owners.Months; len(months) > 0 && !c.Config.SetsMethod(cluster) && snapshot.Method(cluster) != model.MeasuredMethod {
		if c.Switch, err = s.trySwitch(ctx, snapshot, cluster, months[len(months)-1].Month); err != nil {
			return c, err
		}
	}
	if c.Callers, err = s.seenCallers(ctx, cluster, day); err != nil {
		return c, err
	}
	c.Writers, err = book.Report(ctx, []model.Dimension{model.DimCaller, model.DimNamespace, model.DimTargetNamespace}, nil, false)
	return c, err
}

// trySwitch prices a month by both methods, for each team, or for each namespace if there are no teams.
func (s *Service) trySwitch(ctx context.Context, snapshot *report.Snapshot, cluster string, month model.Month) (*advise.Switch, error) {
	by := model.DimTeam
	if !s.config().Owners.Any() {
		by = model.DimNamespace
	}
	var both advise.Switch
	for method, into := range map[model.Method]*model.Report{model.FixedMethod: &both.Fixed, model.MeasuredMethod: &both.Measured} {
		book, err := snapshot.Under(method).Book(ctx, model.ReportQuery{Month: month, Filter: model.Filter{model.DimCluster: {cluster}}})
		if err == nil {
			*into, err = book.Report(ctx, []model.Dimension{by}, nil, false)
		}
		if err != nil {
			return nil, err
		}
	}
	return &both, nil
}
