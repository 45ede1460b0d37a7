// Package billing turns usage into money: it finds owners, prices the pools and does all rounding.
//
// A ledger holds one cluster's month. Reading it sums usage into holdings, one for each namespace and owner.
// Pricing turns the holdings into lines. A report then selects part of each line and divides it among rows.
// docs/cost-method.md gives the method in words.
package billing

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/big"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Source is where usage is kept.
type Source interface {
	SumUsage(ctx context.Context, query model.UsageQuery, visit func(*model.UsageSum)) error
	Activity(ctx context.Context, cluster string, period model.Interval) (model.Activity, error)
}

// Terms are all that decides a cluster's month, apart from its usage.
type Terms struct {
	Cluster string
	Month   model.Month
	Period  model.Interval
	Config  *model.Config
	// Labels holds the history of each namespace's owner label, oldest first.
	Labels map[string][]Label
	Now    model.Micros
	// Posted is set for a closed month. Its lines take the place of those that the usage would give.
	Posted *model.PricedMonth
	// Booked are the corrections and adjustments on a closed month's statement.
	Booked []model.StatementLine
}

// account is whom a line charges.
type account struct{ team, costCenter, namespace string }

func (a account) compare(b account) int {
	return cmp.Or(cmp.Compare(a.team, b.team), cmp.Compare(a.costCenter, b.costCenter), cmp.Compare(a.namespace, b.namespace))
}

type accountSlice struct {
	account
	slice
}

type holdingKey struct {
	namespace string
	owner     *owner
}

// holding is the usage of a namespace that has one owner.
type holding struct {
	holdingKey
	// accounts are those that pay for it. They are other namespaces' if the holding is spread.
	accounts []accountSlice
	spread   bool
	// month is all its usage, and window the part in the ledger's window.
	month, window model.Quantities
}

// stretch is a payer's usage from one cut to the next.
type stretch struct {
	model.UsageSum
	holding *holding
}

// ledger is one cluster's month.
type ledger struct {
	Terms
	zone *time.Location
	// window is the part of the period that a report asks about.
	window   model.Interval
	owners   *owners
	activity model.Activity
	hours    hours

	holdings  map[holdingKey]*holding
	stretches []stretch

	priced model.PricedMonth
	// prices are fine amounts for a millionth of a unit.
	prices perDriver
	// drifted is set if a closed month's usage no longer gives its posted lines.
	drifted bool
}

// perDriver holds a big number for each driver. Quantities are in millionths of the driver's unit.
type perDriver [model.DriverCount]big.Int

const millionths = 1_000_000

func inMillionths(quantities model.Quantities) *perDriver {
	var result perDriver
	for d, spec := range model.DriverTable() {
		result[d].Mul(big.NewInt(quantities.Amounts()[d]), big.NewInt(int64(math.Pow10(int(model.QuantityDecimals-spec.Decimals)))))
	}
	return &result
}

// worth is the fine amount that quantities cost at the given prices.
func (q *perDriver) worth(prices *perDriver) *big.Int {
	var sum, term big.Int
	for d := range q {
		sum.Add(&sum, term.Mul(&q[d], &prices[d]))
	}
	return &sum
}

// readLedger reads a month's usage. With everyone set, it keeps people apart even if no rule is about them.
func readLedger(ctx context.Context, source Source, terms Terms, window model.Interval, everyone bool) (*ledger, error) {
	zone, err := terms.Config.Location()
	if err != nil {
		return nil, err
	}
	l := &ledger{Terms: terms, zone: zone, window: overlap(window, terms.Period), holdings: map[holdingKey]*holding{}}
	l.owners = newOwners(&l.Terms, zone)
	query := model.UsageQuery{Cluster: l.Cluster, Period: l.Period, BySubject: everyone, Cuts: []model.Micros{window.From, window.To}}
	l.owners.cut(&query)

	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) {
		l.activity, err = source.Activity(ctx, l.Cluster, l.Period)
		return err
	})
	reads.Go(func() error {
		return source.SumUsage(ctx, query, func(sum *model.UsageSum) {
			h := l.holdingOf(sum)
			h.month.Add(sum.Quantities)
			if l.window.Contains(sum.From) {
				h.window.Add(sum.Quantities)
				l.stretches = append(l.stretches, stretch{*sum, h})
			}
		})
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	l.hours = sortHours(l.Period, l.activity.Quarters, l.Now)
	if l.hourlyPrice() != nil {
		l.hours.unmetered = l.hours.unmetered[:len(l.hours.unmetered)-l.hours.future]
	}
	return l, nil
}

func (l *ledger) holdingOf(sum *model.UsageSum) *holding {
	key := holdingKey{sum.Namespace, l.owners.find(sum.Payer, sum.From)}
	h := l.holdings[key]
	if h == nil {
		h = &holding{holdingKey: key}
		for _, team := range key.owner.teams {
			h.accounts = append(h.accounts, accountSlice{l.accountOf(team.team, key.namespace), team.slice})
		}
		l.holdings[key] = h
	}
	return h
}

func (l *ledger) accountOf(team, namespace string) account {
	return account{team, l.Config.Teams[team].CostCenter, namespace}
}

// quantities sums some of each holding's usage by the accounts that pay for it.
func (l *ledger) quantities(usage func(*holding) model.Quantities) map[account]*perDriver {
	sums := make(map[account]*perDriver, len(l.holdings))
	for _, h := range l.holdings {
		used := inMillionths(usage(h))
		for _, part := range h.accounts {
			sum := sums[part.account]
			if sum == nil {
				sum = new(perDriver)
				sums[part.account] = sum
			}
			for d := range sum {
				sum[d].Add(&sum[d], part.ofBig(&used[d]))
			}
		}
	}
	return sums
}

func wholeMonth(h *holding) model.Quantities { return h.month }
func inWindow(h *holding) model.Quantities   { return h.window }

func sortedAccounts[V any](byAccount map[account]V) []account {
	return slices.SortedFunc(maps.Keys(byAccount), account.compare)
}

// Price prices one cluster's month.
func Price(ctx context.Context, source Source, terms Terms) (model.PricedMonth, error) {
	l, err := readLedger(ctx, source, terms, terms.Period, false)
	if err != nil {
		return model.PricedMonth{}, err
	}
	err = l.price()
	return l.priced, err
}

// empty reports whether the month has neither a request nor a statement.
func (l *ledger) empty() bool { return len(l.activity.Quarters) == 0 && l.Posted == nil }
