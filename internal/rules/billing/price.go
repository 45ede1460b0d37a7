package billing

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// notionalBill stands in for a missing bill, so that usage can still be compared by its share.
const notionalBill = model.MaxMoney

// due returns what the month's bill asks for.
func (t *Terms) due() model.Due { return t.Config.Cluster(t.Cluster).Bill.Due(t.Month) }

// pricing says how the terms price their month.
func (t *Terms) pricing() model.Pricing {
	switch {
	case t.Posted != nil:
		return t.Posted.Pricing
	case len(t.Config.Cluster(t.Cluster).Rates) > 0:
		return model.RateCard
	case t.due().Source != "":
		return model.SplitBill
	}
	return model.Unpriced
}

// billedSoFar reports whether a running month's bill covers only the hours that have begun.
func (t *Terms) billedSoFar() bool { return t.due().Source.Accrues() }

func hoursIn(quarters int) decimal.Decimal { return decimal.New(int64(quarters)*25, -2) }

// draft is a line before rounding.
type draft struct {
	costing *costing
	line    model.Line
	exact   *big.Int
}

// price fills in the costing's lines under its own terms.
func (c *costing) price() error {
	covered := len(c.hours.metered) + len(c.hours.unmetered)
	bill, err := c.itemise(covered)
	if err != nil {
		return err
	}
	pricing := c.pricing()
	if c.pools.Items = nil; pricing == model.SplitBill {
		c.pools.Items = bill.itemAmounts(c.Config.Currency)
	}
	c.describe(pricing, covered)
	c.priced.Bill, c.priced.HasBill = bill.total, bill.found
	var drafts []draft
	switch c.priced.Pricing {
	case model.Unpriced:
		priceTogether([]*costing{c}, notionalBill, false)
		c.priced.Lines = withoutCosts(c.priced.Lines)
		return nil
	case model.RateCard:
		rates := c.Config.Cluster(c.Cluster).Rates
		for d, driver := range model.Drivers() {
			c.prices[d].Set(finePrice(rates[driver], c.Config.Currency))
		}
		drafts = c.usageDrafts()
		if sumOf(exactAmounts(drafts)).Cmp(fine(model.MaxMoney)) > 0 {
			return fmt.Errorf("the rates of cluster %s come to more than %s for %s: a rate is the price of one request, byte or write",
				c.Cluster, c.Config.Currency.Format(model.MaxMoney), c.Month)
		}
	case model.SplitBill:
		drafts = c.splitBill(&bill, covered)
	}
	if round(drafts); pricing == model.SplitBill && bill.total < 0 {
		c.refund()
	}
	if c.Posted != nil {
		c.usePosted()
	}
	return nil
}

// priceTogether splits one bill over all the costings' usage, whatever their own terms and hours.
func priceTogether(costings []*costing, bill model.Money, limitPrices bool) {
	round(dividePools(costings, fine(bill), new(perDriver), limitPrices))
}

func (c *costing) describe(pricing model.Pricing, coveredQuarters int) {
	c.priced = model.PricedMonth{
		Cluster: c.Cluster, Month: c.Month, Period: c.Period, Currency: c.Config.Currency, Pricing: pricing, Pools: c.pools,
		Hours: wholeHours(coveredQuarters), UnmeteredHours: wholeHours(coveredQuarters - len(c.hours.metered)),
		Evidence: c.activity.Evidence, CPUEvidence: c.activity.CPUEvidence,
		NoReads: len(c.activity.Quarters) > 0 && !c.activity.HasReads,
	}
}

// withoutCosts keeps the quantities of lines that were priced with the notional bill.
func withoutCosts(lines []model.Line) []model.Line {
	var free []model.Line
	for _, line := range lines {
		if line.Namespace != model.Idle {
			free = append(free, model.Line{LineKey: line.LineKey, Quantity: line.Quantity})
		}
	}
	return free
}

// usePosted replaces the lines with the statement's.
func (c *costing) usePosted() {
	charged := func(lines []model.Line) []model.Line {
		return slices.DeleteFunc(slices.Clone(lines), func(line model.Line) bool { return line.Cost == 0 })
	}
	c.drifted = !slices.EqualFunc(charged(c.priced.Lines), charged(c.Posted.Lines), func(a, b model.Line) bool {
		return a.LineKey == b.LineKey && a.Cost == b.Cost
	})
	c.priced = *c.Posted
	if c.drifted {
		for d, driver := range model.Drivers() {
			c.prices[d].Set(finePrice(c.Posted.UnitPrice(driver), c.Posted.Currency))
		}
	}
}

// dividePools divides a fine amount into pools by weight, and each pool over the costings' usage of its driver.
// They must have the same pools. items come on top of their drivers' pools, and go by weight if those have no usage.
func dividePools(costings []*costing, amount *big.Int, items *perDriver, limitPrices bool) []draft {
	config := costings[0].Config
	used := make([]*perDriver, len(costings))
	var total, weights perDriver
	for i, c := range costings {
		var sum model.Quantities
		for _, h := range c.holdings {
			sum.Add(h.month)
		}
		used[i] = inMillionths(sum)
		for d := range total {
			total[d].Add(&total[d], &used[i][d])
		}
	}
	var allWeights big.Int
	for d, driver := range model.Drivers() {
		if total[d].Sign() > 0 {
			weights[d].Set(costings[0].pools.Weights[driver].Shift(30).BigInt())
			allWeights.Add(&allWeights, &weights[d])
		} else {
			amount = new(big.Int).Add(amount, &items[d])
		}
	}

	var drafts []draft
	if allWeights.Sign() == 0 {
		drafts = append(drafts, costings[0].hoursDraft(model.Idle, len(costings[0].hours.metered), amount))
	}
	for d, driver := range model.Drivers() {
		price, excess := scaled(amount, &weights[d], product(&allWeights, &total[d])), new(big.Int)
		price.Add(price, scaled(&items[d], big.NewInt(1), &total[d]))
		if limit, set := config.MaxUnitPrice[driver]; set && limitPrices {
			if most := finePrice(limit, config.Currency); price.Cmp(most) > 0 {
				price, excess = most, excess.Sub(price, most)
			}
		}
		for i, c := range costings {
			c.prices[d].Set(price)
			if excess.Sign() > 0 && used[i][d].Sign() > 0 {
				unused := product(excess, &used[i][d])
				drafts = append(drafts, draft{c, model.Line{
					LineKey:  c.lineKey(c.bucketAccount(model.Idle), driver),
					Quantity: inUnits(nearest(unused, price)), UnitPrice: c.unitPrice(d),
				}, unused})
			}
		}
	}
	for _, c := range costings {
		drafts = append(drafts, c.usageDrafts()...)
	}
	return drafts
}

// usageDrafts charges each account for its usage, at the costing's prices.
func (c *costing) usageDrafts() []draft {
	c.spreadPlatform()
	var drafts []draft
	var unitPrices [model.DriverCount]decimal.Decimal
	for d := range unitPrices {
		unitPrices[d] = c.unitPrice(d)
	}
	hasLines := c.driversWithLines()
	for payer, used := range c.quantities(wholeMonth) {
		for d, driver := range model.Drivers() {
			if used[d].Sign() > 0 && hasLines[d] {
				line := model.Line{LineKey: c.lineKey(payer, driver), Quantity: inUnits(&used[d]), UnitPrice: unitPrices[d]}
				drafts = append(drafts, draft{c, line, product(&used[d], &c.prices[d])})
			}
		}
	}
	return drafts
}

// hoursDraft charges a bucket for time, where there is no usage to charge for.
func (c *costing) hoursDraft(bucket string, quarters int, exact *big.Int) draft {
	return draft{c, model.Line{
		LineKey:   c.lineKey(c.bucketAccount(bucket), model.Driver(bucket)),
		Quantity:  hoursIn(quarters),
		UnitPrice: inCurrency(scaledBy(exact, quartersPerHour, quarters), c.Config.Currency),
	}, exact}
}

// bucketAccount is the account for a cost without usage. A rule that names the bucket gives it to its team.
func (c *costing) bucketAccount(bucket string) account {
	return c.accountOf(c.owners.find(model.Payer{Namespace: bucket}, c.Period.From).teams[0], bucket)
}

func (c *costing) lineKey(payer account, driver model.Driver) model.LineKey {
	return model.LineKey{Cluster: c.Cluster, Month: c.Month, Team: payer.team, CostCenter: payer.costCenter, Namespace: payer.namespace, Driver: driver}
}

// round turns drafts into their costings' lines. It is the one rounding that a statement's figures go through.
func round(drafts []draft) {
	sorted := make([]*draft, len(drafts))
	for i := range drafts {
		sorted[i] = &drafts[i]
	}
	slices.SortFunc(sorted, func(a, b *draft) int { return a.line.Compare(b.line.LineKey) })
	exact, counts := make([]*big.Int, len(sorted)), map[*costing]int{}
	for i, d := range sorted {
		exact[i] = d.exact
		counts[d.costing]++
	}
	for c, lines := range counts {
		c.priced.Lines = slices.Grow(c.priced.Lines, lines)
	}
	for i, cost := range roundFine(exact) {
		d := sorted[i]
		d.line.Cost = cost
		d.costing.priced.Lines = append(d.costing.priced.Lines, d.line)
	}
}

func exactAmounts(drafts []draft) []*big.Int {
	exact := make([]*big.Int, len(drafts))
	for i := range drafts {
		exact[i] = drafts[i].exact
	}
	return exact
}

func (c *costing) unitPrice(d int) decimal.Decimal {
	return inCurrency(product(&c.prices[d], big.NewInt(millionths)), c.Config.Currency)
}

// finePrice converts the price of a unit to a fine amount for a millionth of it. It rounds up, so that a total
// of exactly half a minor unit is not taken for less.
func finePrice(price decimal.Decimal, currency model.Currency) *big.Int {
	return price.Shift(currency.Decimals() - model.QuantityDecimals).Mul(decimal.NewFromBigInt(fineScale(), 0)).Ceil().BigInt()
}

func inCurrency(amount *big.Int, currency model.Currency) decimal.Decimal {
	digits := decimal.New(1, model.UnitPriceDecimals-currency.Decimals()).BigInt()
	return decimal.NewFromBigInt(nearest(product(amount, digits), fineScale()), -model.UnitPriceDecimals)
}

func inUnits(quantity *big.Int) decimal.Decimal {
	return decimal.NewFromBigInt(quantity, -model.QuantityDecimals)
}
