package report

import (
	"cmp"
	"context"
	"errors"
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
	snapshot.abstracts = billing.FitsAbstracts(query)
	book, err := snapshot.Book(ctx, query)
	if err != nil {
		return model.Report{}, err
	}
	query.Outlook = query.Outlook && query.Month != "" && query.LastMonth == "" && !slices.Contains(query.By, model.DimMonth)
	var earlier *billing.Book
	if (query.Compare != nil || query.Outlook && book.Running()) && !slices.ContainsFunc(query.By, model.Dimension.IsTime) {
		if earlier, err = snapshot.earlierBook(ctx, query, book); err != nil {
			return model.Report{}, err
		}
	}
	return book.Answer(ctx, query, earlier)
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

// earlierBook opens what a query is compared with: by default as many months, or as much time, just before its book.
// It is nil if the query has no start.
func (s *Snapshot) earlierBook(ctx context.Context, query model.ReportQuery, book *billing.Book) (*billing.Book, error) {
	from, to := query.Period.From.Floor(model.Quarter), cmp.Or(query.Period.To, book.Period().To)
	switch months, whole := model.MonthsOf(model.Interval{From: from, To: to}, s.zone); {
	case query.Compare != nil && *query.Compare != model.Comparison{}:
		query.SetMonths(query.Compare.Months)
		query.Period = query.Compare.Period
	case query.Month != "":
		query.SetMonths(query.Months().Before())
	case from == 0 || to == 0:
		return nil, nil
	case whole:
		query.SetMonths(months.Before())
	default:
		query.Period = model.Interval{From: max(from-(to-from), model.EarliestTime), To: from}
	}
	scope, usage, err := s.scope(ctx, query)
	if err != nil {
		return nil, err
	}
	// A month without requests is nothing to compare with.
	scope.OnlyActive = true
	earlier, err := billing.Open(ctx, usage, scope)
	// Nor is one in several currencies.
	if errors.As(err, new(model.Unanswerable)) {
		return nil, nil
	}
	return earlier, err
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
		terms.Labels = ownerLabels(labels, &config.Owners)
	}
	usage, err := s.store.Fleet().ReadUsage(ctx, cluster, basis.Period)
	if err != nil {
		return model.PricedMonth{}, err
	}
	return billing.Price(ctx, usage, terms)
}
