package billing

import (
	"maps"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

func (t trend) plus(other *trend) trend {
	for side, o := range other {
		s := &t[side]
		s.own, s.all, s.ownCost, s.allCost, s.bill, s.load = s.own+o.own, s.all+o.all, s.ownCost+o.ownCost, s.allCost+o.allCost, s.bill+o.bill, s.load+o.load
	}
	return t
}

// poolChanges leaves out the drivers that had no price before.
func poolChanges(drivers map[model.Driver]trend, currency model.Currency) (changes []model.PoolChange) {
	for _, driver := range slices.Sorted(maps.Keys(drivers)) {
		if was, is := drivers[driver][before], drivers[driver][after]; was.all > 0 && was.load > 0 && was.bill > 0 {
			changes = append(changes, model.PoolChange{
				Driver: driver, Quantity: decimal.NewFromFloat(was.own), UnitPrice: decimal.NewFromFloat(was.price()).Shift(-currency.Decimals()),
				BillChange: is.bill/was.bill - 1, LoadChange: is.load/was.load - 1,
			})
		}
	}
	return changes
}
