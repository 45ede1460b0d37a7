package billing

import (
	"math"

	"github.com/kubetoll/kubetoll/internal/model"
)

// strip is a row of a report that is yet to be divided among days or hours.
type strip struct {
	total model.Money
	// first is the place of its first cell among the report's rows. Columns are the cells' days or hours.
	first   int
	columns []int
	exact   []float64
}

// clockTotals divides a cost among the columns by their usage. Rounding the running total leaves no trend, and gives a
// day what its hours sum to.
func clockTotals(cost purse, columns []weights) []model.Money {
	var all, soFar weights
	for i := range columns {
		all.add(&columns[i])
	}
	totals, spent := make([]model.Money, len(columns)), model.Money(0)
	for i := range columns {
		soFar.add(&columns[i])
		totals[i] = cost.spentOn(&soFar, &all) - spent
		spent += totals[i]
	}
	return totals
}

// fitToClock gives the strips' cells their costs. Each strip keeps its total. Each column gets its own too, which is
// that of a report by time alone, as far as the strips have usage in common columns.
func fitToClock(rows []costingRow, strips []strip, totals []model.Money) {
	owed, lacking := make([]float64, len(totals)), totals
	for i, total := range totals {
		owed[i] = float64(total)
	}
	for _, s := range strips {
		for j, column := range s.columns {
			owed[column] -= s.exact[j]
		}
	}
	var own []float64
	for _, s := range strips {
		own = own[:0]
		for _, column := range s.columns {
			own = append(own, owed[column])
		}
		for j, cost := range roundOwing(s.total, s.exact, own) {
			rows[s.first+j].Cost, owed[s.columns[j]] = cost, own[j]
			lacking[s.columns[j]] -= cost
		}
	}
	// First among the cells that then stay within a unit of their exact cost.
	for _, leeway := range []float64{1, 2} {
		for _, s := range strips {
			s.even(rows[s.first:], lacking, leeway-floatNoise)
		}
	}
}

// even moves units from the strip's cells in columns that have too much to those in columns that lack some.
func (s *strip) even(cells []costingRow, lacking []model.Money, leeway float64) {
	takes := func(j int, unit model.Money) bool {
		cost := float64(cells[j].Cost + unit)
		return lacking[s.columns[j]]*unit > 0 && math.Abs(cost-s.exact[j]) < leeway && s.exact[j] != 0 && cost*s.exact[j] >= 0
	}
	for from, to := 0, 0; from < len(s.columns) && to < len(s.columns); {
		switch {
		case !takes(from, -1):
			from++
		case !takes(to, 1):
			to++
		default:
			cells[from].Cost, cells[to].Cost = cells[from].Cost-1, cells[to].Cost+1
			lacking[s.columns[from]]++
			lacking[s.columns[to]]--
		}
	}
}

// spentBy is the part of a bucket's cost that lies on the first count of its quarter-hours.
func spentBy(cost model.Money, count, of int) model.Money {
	return (&purse{cost}).spentOn(&weights{{low: uint64(count)}}, &weights{{low: uint64(of)}})
}
