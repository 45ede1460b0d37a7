package diagnose

import (
	"cmp"
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

const (
	// maxObserved bounds the scrapes that are held in memory at once.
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
	scraped, err := s.store.ScrapedSpan(ctx, cluster, "", model.Interval{From: period.From, To: cmp.Or(period.To, model.LatestTime)})
	if err != nil {
		return model.Health{}, err
	}
	if period.From == 0 {
		scraped.From = max(scraped.From, scraped.To-model.Day)
	}
	course, step, vitals := advise.NewCourse(settings, scraped), advise.HealthStep(settings, scraped), advise.NewVitals(nil)
	for from := scraped.From; from < scraped.To; from += maxObserved {
		stretch := model.Interval{From: from, To: min(from+maxObserved, scraped.To)}
		if vitals, err = s.vitals(ctx, cluster, stretch, step); err != nil {
			return model.Health{}, err
		}
		course.Follow(vitals, stretch.To)
	}
	health := course.Health(vitals)
	health.Cluster = cluster
	for i := range health.Breaches {
		// Of what went on at the last scrape, nothing says that it still does.
		health.Breaches[i].Ongoing = health.Breaches[i].Ongoing && !isStale(settings, scraped.To, model.MicrosOf(s.now()))
	}
	naming, ctx := errgroup.WithContext(ctx)
	naming.SetLimit(2)
	for i := range health.Breaches[:min(len(health.Breaches), breachesWithCallers)] {
		naming.Go(func() error { return s.nameCallers(ctx, cluster, &health.Breaches[i]) })
	}
	return health, naming.Wait()
}

func isStale(settings *model.HealthSettings, lastScrape, at model.Micros) bool {
	return at-lastScrape > max(settings.WindowLength(), 5*model.Minute)
}

func (s *Service) nameCallers(ctx context.Context, cluster string, breach *model.Breach) error {
	during := model.Interval{From: model.MicrosOf(breach.From), To: model.MicrosOf(breach.To)}
	// Of a long breach, the hour around its worst moment tells most.
	during.From = max(during.From, min(model.MicrosOf(breach.WorstAt)-model.Hour/2, during.To-model.Hour))
	during.To = min(during.To, during.From+model.Hour)
	loads, err := s.chargedLoads(ctx, []string{cluster}, during, nil)
	advise.NameCallers(breach, loads, advise.TrendStep(during), callersPerBreach)
	return err
}

// FleetHealth gives each cluster's state at its last scrape of a period, whose bounds may be open.
func (s *Service) FleetHealth(ctx context.Context, period model.Interval) (model.FleetHealth, error) {
	settings, fleet := &s.config().Health, model.FleetHealth{Rows: []model.ClusterHealth{}}
	period.To = cmp.Or(period.To, model.LatestTime)
	clusters, err := s.ObservedClusters(ctx)
	if err != nil {
		return fleet, err
	}
	// etcd's leader changes are counted over an hour.
	byCluster, err := s.store.Fleet().LastVitals(ctx, period, []model.Micros{settings.WindowLength(), model.Hour})
	for _, cluster := range clusters {
		state := model.ClusterHealth{Breached: []model.ObjectiveResult{}}
		if scrapes := byCluster[cluster]; len(scrapes) > 0 {
			last := scrapes[len(scrapes)-1].At
			state = advise.NewVitals(scrapes).State(settings, last)
			state.Stale = isStale(settings, last, min(period.To, model.MicrosOf(s.now())))
		}
		state.Cluster = cluster
		fleet.Rows = append(fleet.Rows, state)
	}
	unknownLast := func(state model.ClusterHealth) float64 { return *cmp.Or(state.Score, new(math.Inf(1))) }
	slices.SortStableFunc(fleet.Rows, func(a, b model.ClusterHealth) int { return cmp.Compare(unknownLast(a), unknownLast(b)) })
	return fleet, err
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
