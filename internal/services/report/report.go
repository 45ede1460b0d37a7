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
	subject := subjectOf(query)
	err = s.books.use(subject, query.AskedAt, func() (*books, error) { return s.openBooks(ctx, subject) }, func(b *books) (err error) {
		var earlier *billing.Book
		if (query.Compare != nil || query.Outlook && b.own.Running()) && !slices.ContainsFunc(query.By, model.Dimension.IsTime) {
			if earlier, err = b.compared(ctx, subject.Query); err != nil {
				return err
			}
		}
		report, err = b.own.Answer(ctx, query, earlier)
		return err
	})
	return report, err
}

// subject is what decides a report's books. They are the same for any team, and for most groupings.
type subject struct {
	Query     model.ReportQuery
	Abstracts bool
}

func subjectOf(query model.ReportQuery) subject {
	return subject{Abstracts: billing.FitsAbstracts(query), Query: model.ReportQuery{
		Month: query.Month, LastMonth: query.LastMonth, Period: query.Period, Bill: query.Bill, Compare: query.Compare,
		Filter: only(query.Filter, model.DimCluster, model.DimMonth),
	}}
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

// books are a report's own, and the one that it is compared with, which is opened when first needed.
type books struct {
	snapshot     *Snapshot
	own, earlier *billing.Book
}

func (s *Service) openBooks(ctx context.Context, subject subject) (*books, error) {
	snapshot, err := s.Snapshot(ctx, subject.Query.Bill == nil)
	if err != nil {
		return nil, err
	}
	snapshot.abstracts = subject.Abstracts
	own, err := snapshot.Book(ctx, subject.Query)
	return &books{snapshot: snapshot, own: own}, err
}

func (b *books) compared(ctx context.Context, query model.ReportQuery) (*billing.Book, error) {
	if b.earlier != nil {
		return b.earlier, nil
	}
	earlier, err := b.snapshot.earlierBook(ctx, query, b.own)
	if err == nil {
		b.earlier = earlier
	}
	return earlier, err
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
