// Package billing turns usage into money: it finds owners, prices the pools and does all rounding.
//
// A costing holds one cluster's month. Reading it sums usage into holdings, one for each namespace and owner.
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
	// Method finds the pools, unless they were Settled when the month was closed. Empty means fixed.
	Method  model.Method
	Settled *model.Pools
	// Labels holds the history of each namespace's owner label, oldest first.
	Labels map[string][]Label
	Now    model.Micros
	// Posted is set for a closed month. Its lines take the place of those that the usage would give.
	Posted *model.PricedMonth
	// Booked are the corrections and adjustments on a closed month's statement.
	Booked []model.StatementLine
	// EstimatedFrom is set if the bill in Config is that month's, because this month's has not come.
	EstimatedFrom model.Month

	// teams are today's, so that a closed month follows a new parent too.
	teams map[string]model.Team
	// abstract, if set, stands for the month's usage and lines.
	abstract *Abstract
}

// account is whom a line charges.
type account struct{ team, costCenter, namespace, parent string }

func (a account) compare(b account) int {
	return cmp.Or(cmp.Compare(a.team, b.team), cmp.Compare(a.costCenter, b.costCenter), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.parent, b.parent))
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
	// month is all its usage, window the part in the costing's window, and before the part before that.
	month, window, before model.Quantities
}

// stretch is a payer's usage from one cut to the next.
type stretch struct {
	model.UsageSum
	holding *holding
}

// costing is one cluster's month.
type costing struct {
	Terms
	zone *time.Location
	// window is the part of the period that a report asks about.
	window   model.Interval
	owners   *owners
	activity model.Activity
	hours    hours
	pools    model.Pools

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

// readCosting reads a month's usage. With everyone set, it keeps people apart even if no rule is about them.
func readCosting(ctx context.Context, source Source, terms Terms, window model.Interval, everyone bool) (*costing, error) {
	zone, err := terms.Config.Location()
	if err != nil {
		return nil, err
	}
	c := &costing{Terms: terms, zone: zone, window: overlap(window, terms.Period), holdings: map[holdingKey]*holding{}}
	c.owners = newOwners(&c.Terms, zone)
	query := model.UsageQuery{Cluster: c.Cluster, Period: c.Period, BySubject: everyone, Cuts: []model.Micros{window.From, window.To}}
	c.owners.cut(&query)

	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) {
		c.activity, err = source.Activity(ctx, c.Cluster, c.Period)
		return err
	})
	reads.Go(func() error {
		return source.SumUsage(ctx, query, func(sum *model.UsageSum) {
			h := c.holdingOf(sum)
			h.month.Add(sum.Quantities)
			if c.window.Contains(sum.From) {
				h.window.Add(sum.Quantities)
				c.stretches = append(c.stretches, stretch{*sum, h})
			} else if sum.From < c.window.From {
				h.before.Add(sum.Quantities)
			}
		})
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	c.hours, c.pools = sortHours(c.Period, c.activity.Quarters, c.Now), c.choosePools()
	if c.billedSoFar() {
		c.hours.unmetered = c.hours.unmetered[:len(c.hours.unmetered)-c.hours.future]
	} else if c.Config.Cluster(c.Cluster).Bill.Sampled && len(c.hours.metered) > 0 {
		c.hours.unmetered, c.hours.future = nil, 0
	}
	return c, nil
}

func (c *costing) holdingOf(sum *model.UsageSum) *holding {
	key := holdingKey{sum.Namespace, c.owners.find(sum.Payer, sum.From)}
	h := c.holdings[key]
	if h == nil {
		h = &holding{holdingKey: key}
		for _, team := range key.owner.teams {
			h.accounts = append(h.accounts, accountSlice{c.accountOf(team, key.namespace), team.slice})
		}
		c.holdings[key] = h
	}
	return h
}

func (c *costing) accountOf(part teamSlice, namespace string) account {
	return account{part.team, cmp.Or(part.costCenter, c.Config.Teams[part.team].CostCenter), namespace, c.parentOf(part.team)}
}

func (c *costing) accountOfLine(line *model.Line) account {
	return account{line.Team, line.CostCenter, line.Namespace, c.parentOf(line.Team)}
}

// parentOf is the team itself if it has none.
func (c *costing) parentOf(team string) string { return cmp.Or(c.teams[team].Parent, team) }

// quantities sums some of each holding's usage by the accounts that pay for it.
func (c *costing) quantities(usage func(*holding) model.Quantities) map[account]*perDriver {
	sums := make(map[account]*perDriver, len(c.holdings))
	for _, h := range c.holdings {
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
	c, err := readCosting(ctx, source, terms, terms.Period, false)
	if err != nil {
		return model.PricedMonth{}, err
	}
	if err = c.price(); c.Posted == nil {
		c.priced.Gaps = runsOf(c.hours.unmetered)
		c.priced.Namespaces, _ = c.namespacesBehind(newBreakdown(nil, nil), func(*holding) bool { return true })
	}
	return c.priced, err
}

// empty reports whether the month has neither a request nor a statement.
func (c *costing) empty() bool { return len(c.activity.Quarters) == 0 && c.Posted == nil }
