package report

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
)

// Report groups costs as the query asks. A closed month shows its statement's lines.
func (s *Service) Report(ctx context.Context, query model.ReportQuery) (model.Report, error) {
	for _, dimension := range []model.Dimension{model.DimDay, model.DimHour} {
		if _, filtered := query.Filter[dimension]; filtered {
			return model.Report{}, fmt.Errorf("a report cannot filter by %s: give a period", dimension)
		}
	}
	snapshot, err := s.Snapshot(ctx, query.Bill == nil)
	if err != nil {
		return model.Report{}, err
	}
	book, err := snapshot.Book(ctx, query)
	if err != nil {
		return model.Report{}, err
	}
	outlook := query.Outlook && query.Month != "" && !slices.Contains(query.By, model.DimMonth)
	report, err := book.Report(ctx, query.By, query.Filter, outlook)
	if err != nil || !report.HasForecast {
		return report, err
	}
	if book, err = snapshot.earlierBook(ctx, query); err != nil {
		return model.Report{}, err
	}
	previous, err := book.Report(ctx, query.By, query.Filter, false)
	billing.AddPrevious(&report, &previous)
	return report, err
}

// quantities is Report for those who need no costs.
func (s *Snapshot) quantities(ctx context.Context, query model.ReportQuery) ([]model.ReportRow, error) {
	book, err := s.Book(ctx, query)
	if err != nil {
		return nil, err
	}
	return book.Quantities(ctx, query.By, query.Filter)
}

// Book prices the months that a query is about.
func (s *Snapshot) Book(ctx context.Context, query model.ReportQuery) (*billing.Book, error) {
	scope, usage, err := s.scope(ctx, query)
	if err != nil {
		return nil, err
	}
	return billing.Open(ctx, usage, scope)
}

// earlierBook opens the month before the query's, or the period of the same length before it.
func (s *Snapshot) earlierBook(ctx context.Context, query model.ReportQuery) (*billing.Book, error) {
	from, to := query.Period.From, query.Period.To
	switch month := model.MonthOf(from, s.zone); {
	case query.Month != "":
		query.Month = query.Month.Add(-1)
	case query.Period == month.Interval(s.zone):
		query.Month = month.Add(-1)
	default:
		from = from.Floor(model.Quarter)
		query.Period = model.Interval{From: max(from-(to-from), model.EarliestTime), To: from}
	}
	scope, usage, err := s.scope(ctx, query)
	if err != nil {
		return nil, err
	}
	// A month without requests is nothing to compare with.
	scope.OnlyActive = true
	return billing.Open(ctx, usage, scope)
}

// PriceMonth prices the usage that is stored for a cluster's month on any basis, whether the month is closed or not.
// Pools that the basis has are kept. It does not bring usage up to date first.
func (s *Service) PriceMonth(ctx context.Context, cluster string, basis *model.Basis) (model.PricedMonth, error) {
	config := &basis.Config
	terms := billing.Terms{Cluster: cluster, Month: basis.Month, Period: basis.Period, Config: config, Method: config.Method, Now: model.MicrosOf(s.now())}
	if basis.Pools.Method != "" {
		terms.Settled = &basis.Pools
	}
	if config.Owners.Label != "" {
		labels, err := s.store.Fleet().NamespaceHistory(ctx, cluster)
		if err != nil {
			return model.PricedMonth{}, err
		}
		terms.Labels = ownerLabels(labels, config.Owners.Label)
	}
	usage, err := s.store.Fleet().ReadUsage(ctx, cluster, basis.Period)
	if err != nil {
		return model.PricedMonth{}, err
	}
	return billing.Price(ctx, usage, terms)
}
