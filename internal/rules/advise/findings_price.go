package advise

import (
	"math"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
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
}

// PriceWindow prices a window of a month, in which the cluster used total over the time observed.
// A bill that is not nil takes the place of the month's bill or rates.
func PriceWindow(config *model.Config, month *model.PricedMonth, bill *model.Money, total model.Quantities, observed model.Micros) FindingPrices {
	p := FindingPrices{total: useOf(total), whole: decimal.NewFromInt(1), currency: month.Currency}
	windows := float64(month.Period.To-month.Period.From) / float64(max(observed, model.Minute))
	monthly := func(i int) decimal.Decimal { return decimal.NewFromFloat(p.total[i] * windows) }
	if bill == nil && month.Pricing == model.RateCard {
		p.priced, p.whole = true, decimal.Zero
		for i, driver := range model.Drivers() {
			p.pools[i] = month.UnitPrice(driver).Mul(monthly(i))
			p.whole = p.whole.Add(p.pools[i])
		}
		return p
	}
	weights := usedWeights(month)
	if bill == nil && month.Pricing == model.SplitBill {
		if bill = &month.Bill; len(month.Pools.Items) > 0 {
			weights = poolCosts(month)
		}
	}
	if bill != nil && *bill > 0 {
		p.priced, p.whole = true, p.currency.Decimal(*bill)
	}
	sum := decimal.Sum(decimal.Zero, weights[:]...)
	for i, driver := range model.Drivers() {
		if sum.IsPositive() {
			p.pools[i] = p.whole.Mul(weights[i]).Div(sum)
		}
		if most, capped := config.MaxUnitPrice[driver]; capped && p.priced {
			p.pools[i] = decimal.Min(p.pools[i], most.Mul(monthly(i)))
		}
	}
	return p
}

// poolCosts weighs the pools of a bill whose items come on top of the weights.
func poolCosts(month *model.PricedMonth) (costs [model.DriverCount]decimal.Decimal) {
	for _, line := range month.Lines {
		if d := line.Driver.Index(); d >= 0 {
			costs[d] = costs[d].Add(month.Currency.Decimal(line.Cost))
		}
	}
	return costs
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

func (p *FindingPrices) price(f *model.Finding, used driverUse, avoidable float64) {
	cost := decimal.Zero
	for i, pool := range p.pools {
		if p.total[i] > 0 {
			cost = cost.Add(pool.Mul(decimal.NewFromFloat(min(1, used[i]/p.total[i]))))
		}
	}
	if p.whole.IsPositive() {
		f.Share = cost.Div(p.whole).InexactFloat64()
		f.SavingShare = f.Share * avoidable
	}
	if f.Priced, f.Currency = p.priced, p.currency; f.Priced {
		f.Cost, f.Saving = p.round(cost), p.round(cost.Mul(decimal.NewFromFloat(avoidable)))
	}
}

func (p *FindingPrices) round(amount decimal.Decimal) model.Money {
	minor := amount.Shift(p.currency.Decimals()).Round(0)
	return model.Money(decimal.Min(minor, decimal.NewFromInt(int64(model.MaxMoney))).IntPart())
}
