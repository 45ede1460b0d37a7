package diagnose

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

const usualSizePeriod = 7 * model.Day

// Size recommends resources from a period's peaks. A period without a start is the last week that has data.
func (s *Service) Size(ctx context.Context, cluster string, period model.Interval, plan model.SizePlan) (model.Size, error) {
	scraped, err := s.scrapedPart(ctx, cluster, period, usualSizePeriod)
	if err != nil {
		return model.Size{}, err
	}
	evidence, err := s.scrapedEvidence(ctx, cluster, scraped)
	if err != nil {
		return model.Size{}, err
	}
	held, err := s.store.HeldByHour(ctx, cluster)
	if err != nil {
		return model.Size{}, err
	}
	logged, busiestHour := loggedPart(held, period)
	observed := cmp.Or(scraped, logged)
	if observed.To == 0 {
		return advise.Size(evidence, plan), nil
	}
	inventory, err := s.store.LatestInventory(ctx, cluster, model.Interval{From: observed.From - model.Day, To: observed.To + model.Hour})
	if err != nil {
		return model.Size{}, err
	}
	if inventory != nil {
		objects := map[string]int64{}
		for _, count := range inventory.Counts {
			objects[model.GroupResource(count.Group, count.Resource)] += count.Objects
		}
		evidence.Figures = append(evidence.Figures, advise.CountFigures(objects, model.FromInventory)...)
	}
	if logged.To != 0 {
		if evidence.Metered, err = s.meteredTime(ctx, cluster, logged, held); err != nil {
			return model.Size{}, err
		}
		if err := s.addLoggedEvidence(ctx, cluster, logged, busiestHour, &evidence); err != nil {
			return model.Size{}, err
		}
	}
	size := advise.Size(evidence, plan)
	size.Cluster, size.From, size.To = cluster, observed.From.Time(), observed.To.Time()
	return size, nil
}

func (s *Service) scrapedEvidence(ctx context.Context, cluster string, scraped model.Interval) (advise.SizeEvidence, error) {
	if scraped.To == 0 {
		return advise.SizeEvidence{}, nil
	}
	vitals, err := s.vitals(ctx, cluster, scraped, advise.SizeStep(scraped))
	if err != nil {
		return advise.SizeEvidence{}, err
	}
	evidence := vitals.SizeEvidence(&s.config().Health, scraped)
	const countsPerPeriod = 500
	objects, err := s.store.PeakObjects(ctx, cluster, scraped, max(model.Second, (scraped.To-scraped.From)/countsPerPeriod))
	evidence.Figures = append(evidence.Figures, advise.CountFigures(objects, model.FromMetrics)...)
	return evidence, err
}

// loggedPart narrows a period to the hours that hold requests, or to zero.
func loggedPart(held map[model.Micros]int64, period model.Interval) (logged, busiestHour model.Interval) {
	period.To = cmp.Or(period.To, model.LatestTime)
	hours := slices.DeleteFunc(slices.Sorted(maps.Keys(held)), func(hour model.Micros) bool {
		return hour+model.Hour <= period.From || hour >= period.To
	})
	if len(hours) == 0 {
		return logged, busiestHour
	}
	end := min(period.To, hours[len(hours)-1]+model.Hour)
	if period.From == 0 {
		hours = slices.DeleteFunc(hours, func(hour model.Micros) bool { return hour < end-usualSizePeriod })
	}
	busiest := slices.MaxFunc(hours, func(a, b model.Micros) int { return cmp.Compare(held[a], held[b]) })
	return model.Interval{From: max(period.From, hours[0]), To: end},
		model.Interval{From: max(period.From, busiest), To: min(end, busiest+model.Hour)}
}

func (s *Service) addLoggedEvidence(ctx context.Context, cluster string, logged, busiestHour model.Interval, evidence *advise.SizeEvidence) error {
	peaks, err := s.store.LoggedPeaks(ctx, cluster, busiestHour)
	if err != nil {
		return err
	}
	objects, err := s.store.LoggedObjects(ctx, cluster, busiestHour)
	if err != nil {
		return err
	}
	evidence.Figures = slices.Concat(evidence.Figures,
		advise.SizeFigures(peaks, model.FromAuditLog), advise.CountFigures(objects, model.FromAuditLog))
	report, err := s.reports.Report(ctx, model.ReportQuery{
		Period: logged, By: []model.Dimension{model.DimTeam}, Filter: model.Filter{model.DimCluster: {cluster}},
	})
	evidence.ByTeam = map[string]model.Quantities{}
	for _, row := range report.Rows {
		evidence.ByTeam[row.Values[0]] = row.Quantities
	}
	return err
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
