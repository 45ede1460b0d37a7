package billing

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// changedCallers bounds the callers that are named as having grown, and as having shrunk.
const changedCallers = 10

// Change splits the change in a subject's cost since an earlier book by its causes.
// It returns nil if the two cannot be compared.
func (b *Book) Change(ctx context.Context, earlier *Book, subject model.Filter) (*model.CostChange, error) {
	if !b.comparable(earlier) {
		return nil, nil
	}
	callers, err := b.Answer(ctx, model.ReportQuery{By: []model.Dimension{model.DimCaller}, Filter: subject, Compare: &model.Comparison{}}, earlier)
	if err != nil {
		return nil, err
	}
	exact, drivers, err := b.causes(ctx, earlier, subject)
	if err != nil {
		return nil, err
	}
	change := &model.CostChange{Before: callers.Before, Previous: callers.Total.Previous, AtPreviousPrices: callers.Total.AtPreviousPrices}
	rounded, left, largest := []*model.Money{&change.Owner, &change.OwnUsage, &change.OthersUsage, &change.Bill}, callers.Total.Cost-change.Previous, 1
	for i := range rounded {
		*rounded[i] = model.Money(math.Round(exact[i]))
		if left -= *rounded[i]; math.Abs(exact[i]) > math.Abs(exact[largest])+floatNoise {
			largest = i
		}
	}
	// The lines' rounding goes to the largest cause, so that a cause that had no effect shows none.
	*rounded[largest] += left
	change.Pools = poolChanges(drivers, b.currency)
	change.Grew, change.Shrank = mostChanged(callers.Rows, 1), mostChanged(callers.Rows, -1)
	return change, nil
}

func mostChanged(rows []model.ReportRow, direction model.Money) (callers []model.CallerChange) {
	for _, row := range rows {
		// One unit may be rounding.
		if row.UsageChange()*direction > 1 && !row.Unmetered() {
			callers = append(callers, model.CallerChange{User: row.Values[0], Previous: row.Previous, Cost: row.Cost, AtPreviousPrices: row.AtPreviousPrices})
		}
	}
	slices.SortStableFunc(callers, func(a, b model.CallerChange) int {
		return cmp.Compare(b.UsageChange()*direction, a.UsageChange()*direction)
	})
	return callers[:min(len(callers), changedCallers)]
}

// effects are what each cause adds to a cost, in minor units: owners, own usage, others' usage and the bill.
type effects [4]float64

// causes also returns each driver's trend over all clusters.
func (b *Book) causes(ctx context.Context, earlier *Book, subject model.Filter) (sum effects, drivers map[model.Driver]trend, _ error) {
	pools, stakes := map[*costing][]model.PoolShare{}, map[*costing]map[model.Payer]*stake{}
	for _, book := range []*Book{earlier, b} {
		shares, err := book.pools(ctx, subject)
		if err != nil {
			return sum, nil, err
		}
		held := make([]map[model.Payer]*stake, len(book.costings))
		if err := book.each(ctx, func(ctx context.Context, source Source, i int, c *costing) (err error) {
			held[i], err = c.stakes(ctx, source, newBreakdown(nil, subject))
			return err
		}); err != nil {
			return sum, nil, err
		}
		for i, c := range book.costings {
			pools[c], stakes[c] = shares[i], held[i]
		}
	}
	drivers = map[model.Driver]trend{}
	for _, p := range b.pairs(earlier) {
		moved, trends := movedBetween(p, stakes), p.trends(pools, b.together)
		for _, driver := range slices.Sorted(maps.Keys(trends)) {
			drivers[driver] = drivers[driver].plus(trends[driver])
			for i, effect := range trends[driver].effects(moved[driver], p.wholeMonths()) {
				sum[i] += effect
			}
		}
	}
	return sum, drivers, nil
}

// poolState is one pool over one of two periods. Quantities are in whole units, and money in minor ones.
type poolState struct {
	// own and all are the subject's and everyone's quantity in the period, and ownCost and allCost their costs.
	own, all, ownCost, allCost float64
	// bill and load are the pool's amount and quantity in a whole month in which every hour is metered. They set the price
	// of any part of the month.
	bill, load float64
	fixedPrice bool
}

func (s *poolState) price() float64 {
	if s.own > 0 {
		return s.ownCost / s.own
	}
	return s.allCost / s.all
}

type trend [2]poolState

// trends sums each pool over either side. One bill that was split together is a single month.
func (p pair) trends(pools map[*costing][]model.PoolShare, together bool) map[model.Driver]*trend {
	trends := map[model.Driver]*trend{}
	for side, costings := range p {
		var length float64
		for _, c := range costings {
			length += float64(c.window.To - c.window.From)
		}
		for _, c := range costings {
			scale, prices, loads := 1.0, c.unitPrices(), c.loads()
			if !together {
				scale = c.wholeMonthScale() * float64(c.window.To-c.window.From) / length
			}
			for _, pool := range pools[c] {
				if trends[pool.Driver] == nil {
					trends[pool.Driver] = new(trend)
				}
				s, price, own, all := &trends[pool.Driver][side], prices[pool.Driver], pool.Quantity.InexactFloat64(), pool.PoolQuantity.InexactFloat64()
				s.own, s.all, s.ownCost, s.allCost = s.own+own, s.all+all, s.ownCost+own*price, s.allCost+all*price
				s.bill, s.load = s.bill+scale*loads[pool.Driver]*price, s.load+scale*loads[pool.Driver]
				s.fixedPrice = s.fixedPrice || pool.FixedPrice
			}
		}
	}
	return trends
}

// loads are the month's quantities, as they were priced.
func (c *costing) loads() map[model.Driver]float64 {
	loads := map[model.Driver]float64{}
	for i := range c.priced.Lines {
		loads[c.priced.Lines[i].Driver] += c.priced.Lines[i].Quantity.InexactFloat64()
	}
	return loads
}

// wholeMonthScale is how many times the month is longer than its metered hours.
func (c *costing) wholeMonthScale() float64 {
	hours := c.priced.Hours
	if c.billedSoFar() {
		hours += wholeHours(c.hours.future)
	}
	return float64(hours) / float64(max(c.priced.Hours-c.priced.UnmeteredHours, 1))
}

// effects moves from one period's pool to the next in four steps: the quantity that changed owner, the subject's own,
// everyone else's, and the pool's amount.
func (t *trend) effects(moved float64, wholeMonths bool) effects {
	was, is := &t[before], &t[after]
	if was.all == 0 {
		// The pool came with the usage itself.
		return effects{1: is.ownCost}
	}
	// These are the prices after the second step, and after the third. A part of a month has no say in its price.
	ownMoved, othersMoved := was.price(), was.price()
	if !was.fixedPrice && is.all > 0 && is.bill != 0 {
		othersMoved = is.price() * was.bill / is.bill
		if load := was.load*(1-(was.own+moved)/was.all) + is.load*is.own/is.all; wholeMonths && load > 0 {
			ownMoved *= was.load / load
		}
	}
	owned := moved * was.price()
	return effects{owned, is.own*ownMoved - was.ownCost - owned, is.own * (othersMoved - ownMoved), is.ownCost - is.own*othersMoved}
}
