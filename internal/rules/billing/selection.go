package billing

import (
	"context"
	"math/big"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// noUsage stands in the usage dimensions for a posted line whose usage has since moved elsewhere.
const noUsage = "(amended)"

// selectedLine is the part of a line that falls in a report.
type selectedLine struct {
	model.Line
	// bucket is set if no usage stands behind the line. The cost then lies evenly on quarters.
	bucket   string
	quarters []model.Micros
}

func (l *selectedLine) scaleQuantity(part, of *big.Int) {
	if of.Sign() != 0 {
		l.Quantity = l.Quantity.Mul(decimal.NewFromBigInt(part, 0)).DivRound(decimal.NewFromBigInt(of, 0), model.QuantityDecimals)
	}
}

func (l selectedLine) empty() bool { return l.Cost == 0 && l.Quantity.IsZero() }

// windowLines cuts each line down to its usage in the window. No filter has a say, so a team's part is the same whoever asks.
func (c *costing) windowLines() []selectedLine {
	whole := c.window == c.Period
	var all, some map[account]*perDriver
	if !whole || c.drifted {
		all, some = c.quantities(wholeMonth), c.quantities(inWindow)
	}
	var (
		lines = make([]selectedLine, len(c.priced.Lines))
		used  []*selectedLine
		exact []*big.Int
		month purse
	)
	for i := range lines {
		line := &lines[i]
		line.Line = c.priced.Lines[i]
		payer, d := c.accountOfLine(&line.Line), line.Driver.Index()
		switch {
		case line.Namespace == model.Unmetered || line.Namespace == model.Idle:
			c.selectTime(line, line.Namespace)
		case all == nil:
		case d < 0 || all[payer] == nil || all[payer][d].Sign() == 0:
			c.selectTime(line, noUsage)
		case !whole:
			used, exact = append(used, line), append(exact, scaled(fine(line.Cost), &some[payer][d], &all[payer][d]))
			month[d] += line.Cost
			line.scaleQuantity(&some[payer][d], &all[payer][d])
		}
	}
	if len(used) > 0 {
		for i, cost := range roundRunning(exact, c.spentInWindow(month)) {
			used[i].Cost = cost
		}
	}
	return slices.DeleteFunc(lines, selectedLine.empty)
}

// spentInWindow is what the window's days cost in a report of the month by day.
func (c *costing) spentInWindow(cost purse) model.Money {
	var before, window, month weights
	for _, h := range c.holdings {
		before.addPart(&h.before, wholeSlice())
		window.addPart(&h.window, wholeSlice())
		month.addPart(&h.month, wholeSlice())
	}
	window.add(&before)
	return cost.spentOn(&window, &month) - cost.spentOn(&before, &month)
}

// roundRunning rounds fine amounts by their running total, so that any run of them, such as a team's, is within a unit
// of its exact sum. The whole is rounded towards a total.
func roundRunning(exact []*big.Int, total model.Money) []model.Money {
	// The running total starts from half a unit, give or take half the way to that total, and from less than a whole one.
	running := new(big.Int).Sub(fine(total+1), sumOf(exact))
	if running.Rsh(running, 1).Sign() < 0 {
		running.SetInt64(0)
	} else if running.Cmp(fineScale()) >= 0 {
		running.Sub(fineScale(), big.NewInt(1))
	}
	parts, given := make([]model.Money, len(exact)), model.Money(0)
	for i, amount := range exact {
		parts[i] = floorFine(running.Add(running, amount)) - given
		given += parts[i]
	}
	return parts
}

// selectTime marks a line as a bucket's, and cuts it down to those of its quarter-hours that lie in the window.
func (c *costing) selectTime(line *selectedLine, bucket string) {
	quarters, others := c.hours.metered, c.hours.unmetered
	if bucket == model.Unmetered {
		quarters, others = others, quarters
	}
	if len(quarters) == 0 {
		quarters = others
	}
	first, _ := slices.BinarySearch(quarters, c.window.From)
	end, _ := slices.BinarySearch(quarters, c.window.To)
	line.bucket, line.quarters = bucket, quarters[first:end]
	if len(line.quarters) < len(quarters) {
		line.Cost = spentBy(line.Cost, end, len(quarters)) - spentBy(line.Cost, first, len(quarters))
		line.scaleQuantity(big.NewInt(int64(end-first)), big.NewInt(int64(len(quarters))))
	}
}

// selectLines returns the window's lines, cut down to the accounts and the usage that the filter keeps. It keeps
// every driver, since they are rounded together.
func (v *division) selectLines(ctx context.Context, source Source) ([]selectedLine, error) {
	lines := slices.DeleteFunc(v.windowLines(), func(line selectedLine) bool {
		return !v.keeps(v.accountOfLine(&line.Line)) || line.bucket != "" && !keepsAll(v.usageFilter, line.bucket)
	})
	if len(v.usageFilter) == 0 || len(lines) == 0 {
		return lines, nil
	}
	all, some := v.quantities(inWindow), v.quantities(func(h *holding) model.Quantities { return v.matched[h] })
	var (
		cost purse
		// An account's lines follow each other, and are one leaf.
		accounts []leaf
		places   = make([]int, len(lines))
		last     account
		matched  = v.matchedByAccount()
		weighed  weights
	)
	for i := range lines {
		line := &lines[i]
		payer, d := v.accountOfLine(&line.Line), line.Driver.Index()
		if line.bucket != "" {
			continue
		} else if some[payer] == nil {
			// A posted line of no cost has lost its usage.
			some[payer], all[payer], line.Quantity = new(perDriver), new(perDriver), decimal.Zero
		}
		if len(accounts) == 0 || payer != last {
			accounts, last = append(accounts, leaf{values: []string{payer.team, payer.costCenter, payer.namespace}}), payer
		}
		places[i], cost[d] = len(accounts)-1, cost[d]+line.Cost
		accounts[places[i]].weights[d] = matched[payer][d]
		weighed[d].add(matched[payer][d])
		line.scaleQuantity(&some[payer][d], &all[payer][d])
	}
	for i := range lines {
		// The usage may be too little to have given its own accounts a line.
		if d := lines[i].Driver.Index(); lines[i].bucket == "" && weighed[d] == (weight{}) {
			accounts[places[i]].weights[d] = weight{low: 1}
		}
	}
	cost, err := v.filteredCost(ctx, source, cost)
	nest(cost, accounts, 0)
	for i := range lines {
		if lines[i].bucket == "" {
			lines[i].Cost = accounts[places[i]].cost[lines[i].Driver.Index()]
		}
	}
	return slices.DeleteFunc(lines, selectedLine.empty), err
}

func (v *division) matchedByAccount() map[account]weights {
	sums := map[account]weights{}
	for h, used := range v.matched {
		for _, part := range h.accounts {
			sum := sums[part.account]
			sum.addPart(&used, part.slice)
			sums[part.account] = sum
		}
	}
	return sums
}

// filteredCost is the part of a cost that the filter's usage has in a report by the filter's dimensions.
// That is why a row's page totals its row.
func (v *division) filteredCost(ctx context.Context, source Source, cost purse) (kept purse, _ error) {
	by := slices.DeleteFunc(model.UsageDimensions(), func(d model.Dimension) bool {
		_, filtered := v.usageFilter[d]
		return !filtered
	})
	above, err := v.gather(ctx, source, newBreakdown(by, v.accountFilter))
	leaves, _ := above.leavesOf(account{}, cost)
	for i := range leaves {
		passes := true
		for j, dimension := range by {
			passes = passes && v.filter.Keeps(dimension, leaves[i].values[j])
		}
		for d := 0; passes && d < len(kept); d++ {
			kept[d] += leaves[i].cost[d]
		}
	}
	return kept, err
}
