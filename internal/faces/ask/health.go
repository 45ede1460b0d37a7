package ask

import (
	"cmp"
	"context"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// observed chooses the one cluster and the time that a question looks at.
type observed struct {
	cluster string
	period  query.Period
}

func (o *observed) declare(f *Flags, usual string) {
	f.StringVar(&o.cluster, "cluster", "", "`name` of the cluster (default: the only one)")
	f.Period(&o.period, usual)
}

func (o *observed) resolve(ctx context.Context, source access.Source, config *model.Config) (cluster string, period model.Interval, err error) {
	if period, err = o.period.Interval(config); err == nil {
		cluster, err = source.ChooseCluster(ctx, o.cluster)
	}
	return cluster, period, err
}

// Health asks for a control plane's score.
type Health struct {
	observed
	// Period is set by Answer. A bound that is zero is open.
	Period model.Interval
}

func (q *Health) Declare(f *Flags) { q.declare(f, "the day up to the last scrape") }

func (q *Health) Check() error { return q.period.Check() }

func (q *Health) Answer(ctx context.Context, source access.Source, config *model.Config) (model.Health, error) {
	clusters, err := source.WholeClusters()
	if err != nil {
		return model.Health{}, err
	}
	var cluster string
	if cluster, q.Period, err = q.resolve(ctx, source, config); err != nil {
		return model.Health{}, err
	}
	return clusters.Health(ctx, cluster, q.Period)
}

func (q *Health) Formats() []Format[model.Health] {
	return []Format[model.Health]{asJSON(view.HealthJSON)}
}

// FleetHealth asks for every cluster's score.
type FleetHealth struct{ period query.Period }

func (q *FleetHealth) Declare(f *Flags) { f.Period(&q.period, "each cluster's last scrape") }

func (q *FleetHealth) Check() error { return q.period.Check() }

func (q *FleetHealth) Answer(ctx context.Context, source access.Source, config *model.Config) (model.FleetHealth, error) {
	clusters, err := source.WholeClusters()
	period, periodErr := q.period.Interval(config)
	if err := cmp.Or(err, periodErr); err != nil {
		return model.FleetHealth{}, err
	}
	return clusters.FleetHealth(ctx, period)
}

func (q *FleetHealth) Formats() []Format[model.FleetHealth] {
	return []Format[model.FleetHealth]{asJSON(view.FleetHealthJSON)}
}
