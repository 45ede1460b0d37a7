package model

import (
	"maps"
	"time"

	"github.com/shopspring/decimal"
)

// Estimating returns the configuration for a month whose invoice has not come, with the last one in its place, and that
// one's month. For any other month it returns the configuration itself.
func (c *Config) Estimating(key ClusterMonth) (*Config, Month) {
	settings := c.Cluster(key.Cluster)
	bill := &settings.Bill
	own, last := bill.Due(key.Month), bill.lastInvoiced(key.Month)
	if len(settings.Rates) > 0 || last == "" || own.Rest != (Amount{}) || bill.Invoiced(key.Month) {
		return c, ""
	}
	due, period := bill.Due(last), last.Interval(time.UTC)
	again := func(amount Amount) map[Month]decimal.Decimal {
		whole := *amount.Fixed
		// An export may have been taken before its month was over.
		if amount.Exported && period.From < due.Through && due.Through < period.To-Day {
			whole = whole.Mul(decimal.NewFromInt(int64(period.To-period.From))).DivRound(decimal.NewFromInt(int64(due.Through-period.From)), c.Currency.Decimals())
		}
		return map[Month]decimal.Decimal{key.Month: whole}
	}
	if due.Rest.Fixed != nil {
		bill.Months = again(due.Rest)
	}
	items := map[Driver]BillItem{}
	maps.Copy(items, bill.Items)
	for driver, amount := range due.Items {
		if _, priced := own.Items[driver]; !priced && amount.Fixed != nil {
			items[driver] = BillItem{Months: again(amount)}
		}
	}
	estimated := *c
	bill.Items, estimated.Clusters = items, map[string]Cluster{key.Cluster: settings}
	return &estimated, last
}

// lastInvoiced finds the latest month before another that has a figure of its own, other than a refund.
func (b Bill) lastInvoiced(before Month) (last Month) {
	consider := func(month Month, total decimal.Decimal) {
		if month < before && !total.IsNegative() {
			last = max(last, month)
		}
	}
	for month, amount := range b.Months {
		consider(month, amount)
	}
	for month, invoice := range b.Invoices {
		consider(month, invoice.Total())
	}
	return last
}
