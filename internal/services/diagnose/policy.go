package diagnose

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

// TryPolicy runs a cluster's stored requests through an audit policy.
func (s *Service) TryPolicy(ctx context.Context, query model.PolicyQuery) (result model.PolicyTrial, err error) {
	cluster, err := s.ChooseCluster(ctx, query.Cluster)
	if err != nil {
		return result, err
	}
	window, err := s.store.RequestExtent(ctx, cluster, model.Interval{From: query.Period.From, To: cmp.Or(query.Period.To, model.MicrosOf(s.now())+model.ClockSlack)})
	if err != nil {
		return result, err
	} else if window.To == 0 {
		return result, model.Mistakef("there are no requests to try the policy on: bring some in with `kubetoll import`, or widen the period")
	}
	if query.Period.From == 0 {
		window.From = max(window.From, window.To-model.DefaultFindingsWindow)
	}
	// Usage is kept by the quarter-hour, so a period that cuts one takes all of it.
	quarters := wholeQuarters(window)
	rules := s.config().Rules()
	trial := advise.NewTrial(query.Logging, func(caller *model.Caller) model.CallerClass { return attribute.Classify(rules, caller) })
	if err := s.eachRequest(ctx, cluster, quarters, query.Progress, trial.Add); err != nil {
		return result, err
	}
	priced, err := s.priceLook(ctx, look{cluster: cluster, window: window})
	if err != nil {
		return result, err
	}
	minutes, err := s.store.MinutesWithRequests(ctx, cluster, quarters)
	if err != nil {
		return result, err
	}
	var usage []model.ReportRow
	if len(trial.Changed()) > 0 {
		if usage, err = priced.book.Quantities(ctx, advise.TrialDimensions(), model.Filter{model.DimCluster: {cluster}}); err != nil {
			return result, err
		}
	}
	prices := priced.prices(s.config(), minutes)
	result = trial.Result(&prices, usage)
	result.Cluster, result.Window = cluster, window
	return result, nil
}

// eachRequest visits those that were received in a window, an hour at a time.
func (s *Service) eachRequest(ctx context.Context, cluster string, window model.Interval, progress func(done, total int), visit func(*model.Request)) error {
	hours, err := s.store.Fleet().HoursWithRequests(ctx, cluster)
	if err != nil {
		return err
	}
	hours = slices.DeleteFunc(hours, func(hour model.Micros) bool { return hour+model.Hour <= window.From || hour >= window.To })
	reader := s.store.Requests(cluster)
	for i, hour := range hours {
		part := model.Interval{From: max(hour, window.From), To: min(hour+model.Hour, window.To)}
		for _, read := range []func(context.Context, model.Interval, func(*model.Request)) error{reader.Calls, reader.Watches, reader.Weak} {
			// A watch is also read in the hour in which it ends.
			err := read(ctx, part, func(r *model.Request) {
				if part.Contains(r.Received) {
					visit(r)
				}
			})
			if err != nil {
				return err
			}
		}
		if progress != nil {
			progress(i+1, len(hours))
		}
	}
	return nil
}
