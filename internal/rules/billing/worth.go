package billing

import (
	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Worth is what quantities cost at a cluster's prices of the time, in whole currency units and unrounded.
func (b *Book) Worth(cluster string, at model.Micros, used model.Quantities) decimal.Decimal {
	for _, c := range b.costings {
		if !b.notional && c.Cluster == cluster && c.Period.Contains(at) && c.priced.Pricing != model.Unpriced {
			return inCurrency(inMillionths(used).worth(&c.prices), c.priced.Currency)
		}
	}
	return decimal.Zero
}
