package pipeline

import (
	"cmp"
	"context"

	"github.com/kubetoll/kubetoll/internal/advise"
	"github.com/kubetoll/kubetoll/internal/model"
)

// inFlight is how long a request may take to show in usage: the apiserver's batching and retries, and recomputation.
const inFlight = 5 * model.Minute

// Coverage compares what is stored for the period's whole UTC hours with the apiserver's audit counters.
// A bound that is zero is open.
func (p *Pipeline) Coverage(ctx context.Context, cluster string, period model.Interval) (model.Coverage, error) {
	period.To = cmp.Or(period.To, model.LatestTime)
	held, err := p.store.HeldByHour(ctx, cluster)
	if err != nil {
		return model.Coverage{}, err
	}
	settled := model.MicrosOf(p.now()) - inFlight
	counters, err := p.store.AuditCounters(ctx, cluster, model.Interval{From: period.From - model.Hour, To: min(period.To+model.Hour, settled)})
	if err != nil {
		return model.Coverage{}, err
	}
	hours := model.Interval{From: model.LatestTime}
	include := func(at model.Micros) {
		hours = model.Interval{From: min(hours.From, at.Floor(model.Hour)), To: max(hours.To, at.Floor(model.Hour)+model.Hour)}
	}
	for hour := range held {
		include(hour)
	}
	for _, hour := range counters {
		// An apiserver without an audit policy counts nothing.
		if hour.Last.Events > hour.First.Events {
			include(hour.First.At)
		}
	}
	hours = model.Interval{From: max(hours.From, period.From.Floor(model.Hour)), To: min(hours.To, (period.To-1).Floor(model.Hour)+model.Hour)}
	coverage := advise.Coverage(hours, held, counters)
	coverage.Cluster = cluster
	return coverage, nil
}
