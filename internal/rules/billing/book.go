package billing

import (
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Scope is the money that a report looks at.
type Scope struct {
	// Config is today's. A closed month has its own.
	Config *model.Config
	// Months are sorted by cluster and month.
	Months []Terms
	// Window is the part of the months to report on. A bound that is zero is open.
	Window model.Interval
	// OnlyActive leaves out the open months without a request, even if they have a bill.
	OnlyActive bool
	// Bill, if set, is split over the window's usage. The months must then all be open, under Config.
	Bill *model.Money
}

// Book holds a scope's priced months, from which it answers questions. It is not safe for concurrent use.
type Book struct {
	source   Source
	costings []*costing
	currency model.Currency
	// together is set if one bill was split over all costings, and notional if that bill was made up.
	together, notional bool
}

// Open reads and prices the months of a scope.
func Open(ctx context.Context, source Source, scope Scope) (*Book, error) {
	window := scope.Window
	if window.To == 0 {
		window.To = model.LatestTime + 62*model.Day
	}
	window = model.Interval{From: window.From.Floor(model.Quarter), To: (window.To + model.Quarter - 1).Floor(model.Quarter)}
	months := slices.DeleteFunc(slices.Clone(scope.Months), func(terms Terms) bool {
		shared := overlap(terms.Period, window)
		return shared.From >= shared.To
	})
	b := &Book{source: source, costings: make([]*costing, len(months)), currency: scope.Config.Currency}
	b.notional = scope.Bill == nil && !slices.ContainsFunc(months, func(terms Terms) bool { return terms.pricing() != model.Unpriced })
	b.together = scope.Bill != nil || b.notional

	cores := newCores()
	err := byMonth(ctx, len(months), func(i int) model.Month { return months[i].Month }, func(ctx context.Context, i int) (err error) {
		terms := months[i]
		if terms.teams = scope.Config.Teams; terms.abstract != nil {
			b.costings[i] = abstractCosting(terms)
			return nil
		}
		if b.together {
			terms.Period = overlap(terms.Period, window)
		}
		if b.costings[i], err = readCosting(ctx, source, terms, window, false); err != nil || b.together {
			return err
		}
		return cores.run(b.costings[i].price)
	})
	if err != nil {
		return nil, err
	}
	b.costings = slices.DeleteFunc(b.costings, func(c *costing) bool {
		return c.empty() && (scope.OnlyActive || len(c.priced.Lines) == 0)
	})
	if b.together && len(b.costings) > 0 {
		bill, pricing := notionalBill, model.Unpriced
		if scope.Bill != nil {
			bill, pricing = *scope.Bill, model.SplitBill
		}
		pools := commonPools(b.costings)
		for _, c := range b.costings {
			c.pools = pools
			c.describe(pricing, len(c.hours.metered))
		}
		priceTogether(b.costings, bill, !b.notional)
	}
	return b, b.chooseCurrency()
}

func (b *Book) chooseCurrency() error {
	for i, c := range b.costings {
		if first := b.costings[0]; i > 0 && c.priced.Currency.Code() != b.currency.Code() {
			return model.Unanswerablef("%s of cluster %s is in %s, and %s of cluster %s in %s: report on one at a time",
				first.Month, first.Cluster, b.currency.Code(), c.Month, c.Cluster, c.priced.Currency.Code())
		}
		b.currency = c.priced.Currency
	}
	return nil
}

// Period runs from the first to the last instant that the book covers.
func (b *Book) Period() (period model.Interval) {
	for _, c := range b.costings {
		period = span(period, c.window)
	}
	return period
}

// span returns the shortest interval that holds both. The first may be zero.
func span(a, b model.Interval) model.Interval {
	if a == (model.Interval{}) {
		return b
	}
	return model.Interval{From: min(a.From, b.From), To: max(a.To, b.To)}
}

func (b *Book) months() []model.ReportMonth {
	months := make([]model.ReportMonth, len(b.costings))
	for i, c := range b.costings {
		month := model.ReportMonth{PricedMonth: c.priced, Closed: c.Posted != nil, Drifted: c.drifted, Running: c.window.Contains(c.Now), EstimatedFrom: c.EstimatedFrom}
		if !month.Closed && !anyLabelled(c.Labels) {
			month.MissingLabel = c.Config.Owners.Label
		}
		if b.notional {
			month.Lines = withoutCosts(month.Lines)
		}
		first, _ := slices.BinarySearch(c.activity.Quarters, c.window.From)
		if end, _ := slices.BinarySearch(c.activity.Quarters, c.window.To); first < end {
			month.Used = model.Interval{From: c.activity.Quarters[first], To: c.activity.Quarters[end-1] + model.Quarter}
		}
		if !b.together && !c.billedSoFar() {
			month.FutureHours = wholeHours(c.hours.future)
		}
		if month.WholeBill, month.WholeItems = month.Bill, month.Pools.Items; month.HasBill && !month.Closed && c.Period.Contains(c.Now) {
			// A bill beyond the limit fails the forecast, and here leaves what it is so far.
			if whole, err := c.itemise(int((c.Period.To - c.Period.From) / model.Quarter)); err == nil {
				month.WholeBill, month.WholeItems = whole.total, whole.itemAmounts(month.Currency)
			}
		}
		months[i] = month
	}
	return months
}
