package ask

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// flagless is embedded by a question that takes nothing.
type flagless struct{}

func (flagless) Declare(*Flags) {}
func (flagless) Check() error   { return nil }

// Pipeline asks how each cluster's requests are arriving.
type Pipeline struct{ flagless }

func (q *Pipeline) Answer(ctx context.Context, source access.Source, _ *model.Config) (p view.Pipeline, err error) {
	clusters, err := source.WholeClusters()
	if err != nil {
		return p, err
	}
	arrivals, err := clusters.Arrivals(ctx, nil)
	if p.Clusters, p.Strays = arrivals.Clusters, arrivals.Strays; err == nil {
		p.Queues, err = clusters.Queues(ctx)
	}
	if err == nil {
		p.Sources, err = clusters.Sources(ctx)
	}
	return p, err
}

func (q *Pipeline) Formats() []Format[view.Pipeline] { return onlyJSON(view.PipelineJSON) }

// Coverage asks how many of a cluster's audited requests are held.
type Coverage struct{ observed }

func (q *Coverage) Declare(f *Flags) { q.declare(f, "the newest day") }

func (q *Coverage) Check() error { return q.period.Check() }

func (q *Coverage) Answer(ctx context.Context, source access.Source, config *model.Config) (c view.Coverage, err error) {
	clusters, err := source.WholeClusters()
	if err != nil {
		return c, err
	}
	cluster, period, err := q.resolve(ctx, source, config)
	if err != nil {
		return c, err
	}
	status, err := clusters.Status(ctx, cluster)
	if err != nil {
		return c, err
	} else if period == (model.Interval{}) {
		period.From = max(0, status.To-model.Day).Floor(model.Hour)
	}
	c.StaleHours, c.Minutes = status.StaleHours, status.Minutes
	c.Coverage, err = clusters.Coverage(ctx, cluster, period)
	return c, err
}

func (q *Coverage) Formats() []Format[view.Coverage] { return onlyJSON(view.CoverageJSON) }
