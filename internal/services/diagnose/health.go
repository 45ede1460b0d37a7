package diagnose

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

const (
	// maxObserved bounds the scrapes that one answer holds in memory.
	maxObserved = 62 * model.Day

	breachesWithCallers = 50
	callersPerBreach    = 5
)

// ObservedClusters lists the clusters that have requests or scrapes, by name.
func (s *Service) ObservedClusters(ctx context.Context) ([]string, error) {
	withFacts, err := s.reports.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	scraped, err := s.store.ScrapedClusters(ctx)
	return slices.Compact(slices.Sorted(slices.Values(append(withFacts, scraped...)))), err
}

// Health evaluates a cluster at the period's last scrape, and throughout the period. A period without
// a start is the day up to that scrape, and one without an end is open.
func (s *Service) Health(ctx context.Context, cluster string, period model.Interval) (model.Health, error) {
	settings := &s.config().Health
	scraped, err := s.scrapedPart(ctx, cluster, period, model.Day)
	if err != nil {
		return model.Health{}, err
	}
	vitals, err := s.vitals(ctx, cluster, scraped, advise.HealthStep(settings, scraped))
	if err != nil {
		return model.Health{}, err
	}
	health := vitals.Health(settings, scraped)
	health.Cluster = cluster
	for i := range health.Breaches[:min(len(health.Breaches), breachesWithCallers)] {
		breach := &health.Breaches[i]
		during := model.Interval{From: model.MicrosOf(breach.From), To: model.MicrosOf(breach.To)}
		// Of a long breach, the hour around its worst moment tells most.
		during.From = max(during.From, min(model.MicrosOf(breach.WorstAt)-model.Hour/2, during.To-model.Hour))
		during.To = min(during.To, during.From+model.Hour)
		if breach.Callers, err = s.store.HeaviestCallers(ctx, cluster, during, callersPerBreach); err != nil {
			return model.Health{}, err
		}
	}
	return health, nil
}

// scrapedPart narrows a period to its scrapes, or to zero. Without a start, it has the usual length.
func (s *Service) scrapedPart(ctx context.Context, cluster string, period model.Interval, usual model.Micros) (model.Interval, error) {
	scraped, err := s.store.ScrapedSpan(ctx, cluster, "", model.Interval{From: period.From, To: cmp.Or(period.To, model.LatestTime)})
	if period.From != 0 {
		usual = maxObserved
	}
	scraped.From = max(scraped.From, scraped.To-usual)
	return scraped, err
}

// vitals reads the scrapes of a period and of the longest window before it. They are thinned to one a
// step, except in the last window, which gives the current state.
func (s *Service) vitals(ctx context.Context, cluster string, period model.Interval, step model.Micros) (*advise.Vitals, error) {
	if period.To == 0 {
		return advise.NewVitals(nil), nil
	}
	wholeFrom := period.From
	if step >= model.Minute {
		wholeFrom = period.To
	}
	step = max(step, model.Minute)
	// Of the step in which a window begins, any scrape may be its baseline.
	wholeFrom = (wholeFrom - s.config().Health.WindowLength()).Floor(step)
	around := model.Interval{From: period.From - 2*model.Hour, To: period.To}
	scrapes, err := s.store.Vitals(ctx, cluster, around, step, wholeFrom)
	return advise.NewVitals(scrapes), err
}
