package billing

import (
	"fmt"
	"math/big"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// itemisedBill is a month's bill in money. What its items leave of the total is split by weight.
type itemisedBill struct {
	found bool
	total model.Money
	items map[model.Driver]billItem
}

type billItem struct {
	cost model.Money
	// byUse is set if it is a price for the usage that is held, so that hours without data have no part in it.
	byUse bool
}

// billFor returns the bill for so many quarter-hours, if there is one.
func (c *costing) billFor(quarters int) (amount model.Money, found bool, err error) {
	bill, err := c.itemise(quarters)
	return bill.total, bill.found, err
}

// itemise works out the bill for so many quarter-hours. If those go beyond the ones so far, the rest are taken to be like them.
func (c *costing) itemise(quarters int) (bill itemisedBill, err error) {
	due, currency := c.due(), c.Config.Currency
	if due.Source == "" {
		return bill, nil
	}
	soFar, inMonth := len(c.hours.metered)+len(c.hours.unmetered), int((c.Period.To-c.Period.From)/model.Quarter)
	part := func(amount decimal.Decimal, numerator, denominator int) decimal.Decimal {
		return amount.Mul(decimal.NewFromInt(int64(numerator))).DivRound(decimal.NewFromInt(int64(max(denominator, 1))), 18)
	}
	var used model.Quantities
	for _, h := range c.holdings {
		used.Add(h.month)
	}
	costOf := func(amount model.Amount, driver model.Driver) (model.Money, error) {
		var cost decimal.Decimal
		switch metered := len(c.hours.metered); {
		case amount.PerHour != nil:
			cost = amount.PerHour.Mul(hoursIn(quarters))
		case amount.PerGB != nil:
			cost = part(GigabytesCost(used.Of(driver), *amount.PerGB), metered+max(quarters-soFar, 0), metered)
		case amount.Fixed == nil:
		case due.Source == model.TypedBill:
			return currency.Money(*amount.Fixed)
		case !amount.Exported:
			cost = part(*amount.Fixed, quarters, inMonth)
		case quarters > soFar && c.Period.Contains(due.Through):
			cost = part(*amount.Fixed, quarters, int((due.Through-c.Period.From)/model.Quarter))
		default:
			cost = *amount.Fixed
		}
		return currency.Money(cost.Round(currency.Decimals()))
	}
	bill = itemisedBill{found: true, items: map[model.Driver]billItem{}}
	bill.total, err = costOf(due.Rest, "")
	for driver, amount := range due.Items {
		if err == nil {
			item := billItem{byUse: amount.PerGB != nil}
			item.cost, err = costOf(amount, driver)
			bill.items[driver], bill.total = item, bill.total+item.cost
		}
	}
	if err != nil {
		return bill, fmt.Errorf("the bill of cluster %s for %s: %w", c.Cluster, c.Month, err)
	}
	bill.settleCredits()
	return bill, nil
}

// GigabytesCost prices bytes at a provider's rate.
func GigabytesCost(bytes, perGB decimal.Decimal) decimal.Decimal {
	return bytes.Mul(perGB).DivRound(decimal.NewFromInt(model.Gigabyte), 18)
}

// settleCredits leaves no part of a bill with another sign than the whole. A credit that is larger than
// its own part comes off the others, in proportion.
func (b *itemisedBill) settleCredits() {
	drivers, rest := model.Drivers(), b.total
	weights := make([]*big.Int, len(drivers)+1)
	weigh := func(cost model.Money) *big.Int {
		if b.total < 0 {
			cost = -cost
		}
		return big.NewInt(int64(max(cost, 0)))
	}
	for d, driver := range drivers {
		weights[d], rest = weigh(b.items[driver].cost), rest-b.items[driver].cost
	}
	weights[len(drivers)] = weigh(rest)
	for d, cost := range apportion(b.total, weights)[:len(drivers)] {
		if item, found := b.items[drivers[d]]; found {
			b.items[drivers[d]] = billItem{cost, item.byUse}
		}
	}
}

func (b *itemisedBill) itemAmounts(currency model.Currency) (amounts model.PerDriver) {
	if len(b.items) > 0 {
		amounts = model.PerDriver{}
	}
	for driver, item := range b.items {
		amounts[driver] = currency.Decimal(item.cost)
	}
	return amounts
}

// splitBill gives the hours without data their part of the bill's size, and divides the rest into pools.
func (c *costing) splitBill(bill *itemisedBill, covered int) (drafts []draft) {
	size := func(cost model.Money) *big.Int { return fine(max(cost, -cost)) }
	var items perDriver
	rest, unmetered := size(bill.total), size(bill.total)
	for driver, item := range bill.items {
		metered := size(item.cost)
		if rest.Sub(rest, metered); !item.byUse {
			metered = scaledBy(metered, len(c.hours.metered), covered)
		}
		items[driver.Index()].Set(metered)
		unmetered.Sub(unmetered, metered)
	}
	if len(c.hours.metered) > 0 {
		rest = scaledBy(rest, len(c.hours.metered), covered)
		drafts = dividePools([]*costing{c}, rest, &items, true)
		unmetered.Sub(unmetered, rest)
	}
	if len(c.hours.unmetered) > 0 {
		drafts = append(drafts, c.hoursDraft(model.Unmetered, len(c.hours.unmetered), unmetered))
	}
	return drafts
}

// refund turns the lines of a month whose credits outweigh its costs into what each payer gets back.
func (c *costing) refund() {
	for i := range c.priced.Lines {
		line := &c.priced.Lines[i]
		line.Cost, line.UnitPrice = -line.Cost, line.UnitPrice.Neg()
	}
}
