package access

import (
	"context"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Shared puts a cache in front of the slow answers of a source, and bounds how many are fetched at once.
func Shared(s Source) Source {
	c, light, front := newCache(heavyLine()), newCache(lightLine()), s
	front.Report = func(ctx context.Context, query model.ReportQuery) (model.Report, error) {
		// Those who wait for their turn together then share the reading of a month.
		query.AskedAt = time.Now()
		return cached(ctx, c, briefly, query, s.Report)
	}
	front.Holdings, front.ChooseCluster = remember(light, briefly, s.Holdings), remember(light, briefly, s.ChooseCluster)
	front.Requests, front.Findings = remember(c, briefly, s.Requests), remember(c, forLong, s.Findings)
	front.Explain, front.Chargeback = remember(c, briefly, s.Explain), rememberPairs(c, briefly, s.Chargeback)
	front.UsageDays, front.Usage = rememberPairs(light, briefly, s.UsageDays), inTurn(c.line, s.Usage)
	front.Size = func(ctx context.Context, cluster string, period model.Interval, plan model.SizePlan) (model.Size, error) {
		return cached(ctx, c, forLong, []any{cluster, period, plan}, func(ctx context.Context, _ []any) (model.Size, error) {
			return s.Size(ctx, cluster, period, plan)
		})
	}
	front.Top, front.Budgets = remember(light, momentarily, s.Top), remember(c, briefly, s.Budgets)
	front.FindingHistory = remember(light, briefly, s.FindingHistory)
	if s.Clusters != nil {
		front.Clusters = new(*s.Clusters)
		front.Clusters.FleetHealth = remember(c, forAWhile, s.Clusters.FleetHealth)
		front.Clusters.Health, front.Clusters.Coverage = rememberPairs(c, forAWhile, s.Clusters.Health), rememberPairs(c, briefly, s.Clusters.Coverage)
		front.Clusters.Status = remember(light, briefly, s.Clusters.Status)
	}
	return front
}

func remember[Query, Answer any](c *cache, life lifetime, fetch func(context.Context, Query) (Answer, error)) func(context.Context, Query) (Answer, error) {
	return func(ctx context.Context, query Query) (Answer, error) { return cached(ctx, c, life, query, fetch) }
}

func rememberPairs[A, B, Answer any](c *cache, life lifetime, fetch func(context.Context, A, B) (Answer, error)) func(context.Context, A, B) (Answer, error) {
	return func(ctx context.Context, a A, b B) (Answer, error) {
		return cached(ctx, c, life, []any{a, b}, func(ctx context.Context, _ []any) (Answer, error) { return fetch(ctx, a, b) })
	}
}

// inTurn suits answers that are too large to keep.
func inTurn[Query, Answer any](line *line, fetch func(context.Context, Query) (Answer, error)) func(context.Context, Query) (Answer, error) {
	return func(ctx context.Context, query Query) (none Answer, err error) {
		leave, err := line.enter(ctx)
		if err != nil {
			return none, err
		}
		defer leave()
		return fetch(ctx, query)
	}
}
