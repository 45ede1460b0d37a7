package billing

import (
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// The places of the earlier and the later period, in what holds both.
const (
	before = iota
	after
)

// pair is some costings of an earlier book, and those of a later one that they are compared with.
type pair [2][]*costing

func (b *Book) comparable(earlier *Book) bool {
	return !b.notional && !earlier.notional && len(earlier.costings) > 0 && b.currency.Code() == earlier.currency.Code()
}

// pairs sets each cluster's months against its earlier ones: one by one if both are as many whole months, so that the same
// usage shows no change.
func (b *Book) pairs(earlier *Book) (pairs []pair) {
	if b.together {
		return []pair{{earlier.costings, b.costings}}
	}
	var clusters []pair
	places := map[string]int{}
	for side, book := range []*Book{earlier, b} {
		for _, c := range book.costings {
			if _, seen := places[c.Cluster]; !seen {
				places[c.Cluster], clusters = len(clusters), append(clusters, pair{})
			}
			clusters[places[c.Cluster]][side] = append(clusters[places[c.Cluster]][side], c)
		}
	}
	for _, p := range clusters {
		if len(p[before]) != len(p[after]) || !p.wholeMonths() {
			pairs = append(pairs, p)
			continue
		}
		for i := range p[before] {
			pairs = append(pairs, pair{p[before][i : i+1], p[after][i : i+1]})
		}
	}
	return pairs
}

func (p pair) wholeMonths() bool {
	return !slices.ContainsFunc(slices.Concat(p[before], p[after]), func(c *costing) bool { return c.window != c.Period })
}

// unitPrices are in minor units, for a whole unit of each driver that has lines.
type unitPrices map[model.Driver]float64

func (c *costing) unitPrices() unitPrices {
	prices := unitPrices{}
	for i := range c.priced.Lines {
		line := &c.priced.Lines[i]
		if _, known := prices[line.Driver]; !known {
			prices[line.Driver] = line.UnitPrice.Shift(c.priced.Currency.Decimals()).InexactFloat64()
		}
	}
	return prices
}

// meanPrices weighs the costings' prices by the usage in their windows.
func meanPrices(costings []*costing) unitPrices {
	mean, used := unitPrices{}, map[model.Driver]float64{}
	for _, c := range costings {
		var window model.Quantities
		for _, h := range c.holdings {
			window.Add(h.window)
		}
		for driver, price := range c.unitPrices() {
			// A price counts for next to nothing where nothing was used.
			quantity := max(window.Of(driver).InexactFloat64(), floatNoise)
			used[driver] += quantity
			mean[driver] += (price - mean[driver]) * (quantity / used[driver])
		}
	}
	return mean
}

// pricesIn returns the prices that each costing's cluster had in an earlier book.
func (b *Book) pricesIn(earlier *Book) map[*costing]unitPrices {
	prices := map[*costing]unitPrices{}
	for _, p := range b.pairs(earlier) {
		mean := meanPrices(p[before])
		for _, c := range p[after] {
			prices[c] = mean
		}
	}
	return prices
}

// reprice sets what the rows would have cost at earlier prices. What had none keeps its cost.
func (c *costing) reprice(rows []costingRow, earlier unitPrices) {
	if len(rows) == 0 {
		return
	}
	now := c.unitPrices()
	var rise [model.DriverCount]float64
	for d, spec := range model.DriverTable() {
		if price, known := earlier[spec.Driver]; known {
			rise[d] = (now[spec.Driver] - price) / math.Pow10(int(spec.Decimals))
		}
	}
	var total, sum float64
	exact := make([]float64, len(rows))
	for i := range rows {
		exact[i] = float64(rows[i].Cost)
		for d, quantity := range rows[i].Amounts() {
			exact[i] -= float64(quantity) * rise[d]
		}
		if price, known := earlier[model.Unmetered]; known && rows[i].unmetered && now[model.Unmetered] != 0 {
			exact[i] *= price / now[model.Unmetered]
		}
		// The rounding of a small cost must not take it below nothing.
		if total += exact[i]; exact[i] > -1 && rows[i].Cost >= 0 {
			exact[i] = max(exact[i], 0)
		}
		sum += exact[i]
	}
	if total = math.Round(total); sum > 0 {
		total = max(total, 0)
		for i := range exact {
			exact[i] *= total / sum
		}
	}
	for i, cost := range roundOwing(model.Money(total), exact, make([]float64, len(rows))) {
		rows[i].AtPreviousPrices = cost
	}
}
