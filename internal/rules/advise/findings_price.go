package advise

import (
	"math"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
)

// driverUse is an estimated amount of each driver, in the driver's unit.
type driverUse [model.DriverCount]float64

func useOf(q model.Quantities) (use driverUse) {
	for d, spec := range model.DriverTable() {
		use[d] = float64(q.Amounts()[d]) / math.Pow10(int(spec.Decimals))
	}
	return use
}

func (u driverUse) of(driver model.Driver) float64 { return u[driver.Index()] }

func (u *driverUse) add(each driverUse, requests int64) {
	for i := range u {
		u[i] += each[i] * float64(requests)
	}
}

// FindingPrices turns use during a window into money for a month that goes on like that window.
type FindingPrices struct {
	// pools is what each driver costs in such a month, and total what the window used of it.
	pools [model.DriverCount]decimal.Decimal
	total driverUse
	// whole is the month's cost. It is 1 if there is no bill, so that the pools still give shares.
	whole    decimal.Decimal
	currency model.Currency
	priced   bool
	// windows is how many make a month, and logFees the part of the log's pool that the provider charges for it.
	windows float64
	logFees decimal.Decimal
}

// PriceWindow prices a window of a month, in which the cluster used total over the time observed.
// A bill that is not nil takes the place of the month's bill or rates.
func PriceWindow(config *model.Config, month *model.PricedMonth, bill *model.Money, total model.Quantities, observed model.Micros) FindingPrices {
	p := FindingPrices{total: useOf(total), whole: decimal.NewFromInt(1), currency: month.Currency}
	p.windows = float64(month.Period.To-month.Period.From) / float64(max(observed, model.Minute))
	monthly := func(i int) decimal.Decimal { return decimal.NewFromFloat(p.total[i] * p.windows) }
	if bill == nil && month.Pricing == model.RateCard {
		p.priced, p.whole = true, decimal.Zero
		for i, driver := range model.Drivers() {
			p.pools[i] = month.UnitPrice(driver).Mul(monthly(i))
			p.whole = p.whole.Add(p.pools[i])
		}
		return p
	}
	var items [model.DriverCount]decimal.Decimal
	rest := p.whole
	switch {
	case bill == nil && month.Pricing == model.SplitBill:
		if rest, items = itemsOf(config, month, monthly); decimal.Sum(rest, items[:]...).IsPositive() {
			p.priced, p.whole, p.logFees = true, decimal.Sum(rest, items[:]...), items[model.AuditDriver.Index()]
		} else {
			rest, items = p.whole, [model.DriverCount]decimal.Decimal{}
		}
	case bill != nil && *bill > 0:
		p.priced, p.whole, rest = true, p.currency.Decimal(*bill), p.currency.Decimal(*bill)
	}
	weights := usedWeights(month)
	sum := decimal.Sum(decimal.Zero, weights[:]...)
	for i, driver := range model.Drivers() {
		if p.pools[i] = items[i]; sum.IsPositive() {
			p.pools[i] = p.pools[i].Add(rest.Mul(weights[i]).Div(sum))
		}
		if most, capped := config.MaxUnitPrice[driver]; capped && p.priced {
			p.pools[i] = decimal.Min(p.pools[i], most.Mul(monthly(i)))
		}
	}
	return p
}

// itemsOf divides a month's bill into what the weights split and what goes to each driver. A price by the gigabyte
// applies to the window's rate.
func itemsOf(config *model.Config, month *model.PricedMonth, monthly func(driver int) decimal.Decimal) (rest decimal.Decimal, items [model.DriverCount]decimal.Decimal) {
	rest = month.Currency.Decimal(month.Bill)
	due := config.Cluster(month.Cluster).Bill.Due(month.Month)
	for driver, cost := range month.Pools.Items {
		i := driver.Index()
		if rest, items[i] = rest.Sub(cost), cost; due.Items[driver].PerGB != nil && config.Currency.Code() == month.Currency.Code() {
			items[i] = billing.GigabytesCost(monthly(i), *due.Items[driver].PerGB)
		}
	}
	return rest, items
}

// usedWeights leaves out the pools that had no usage, as billing does.
func usedWeights(month *model.PricedMonth) (weights [model.DriverCount]decimal.Decimal) {
	for i, driver := range model.Drivers() {
		for _, line := range month.Lines {
			if line.Driver == driver && line.Quantity.IsPositive() {
				weights[i] = month.Pools.Weights[driver]
				break
			}
		}
	}
	return weights
}

// price takes the part of the use that a fix avoids, and the part of the requests that it removes. Only those leave the log.
func (p *FindingPrices) price(f *model.Finding, used driverUse, avoidable, removed float64) {
	cost, saving := decimal.Zero, decimal.Zero
	for i, driver := range model.Drivers() {
		if p.total[i] <= 0 {
			continue
		}
		own, gone := p.pools[i].Mul(decimal.NewFromFloat(min(1, used[i]/p.total[i]))), avoidable
		if driver == model.AuditDriver {
			gone = removed
		}
		cost, saving = cost.Add(own), saving.Add(own.Mul(decimal.NewFromFloat(gone)))
	}
	if p.whole.IsPositive() {
		f.Share, f.SavingShare = cost.Div(p.whole).InexactFloat64(), saving.Div(p.whole).InexactFloat64()
	}
	if f.Priced, f.Currency = p.priced, p.currency; f.Priced {
		f.Cost, f.Saving = p.round(cost), p.round(saving)
	}
	f.LogBytes, f.LogSaving = p.logSaved(used.of(model.AuditDriver) * removed)
	f.LogSaving = min(f.LogSaving, f.Saving)
}

// logSaved turns bytes of the window's audit log into a month's, and into what the provider charges for those.
func (p *FindingPrices) logSaved(bytes float64) (monthly int64, fees model.Money) {
	if all := p.total.of(model.AuditDriver); all > 0 {
		fees = p.round(p.logFees.Mul(decimal.NewFromFloat(min(1, bytes/all))))
	}
	return int64(bytes * p.windows), fees
}

func (p *FindingPrices) round(amount decimal.Decimal) model.Money {
	minor := amount.Shift(p.currency.Decimals()).Round(0)
	return model.Money(decimal.Min(minor, decimal.NewFromInt(int64(model.MaxMoney))).IntPart())
}
