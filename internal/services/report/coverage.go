package report

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

// inFlight is how long a request may take to show in usage: the apiserver's batching and retries, and recomputation.
const inFlight = 5 * model.Minute

// Coverage compares what is stored for the period's whole UTC hours with the apiserver's audit counters.
// A bound that is zero is open.
func (s *Service) Coverage(ctx context.Context, cluster string, period model.Interval) (model.Coverage, error) {
	period.To = cmp.Or(period.To, model.LatestTime)
	usage, err := s.store.Fleet().ReadUsage(ctx, cluster, period)
	if err != nil {
		return model.Coverage{}, err
	}
	wholeHours := model.Interval{From: period.From.Floor(model.Hour), To: (period.To - 1).Floor(model.Hour) + model.Hour}
	held, err := usage.HeldByHour(ctx, cluster, wholeHours)
	if err != nil {
		return model.Coverage{}, err
	}
	logged, err := s.store.Fleet().RequestHours(ctx, cluster)
	if err != nil {
		return model.Coverage{}, err
	}
	// The first and last hours are known by their usage inside the period, so that one whose usage is on its way is not silent.
	marks := slices.Collect(maps.Keys(held))
	for _, hour := range []model.Micros{logged.From, logged.To - model.Hour} {
		if logged.To != 0 && !wholeHours.Contains(hour) {
			marks = append(marks, hour)
		}
	}
	counters, err := s.auditCounters(ctx, cluster, marks, model.Interval{From: period.From - model.Hour, To: period.To + model.Hour})
	if err != nil {
		return model.Coverage{}, err
	}
	hours := model.Interval{From: model.LatestTime}
	include := func(at model.Micros) {
		hours = model.Interval{From: min(hours.From, at.Floor(model.Hour)), To: max(hours.To, at.Floor(model.Hour)+model.Hour)}
	}
	for _, hour := range marks {
		include(hour)
	}
	for _, hour := range counters {
		// An apiserver without an audit policy counts nothing.
		if hour.Last.Events > hour.First.Events {
			include(hour.First.At)
		}
	}
	hours = model.Interval{From: max(hours.From, wholeHours.From), To: min(hours.To, wholeHours.To)}
	coverage := advise.Coverage(hours, held, counters)
	coverage.Cluster = cluster
	return coverage, nil
}

func (s *Service) auditCounters(ctx context.Context, cluster string, hours []model.Micros, period model.Interval) ([]model.AuditCounters, error) {
	if scraped, err := s.store.ScrapedSpan(ctx, cluster, model.APIServer, period); err != nil || scraped.To == 0 {
		return nil, err
	}
	due, err := s.comparableTime(ctx, cluster, hours)
	if err != nil {
		return nil, err
	}
	return s.store.AuditCounters(ctx, cluster, model.Interval{From: max(due.From, period.From), To: min(due.To, period.To)})
}

// comparableTime is when requests should be held: from the first that is, until those still on their way.
func (s *Service) comparableTime(ctx context.Context, cluster string, hours []model.Micros) (model.Interval, error) {
	// Times are rounded where they can be, so that clusters ask the same and share their queries.
	settled := model.Interval{To: model.MicrosOf(s.now()).Floor(model.Minute) - inFlight}
	if len(hours) == 0 {
		return settled, nil
	}
	logged, err := s.store.LoggedSpan(ctx, cluster, slices.Min(hours), slices.Max(hours))
	if err != nil {
		return settled, err
	}
	settled.From = logged.From
	// Imported scrapes reach a little past their log. If they go on for longer, requests have stopped arriving.
	later, err := s.store.ScrapedSpan(ctx, cluster, model.APIServer, model.Interval{From: slices.Max(hours), To: model.LatestTime})
	if later.To <= logged.To+inFlight {
		settled.To = min(settled.To, logged.To)
	}
	return settled, err
}
