package billing

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Explain shows how the cost that a filter keeps came about. Its amount is that of a report with the same filter.
func (b *Book) Explain(ctx context.Context, subject model.Filter) (model.Explanation, error) {
	explanation, err := b.explain(ctx, subject, model.DimCaller, model.DimVerb, model.DimResource)
	if err == nil {
		explanation.Users, err = b.soleUsers(ctx, subject)
	}
	return explanation, err
}

// ExplainBriefly is Explain without the rows by caller and call, which take longest.
func (b *Book) ExplainBriefly(ctx context.Context, subject model.Filter) (model.Explanation, error) {
	return b.explain(ctx, subject, model.DimDriver)
}

func (b *Book) explain(ctx context.Context, subject model.Filter, by ...model.Dimension) (explanation model.Explanation, err error) {
	if explanation.Report, err = b.Report(ctx, by, subject, false); err != nil {
		return explanation, err
	}
	pools, err := b.pools(ctx, subject)
	if err != nil {
		return explanation, err
	}
	explanation.Pools = slices.DeleteFunc(slices.Concat(pools...), func(pool model.PoolShare) bool { return pool.Quantity.IsZero() && pool.Cost == 0 })
	q, matches := newBreakdown(nil, subject), make([][]model.OwnerMatch, len(b.costings))
	if err := b.each(ctx, func(ctx context.Context, source Source, i int, c *costing) (err error) {
		matches[i], err = c.ownerMatches(ctx, source, q)
		return err
	}); err != nil {
		return explanation, err
	}
	for _, c := range b.costings {
		explanation.Booked = append(explanation.Booked, c.bookings(q)...)
	}
	explanation.Owners = joinMatches(slices.Concat(matches...))
	return explanation, b.addEvidence(ctx, subject, &explanation)
}

// soleUsers finds the logged name of each caller that has just one.
func (b *Book) soleUsers(ctx context.Context, subject model.Filter) (map[string]string, error) {
	rows, err := b.Quantities(ctx, []model.Dimension{model.DimCaller, model.DimUser}, subject)
	users, names := map[string]string{}, map[string]int{}
	for _, row := range rows {
		users[row.Values[0]] = row.Values[1]
		names[row.Values[0]]++
	}
	maps.DeleteFunc(users, func(caller, _ string) bool { return names[caller] > 1 })
	return users, err
}

// pools returns the subject's part of every pool of each costing, even of those that it does not draw on.
func (b *Book) pools(ctx context.Context, subject model.Filter) ([][]model.PoolShare, error) {
	pools := make([][]model.PoolShare, len(b.costings))
	return pools, b.each(ctx, func(ctx context.Context, source Source, i int, c *costing) error {
		_, own, err := c.divide(ctx, source, newBreakdown(nil, subject))
		pools[i] = c.poolShares(own)
		for j := 0; b.notional && j < len(pools[i]); j++ {
			pools[i][j].UnitPrice, pools[i][j].PoolCost, pools[i][j].Cost = decimal.Zero, 0, 0
		}
		return err
	})
}

func (c *costing) poolShares(own []selectedLine) (pools []model.PoolShare) {
	poolOf := func(line *selectedLine) *model.PoolShare {
		at := slices.IndexFunc(pools, func(pool model.PoolShare) bool { return pool.Driver == line.Driver })
		if at < 0 {
			at, pools = len(pools), append(pools, model.PoolShare{
				Cluster: c.Cluster, Month: c.Month, Driver: line.Driver, UnitPrice: line.UnitPrice,
				FixedPrice: c.priced.Pricing == model.RateCard || line.Driver.Index() < 0,
			})
		}
		return &pools[at]
	}
	for _, line := range c.windowLines() {
		pool := poolOf(&line)
		pool.PoolQuantity, pool.PoolCost = pool.PoolQuantity.Add(line.Quantity), pool.PoolCost+line.Cost
		pool.FixedPrice = pool.FixedPrice || line.Namespace == model.Idle
	}
	for _, line := range own {
		pool := poolOf(&line)
		pool.Quantity, pool.Cost = pool.Quantity.Add(line.Quantity), pool.Cost+line.Cost
	}
	// As unsigned, a bucket's index of -1 comes last.
	slices.SortFunc(pools, func(a, b model.PoolShare) int {
		return cmp.Or(cmp.Compare(uint(a.Driver.Index()), uint(b.Driver.Index())), cmp.Compare(a.Driver, b.Driver))
	})
	return pools
}

// ownerMatches lists the rules and labels by which the usage that a breakdown keeps reached its teams.
func (c *costing) ownerMatches(ctx context.Context, source Source, q *breakdown) ([]model.OwnerMatch, error) {
	cuts := model.UsageQuery{Period: c.window}
	c.owners.cut(&cuts)
	type ownedSpan struct {
		holding *holding
		period  model.Interval
	}
	spans := map[ownedSpan]bool{}
	err := c.eachSum(ctx, source, q, func(h *holding, sum *model.UsageSum) {
		period := c.window
		for _, cut := range slices.Concat([]model.Micros{c.window.From}, cuts.Cuts, cuts.NamespaceCuts[h.namespace]) {
			switch {
			case cut > sum.From && c.owners.find(sum.Payer, cut) != h.owner:
				period.To = min(period.To, cut)
			case cut <= sum.From && c.owners.find(sum.Payer, cut-model.Quarter) != h.owner:
				period.From = max(period.From, cut)
			}
		}
		spans[ownedSpan{h, period}] = true
	})
	var matches []model.OwnerMatch
	for owned := range spans {
		h, shares := owned.holding, map[string]uint64{}
		reason := h.owner.reason
		if policy := "platform: " + string(c.Config.Platform); h.spread && h.namespace == model.Platform {
			reason = policy
		} else if h.passedOn() {
			reason += ", " + policy
		}
		for _, part := range h.accounts {
			switch {
			case h.spread && !q.byAccount:
				shares["(all)"] += part.width()
			case q.keeps(part.account):
				shares[part.team] += part.width()
			}
		}
		for _, team := range slices.Sorted(maps.Keys(shares)) {
			matches = append(matches, model.OwnerMatch{
				Cluster: c.Cluster, Namespace: h.namespace, Team: team, Period: owned.period, Reason: reason,
				Percent: decimal.New(int64(shares[team]), -16).Round(4),
			})
		}
	}
	return matches, err
}

// joinMatches sorts matches, and joins those that run on from one month into the next.
func joinMatches(matches []model.OwnerMatch) []model.OwnerMatch {
	place := func(a, b model.OwnerMatch) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Namespace, b.Namespace))
	}
	owner := func(a, b model.OwnerMatch) int {
		return cmp.Or(cmp.Compare(a.Team, b.Team), cmp.Compare(a.Reason, b.Reason), a.Percent.Cmp(b.Percent))
	}
	slices.SortFunc(matches, func(a, b model.OwnerMatch) int {
		return cmp.Or(place(a, b), owner(a, b), cmp.Compare(a.Period.From, b.Period.From))
	})
	var joined []model.OwnerMatch
	for _, match := range matches {
		if last := len(joined) - 1; last >= 0 && place(joined[last], match) == 0 && owner(joined[last], match) == 0 && match.Period.From <= joined[last].Period.To {
			joined[last].Period = span(joined[last].Period, match.Period)
		} else {
			joined = append(joined, match)
		}
	}
	slices.SortStableFunc(joined, func(a, b model.OwnerMatch) int {
		return cmp.Or(place(a, b), cmp.Compare(a.Period.From, b.Period.From))
	})
	return joined
}
