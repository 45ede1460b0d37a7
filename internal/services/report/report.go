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
func (s *Service) Report(ctx context.Context, query model.ReportQuery) (report model.Report, err error) {
	for _, dimension := range []model.Dimension{model.DimDay, model.DimHour} {
		if _, filtered := query.Filter[dimension]; filtered {
			return report, fmt.Errorf("a report cannot filter by %s: give a period", dimension)
		}
	}
	query.Outlook = query.Outlook && query.Month != "" && query.LastMonth == "" && !slices.Contains(query.By, model.DimMonth)
	// The books are the same for any team and any grouping.
	subject := model.ReportQuery{
		Month: query.Month, LastMonth: query.LastMonth, Period: query.Period, Bill: query.Bill, Compare: query.Compare,
		Filter: only(query.Filter, model.DimCluster, model.DimMonth),
	}
	begin := func() (*books, error) {
		snapshot, err := s.Snapshot(ctx, query.Bill == nil)
		return &books{snapshot: snapshot}, err
	}
	err = s.books.use(subject, query.AskedAt, begin, func(b *books) (err error) {
		report, err = b.answer(ctx, subject, query)
		return err
	})
	return report, err
}

func only(filter model.Filter, dimensions ...model.Dimension) model.Filter {
	kept := model.Filter{}
	for _, dimension := range dimensions {
		if values, filtered := filter[dimension]; filtered {
			kept[dimension] = values
		}
	}
	return kept
}

// books are a report's own, and the one that it is compared with. Each is opened when first needed.
type books struct {
	snapshot     *Snapshot
	own, earlier *billing.Book
}

func (b *books) answer(ctx context.Context, subject, query model.ReportQuery) (model.Report, error) {
	b.snapshot.abstracts = billing.FitsAbstracts(query)
	serves := func(book *billing.Book) bool { return book != nil && (b.snapshot.abstracts || !book.HasAbstracts()) }
	if !serves(b.own) {
		own, err := b.snapshot.Book(ctx, subject)
		if err != nil {
			return model.Report{}, err
		}
		b.own = own
	}
	if compares := query.Compare != nil || query.Outlook && b.own.Running(); !compares || slices.ContainsFunc(query.By, model.Dimension.IsTime) {
		return b.own.Answer(ctx, query, nil)
	}
	if !serves(b.earlier) {
		earlier, err := b.snapshot.earlierBook(ctx, subject, b.own)
		if err != nil {
			return model.Report{}, err
		}
		b.earlier = earlier
	}
	return b.own.Answer(ctx, query, b.earlier)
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
	case query.Compare.IsNamed():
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
