package pipeline

import (
	"context"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

// Checkup checks each cluster that has facts or settings, by the last day for which it has requests.
func (p *Pipeline) Checkup(ctx context.Context) ([]model.Check, error) {
	clusters, err := p.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	clusters = slices.AppendSeq(clusters, maps.Keys(p.Config().Clusters))
	slices.Sort(clusters)
	// Settings are judged as they apply today, so closed months count as open.
	a, err := p.readAlmanac(ctx, p.Config(), false)
	if err != nil {
		return nil, err
	}
	var checks []model.Check
	for _, cluster := range slices.Compact(clusters) {
		checkup, err := p.readCheckup(ctx, a, cluster)
		if err != nil {
			return nil, err
		}
		for _, check := range checkup.Checks() {
			check.Cluster = cluster
			checks = append(checks, check)
		}
	}
	return checks, nil
}

func (p *Pipeline) readCheckup(ctx context.Context, a *almanac, cluster string) (c advise.Checkup, err error) {
	c.Config, c.Now = a.config, a.now
	c.Labelled = slices.ContainsFunc(a.labels[cluster], func(change model.NamespaceChange) bool { return change.Labels[a.config.Owners.Label] != "" })
	if c.StaleHours, err = p.StaleHours(ctx, cluster); err != nil {
		return c, err
	}
	held, err := p.store.HeldByHour(ctx, cluster)
	if err != nil || len(held) == 0 {
		return c, err
	}
	end := slices.Max(slices.Collect(maps.Keys(held))) + model.Hour
	day := model.Interval{From: end - model.Day, To: end}
	if c.Coverage, err = p.Coverage(ctx, cluster, day); err != nil {
		return c, err
	}
	book, err := p.openBook(ctx, a, model.ReportQuery{Period: day, Filter: model.Filter{model.DimCluster: {cluster}}})
	if err != nil {
		return c, err
	}
	if c.Owners, err = book.Report(ctx, []model.Dimension{model.DimTeam, model.DimNamespace}, nil, false); err != nil {
		return c, err
	}
	c.Writers, err = book.Report(ctx, []model.Dimension{model.DimUser, model.DimNamespace, model.DimTargetNamespace}, nil, false)
	return c, err
}

// StoreStatus returns ClickHouse's version, and the space on its fullest disk.
func (p *Pipeline) StoreStatus(ctx context.Context) (model.StoreStatus, error) {
	return p.store.Status(ctx)
}
