package billing

import (
	"context"
	"math/big"
	"slices"

	"github.com/shopspring/decimal"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

// breakdown is a report's grouping and filter, taken apart by where each dimension is answered.
type breakdown struct {
	by     []model.Dimension
	filter model.Filter
	// usageBy and usageFilter are the parts that the source answers.
	usageBy     []model.Dimension
	usageFilter model.Filter
	// clock is the finer of the day and hour dimensions that the report has, or empty.
	clock model.Dimension
	// byAccount is set if the report tells teams, cost centres or namespaces apart.
	byAccount bool
	// quantitiesOnly is set if the costs do not matter.
	quantitiesOnly bool
}

func newBreakdown(by []model.Dimension, filter model.Filter) *breakdown {
	q := &breakdown{by: by, filter: filter, usageFilter: model.Filter{}}
	for _, dimension := range model.UsageDimensions() {
		if q.groupsBy(dimension) {
			q.usageBy = append(q.usageBy, dimension)
		}
		if values, filtered := filter[dimension]; filtered {
			q.usageFilter[dimension] = values
		}
	}
	for _, dimension := range []model.Dimension{model.DimDay, model.DimHour} {
		if q.groupsBy(dimension) {
			q.clock = dimension
		}
	}
	for _, dimension := range []model.Dimension{model.DimTeam, model.DimCostCenter, model.DimNamespace} {
		_, filtered := filter[dimension]
		q.byAccount = q.byAccount || filtered || q.groupsBy(dimension)
	}
	return q
}

func (q *breakdown) groupsBy(dimension model.Dimension) bool { return slices.Contains(q.by, dimension) }

func (q *breakdown) keeps(payer account) bool {
	return q.filter.Keeps(model.DimTeam, payer.team) && q.filter.Keeps(model.DimCostCenter, payer.costCenter) &&
		q.filter.Keeps(model.DimNamespace, payer.namespace)
}

func (q *breakdown) keepsDriver(driver model.Driver) bool {
	return q.filter.Keeps(model.DimDriver, string(driver))
}

// project blanks the parts of an account that the report does not group by.
func (q *breakdown) project(payer account) (group account) {
	if q.groupsBy(model.DimTeam) {
		group.team = payer.team
	}
	if q.groupsBy(model.DimCostCenter) {
		group.costCenter = payer.costCenter
	}
	if q.groupsBy(model.DimNamespace) {
		group.namespace = payer.namespace
	}
	return group
}

// noUsage stands in the usage dimensions for a posted line whose usage has since moved elsewhere.
const noUsage = "(amended)"

// selectedLine is the part of a line that falls in a report.
type selectedLine struct {
	model.Line
	// bucket is set if no usage stands behind the line. The cost then lies evenly on quarters.
	bucket   string
	quarters []model.Micros
}

func accountOfLine(line *model.Line) account {
	return account{line.Team, line.CostCenter, line.Namespace}
}

// selectLines cuts each line down to the given part of its usage, and drops those that the filter does.
// All lines are rounded together before any is dropped, so a team's part is the same whoever asks.
func (c *costing) selectLines(q *breakdown, selected func(*holding) model.Quantities) []selectedLine {
	whole := c.window == c.Period && len(q.usageFilter) == 0
	var all, some map[account]*perDriver
	if !whole || c.drifted {
		all, some = c.quantities(wholeMonth), c.quantities(selected)
	}
	lines, exact := make([]selectedLine, len(c.priced.Lines)), make([]*big.Int, len(c.priced.Lines))
	for i, line := range c.priced.Lines {
		lines[i].Line = line
		payer, d := accountOfLine(&line), line.Driver.Index()
		var part, of *big.Int
		switch {
		case line.Namespace == model.Unmetered || line.Namespace == model.Idle:
			part, of = c.selectTime(q, &lines[i], line.Namespace)
		case all == nil:
		case all[payer] == nil || all[payer][d].Sign() == 0:
			part, of = c.selectTime(q, &lines[i], noUsage)
		default:
			part, of = &some[payer][d], &all[payer][d]
		}
		if !whole {
			exact[i] = scaled(fine(line.Cost), part, of)
			lines[i].Quantity = line.Quantity.Mul(decimal.NewFromBigInt(part, 0)).DivRound(decimal.NewFromBigInt(of, 0), model.QuantityDecimals)
		}
	}
	if !whole {
		for i, cost := range roundFine(exact) {
			lines[i].Cost = cost
		}
	}
	return slices.DeleteFunc(lines, func(line selectedLine) bool {
		return !q.keeps(accountOfLine(&line.Line)) || !q.keepsDriver(line.Driver) || line.Cost == 0 && line.Quantity.IsZero()
	})
}

// selectTime marks a line as a bucket's, and returns how many of its quarter-hours the report covers, of how many.
func (c *costing) selectTime(q *breakdown, line *selectedLine, bucket string) (part, of *big.Int) {
	quarters, others := c.hours.metered, c.hours.unmetered
	if bucket == model.Unmetered {
		quarters, others = others, quarters
	}
	if len(quarters) == 0 {
		quarters = others
	}
	line.bucket = bucket
	first, _ := slices.BinarySearch(quarters, c.window.From)
	end, _ := slices.BinarySearch(quarters, c.window.To)
	line.quarters = quarters[first:end]
	for dimension := range q.usageFilter {
		if !q.filter.Keeps(dimension, bucket) {
			line.quarters = nil
		}
	}
	return big.NewInt(int64(len(line.quarters))), big.NewInt(int64(len(quarters)))
}

// eachSum visits the window's usage, as finely as the breakdown needs it.
// The holding is nil if the breakdown does not depend on who pays. Usage that the filter
// keeps from every account may come without its Values.
func (c *costing) eachSum(ctx context.Context, source Source, q *breakdown, visit func(*holding, *model.UsageSum)) error {
	if len(q.usageBy) == 0 && len(q.usageFilter) == 0 && q.clock == "" {
		for i := range c.stretches {
			visit(c.stretches[i].holding, &c.stretches[i].UsageSum)
		}
		return nil
	}
	query := model.UsageQuery{Cluster: c.Cluster, Period: c.window, By: q.usageBy, Filter: model.Filter{}}
	for dimension, values := range q.usageFilter {
		query.Filter[dimension] = values
	}
	if q.clock != "" {
		query.Cuts = timeCuts(q.clock, c.window, c.zone)
	}
	if !q.byAccount && len(q.usageFilter) == 0 {
		return source.SumUsage(ctx, query, func(sum *model.UsageSum) { visit(nil, sum) })
	}
	c.owners.cut(&query)
	visitHolding := func(sum *model.UsageSum) { visit(c.holdingOf(sum), sum) }
	namespaces, some := c.namespacesBehind(q)
	if !some {
		return source.SumUsage(ctx, query, visitHolding)
	}
	query.Filter[model.DimNamespace] = namespaces
	if len(q.usageFilter) == 0 || q.quantitiesOnly {
		return source.SumUsage(ctx, query, visitHolding)
	}
	// The other namespaces matter only for rounding, which needs no more than their totals.
	totals := model.UsageQuery{Cluster: c.Cluster, Period: c.window, Filter: q.usageFilter}
	c.owners.cut(&totals)
	var others []model.UsageSum
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() error { return source.SumUsage(ctx, query, visitHolding) })
	reads.Go(func() error {
		return source.SumUsage(ctx, totals, func(sum *model.UsageSum) {
			if _, kept := slices.BinarySearch(namespaces, sum.Namespace); !kept {
				others = append(others, *sum)
			}
		})
	})
	if err := reads.Wait(); err != nil {
		return err
	}
	for i := range others {
		visitHolding(&others[i])
	}
	return nil
}

// namespacesBehind lists the namespaces whose usage reaches the accounts that the filter keeps,
// and reports whether that leaves any out.
func (c *costing) namespacesBehind(q *breakdown) (namespaces []string, some bool) {
	for _, h := range c.holdings {
		if slices.ContainsFunc(h.accounts, func(part accountSlice) bool { return q.keeps(part.account) }) {
			namespaces = append(namespaces, h.namespace)
		} else {
			some = true
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces), some
}
