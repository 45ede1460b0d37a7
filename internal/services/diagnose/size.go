package diagnose

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

const (
	usualSizePeriod = 7 * model.Day
	daysSizedAtOnce = 4
	countsPerDay    = 200
)

// Size recommends resources from a period's peaks. A period without a start is the last week that has data.
// Each day is measured by itself, so no period needs less than a day within it.
func (s *Service) Size(ctx context.Context, cluster string, period model.Interval, plan model.SizePlan) (model.Size, error) {
	zone, err := s.config().Location()
	if err != nil {
		return model.Size{}, err
	}
	period.To = cmp.Or(period.To, model.MicrosOf(s.now())+model.ClockSlack)
	scraped, err := s.store.ScrapedSpan(ctx, cluster, "", period)
	if err != nil {
		return model.Size{}, err
	}
	if period.From == 0 {
		scraped.From = max(scraped.From, scraped.To-usualSizePeriod)
	}
	held, err := s.store.HeldByHour(ctx, cluster)
	if err != nil {
		return model.Size{}, err
	}
	logged := loggedPart(held, period)
	observed := cmp.Or(scraped, logged)
	if observed.To == 0 {
		return advise.Size(advise.SizeEvidence{}, plan), nil
	}
	var evidence, fromScrapes advise.SizeEvidence
	var counted, fromLog []model.SizeFigure
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		fromScrapes, err = s.scrapedEvidence(ctx, cluster, localDays(scraped, zone))
		return err
	})
	group.Go(func() (err error) {
		counted, err = s.inventoryFigures(ctx, cluster, scraped, logged)
		return err
	})
	if logged.To != 0 {
		group.Go(func() (err error) {
			fromLog, err = s.loggedFigures(ctx, cluster, busiestHours(held, localDays(logged, zone)))
			return err
		})
		group.Go(func() (err error) {
			evidence.Metered, err = s.meteredTime(ctx, cluster, logged, held)
			return err
		})
		group.Go(func() (err error) {
			evidence.ByTeam, err = s.usageByTeam(ctx, cluster, logged)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return model.Size{}, err
	}
	evidence.Then(fromScrapes)
	evidence.Figures = slices.Concat(evidence.Figures, counted, fromLog)
	size := advise.Size(evidence, plan)
	size.Cluster, size.From, size.To = cluster, observed.From.Time(), observed.To.Time()
	return size, nil
}

// localDays cuts a period at each midnight.
func localDays(period model.Interval, zone *time.Location) (days []model.Interval) {
	for period.From < period.To {
		end := min(period.To, model.DateOf(period.From, zone).Interval(zone).To)
		days, period.From = append(days, model.Interval{From: period.From, To: end}), end
	}
	return days
}

func (s *Service) scrapedEvidence(ctx context.Context, cluster string, days []model.Interval) (all advise.SizeEvidence, err error) {
	each := make([]advise.SizeEvidence, len(days))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(daysSizedAtOnce)
	for i, day := range days {
		group.Go(func() (err error) {
			each[i], err = s.scrapedDay(ctx, cluster, day)
			return err
		})
	}
	err = group.Wait()
	for _, day := range each {
		all.Then(day)
	}
	return all, err
}

func (s *Service) scrapedDay(ctx context.Context, cluster string, day model.Interval) (evidence advise.SizeEvidence, err error) {
	scraped, err := s.store.ScrapedSpan(ctx, cluster, "", day)
	if err != nil || scraped.To == 0 {
		return evidence, err
	}
	vitals, err := s.vitals(ctx, cluster, scraped, advise.SizeStep)
	if err != nil {
		return evidence, err
	}
	evidence = vitals.SizeEvidence(&s.config().Health, scraped)
	objects, err := s.store.PeakObjects(ctx, cluster, scraped, max(model.Second, (scraped.To-scraped.From)/countsPerDay))
	evidence.Figures = append(evidence.Figures, advise.CountFigures(objects, model.FromMetrics)...)
	return evidence, err
}

// inventoryFigures takes the inventories from a day before the first observation until an hour after the last.
func (s *Service) inventoryFigures(ctx context.Context, cluster string, scraped, logged model.Interval) ([]model.SizeFigure, error) {
	first := min(cmp.Or(scraped.From, logged.From), cmp.Or(logged.From, scraped.From))
	objects, err := s.store.PeakInventory(ctx, cluster, model.Interval{From: first - model.Day, To: max(scraped.To, logged.To) + model.Hour})
	return advise.CountFigures(objects, model.FromInventory), err
}

// loggedPart narrows a period to the hours that hold requests, or to zero.
func loggedPart(held map[model.Micros]int64, period model.Interval) model.Interval {
	hours := slices.DeleteFunc(slices.Sorted(maps.Keys(held)), func(hour model.Micros) bool {
		return hour+model.Hour <= period.From || hour >= period.To
	})
	if len(hours) == 0 {
		return model.Interval{}
	}
	end := min(period.To, hours[len(hours)-1]+model.Hour)
	if period.From == 0 {
		hours = slices.DeleteFunc(hours, func(hour model.Micros) bool { return hour < end-usualSizePeriod })
	}
	return model.Interval{From: max(period.From, hours[0]), To: end}
}

// busiestHours has one for each day that holds requests.
func busiestHours(held map[model.Micros]int64, days []model.Interval) (hours []model.Interval) {
	for _, day := range days {
		busiest := day.From.Floor(model.Hour)
		for hour := busiest; hour < day.To; hour += model.Hour {
			if held[hour] > held[busiest] {
				busiest = hour
			}
		}
		if held[busiest] > 0 {
			hours = append(hours, model.Interval{From: max(day.From, busiest), To: min(day.To, busiest+model.Hour)})
		}
	}
	return hours
}

func (s *Service) loggedFigures(ctx context.Context, cluster string, hours []model.Interval) ([]model.SizeFigure, error) {
	peaks, err := s.store.Fleet().LoggedPeaks(ctx, cluster, hours)
	if err != nil {
		return nil, err
	}
	objects, err := s.store.Fleet().LoggedObjects(ctx, cluster, hours)
	return append(advise.SizeFigures(peaks, model.FromAuditLog), advise.CountFigures(objects, model.FromAuditLog)...), err
}

func (s *Service) usageByTeam(ctx context.Context, cluster string, period model.Interval) (map[string]model.Quantities, error) {
	report, err := s.reports.Report(ctx, model.ReportQuery{
		Period: period, By: []model.Dimension{model.DimTeam}, Filter: model.Filter{model.DimCluster: {cluster}},
	})
	byTeam := map[string]model.Quantities{}
	for _, row := range report.Rows {
		byTeam[row.Values[0]] = row.Quantities
	}
	return byTeam, err
}

// meteredTime runs from the first request of the usage that a report on logged shows to the last, less the hours without any.
func (s *Service) meteredTime(ctx context.Context, cluster string, logged model.Interval, held map[model.Micros]int64) (metered model.Micros, err error) {
	logged = model.Interval{From: logged.From.Floor(model.Quarter), To: (logged.To + model.Quarter - 1).Floor(model.Quarter)}
	extent, err := s.store.RequestExtent(ctx, cluster, logged)
	// Usage outlasts its requests, and then only its hours are known.
	if extent.From >= logged.From+model.Hour || extent.To == 0 {
		extent.From = logged.From
	}
	if extent.To <= logged.To-model.Hour || extent.To == 0 {
		extent.To = logged.To
	}
	for hour := range held {
		metered += max(0, min(hour+model.Hour, extent.To)-max(hour, extent.From))
	}
	return metered, err
}
