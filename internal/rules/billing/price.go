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

// pricing says how the terms price their month.
func (t *Terms) pricing() model.Pricing {
	cluster := t.Config.Clusters[t.Cluster]
	_, named := cluster.Bill.Months[t.Month]
	switch {
	case t.Posted != nil:
		return t.Posted.Pricing
	case len(cluster.Rates) > 0:
		return model.RateCard
	case named || cluster.Bill.PerHour != nil || cluster.Bill.PerMonth != nil:
		return model.SplitBill
	}
	return model.Unpriced
}

// hourlyPrice returns the bill per hour, or nil if that is not how the month is billed.
func (t *Terms) hourlyPrice() *decimal.Decimal {
	bill := t.Config.Clusters[t.Cluster].Bill
	if _, named := bill.Months[t.Month]; named {
		return nil
	}
	return bill.PerHour
}

// billFor returns the configured bill, if any. The number of quarter-hours matters to a bill by the hour.
func (t *Terms) billFor(quarters int) (amount model.Money, found bool, err error) {
	bill, currency := t.Config.Clusters[t.Cluster].Bill, t.Config.Currency
	whole, named := bill.Months[t.Month]
	switch {
	case named:
	case bill.PerHour != nil:
		whole = bill.PerHour.Mul(hoursIn(quarters)).Round(currency.Decimals())
	case bill.PerMonth != nil:
		whole = *bill.PerMonth
	default:
		return 0, false, nil
	}
	if amount, err = currency.Money(whole); err != nil {
		return 0, false, fmt.Errorf("the bill of cluster %s for %s: %w", t.Cluster, t.Month, err)
	}
	return amount, true, nil
}

func hoursIn(quarters int) decimal.Decimal { return decimal.New(int64(quarters)*25, -2) }

// draft is a line before rounding.
type draft struct {
	ledger *ledger
	line   model.Line
	exact  *big.Int
}

// price fills in the ledger's lines under its own terms.
func (l *ledger) price() (err error) {
	covered := len(l.hours.metered) + len(l.hours.unmetered)
	l.describe(l.pricing(), covered)
	if l.priced.Bill, l.priced.HasBill, err = l.billFor(covered); err != nil {
		return err
	}
	var drafts []draft
	switch l.priced.Pricing {
	case model.Unpriced:
		priceTogether([]*ledger{l}, notionalBill, false)
		l.priced.Lines = withoutCosts(l.priced.Lines)
		return nil
	case model.RateCard:
		for d, driver := range model.Drivers() {
			l.prices[d].Set(finePrice(l.Config.Clusters[l.Cluster].Rates[driver], l.Config.Currency))
		}
		drafts = l.usageDrafts()
		if sumOf(exactAmounts(drafts)).Cmp(fine(model.MaxMoney)) > 0 {
			return fmt.Errorf("the rates of cluster %s come to more than %s for %s: a rate is the price of one request, byte or write",
				l.Cluster, l.Config.Currency.Format(model.MaxMoney), l.Month)
		}
	case model.SplitBill:
		bill, metered := fine(l.priced.Bill), new(big.Int)
		if len(l.hours.metered) > 0 {
			metered = scaledBy(bill, len(l.hours.metered), covered)
			drafts = dividePools([]*ledger{l}, metered, true)
		}
		if len(l.hours.unmetered) > 0 {
			drafts = append(drafts, l.hoursDraft(model.Unmetered, len(l.hours.unmetered), bill.Sub(bill, metered)))
		}
	}
	round(drafts)
	if l.Posted != nil {
		l.usePosted()
	}
	return nil
}

// priceTogether splits one bill over all the ledgers' usage, whatever their own terms and hours.
func priceTogether(ledgers []*ledger, bill model.Money, limitPrices bool) {
	round(dividePools(ledgers, fine(bill), limitPrices))
}

func (l *ledger) describe(pricing model.Pricing, coveredQuarters int) {
	l.priced = model.PricedMonth{
		Cluster: l.Cluster, Month: l.Month, Period: l.Period, Currency: l.Config.Currency, Pricing: pricing,
		Hours: wholeHours(coveredQuarters), UnmeteredHours: wholeHours(coveredQuarters - len(l.hours.metered)),
		Evidence: l.activity.Evidence, CPUEvidence: l.activity.CPUEvidence,
		NoReads: len(l.activity.Quarters) > 0 && !l.activity.HasReads,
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
func (l *ledger) usePosted() {
	charged := func(lines []model.Line) []model.Line {
		return slices.DeleteFunc(slices.Clone(lines), func(line model.Line) bool { return line.Cost == 0 })
	}
	l.drifted = !slices.EqualFunc(charged(l.priced.Lines), charged(l.Posted.Lines), func(a, b model.Line) bool {
		return a.LineKey == b.LineKey && a.Cost == b.Cost
	})
	l.priced = *l.Posted
	if l.drifted {
		for d, driver := range model.Drivers() {
			l.prices[d].Set(finePrice(l.Posted.UnitPrice(driver), l.Posted.Currency))
		}
	}
}

// dividePools divides a fine amount into pools by weight, and each pool over the ledgers' usage of its driver.
func dividePools(ledgers []*ledger, amount *big.Int, limitPrices bool) []draft {
	config := ledgers[0].Config
	used := make([]*perDriver, len(ledgers))
	var total, weights perDriver
	for i, l := range ledgers {
		var sum model.Quantities
		for _, h := range l.holdings {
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
			weights[d].Set(config.Weight(driver).Shift(30).BigInt())
			allWeights.Add(&allWeights, &weights[d])
		}
	}

	var drafts []draft
	if allWeights.Sign() == 0 {
		drafts = append(drafts, ledgers[0].hoursDraft(model.Idle, len(ledgers[0].hours.metered), amount))
	}
	for d, driver := range model.Drivers() {
		price, excess := scaled(amount, &weights[d], product(&allWeights, &total[d])), new(big.Int)
		if limit, set := config.MaxUnitPrice[driver]; set && limitPrices {
			if most := finePrice(limit, config.Currency); price.Cmp(most) > 0 {
				price, excess = most, excess.Sub(price, most)
			}
		}
		for i, l := range ledgers {
			l.prices[d].Set(price)
			if excess.Sign() > 0 && used[i][d].Sign() > 0 {
				unused := product(excess, &used[i][d])
				drafts = append(drafts, draft{l, model.Line{
					LineKey:  l.lineKey(l.bucketAccount(model.Idle), driver),
					Quantity: inUnits(nearest(unused, price)), UnitPrice: l.unitPrice(d),
				}, unused})
			}
		}
	}
	for _, l := range ledgers {
		drafts = append(drafts, l.usageDrafts()...)
	}
	return drafts
}

// usageDrafts charges each account for its usage, at the ledger's prices.
func (l *ledger) usageDrafts() []draft {
	l.spreadPlatform()
	var drafts []draft
	var unitPrices [model.DriverCount]decimal.Decimal
	for d := range unitPrices {
		unitPrices[d] = l.unitPrice(d)
	}
	for payer, used := range l.quantities(wholeMonth) {
		for d, driver := range model.Drivers() {
			if used[d].Sign() > 0 {
				line := model.Line{LineKey: l.lineKey(payer, driver), Quantity: inUnits(&used[d]), UnitPrice: unitPrices[d]}
				drafts = append(drafts, draft{l, line, product(&used[d], &l.prices[d])})
			}
		}
	}
	return drafts
}

// hoursDraft charges a bucket for time, where there is no usage to charge for.
func (l *ledger) hoursDraft(bucket string, quarters int, exact *big.Int) draft {
	return draft{l, model.Line{
		LineKey:   l.lineKey(l.bucketAccount(bucket), model.Driver(bucket)),
		Quantity:  hoursIn(quarters),
		UnitPrice: inCurrency(scaledBy(exact, quartersPerHour, quarters), l.Config.Currency),
	}, exact}
}

// bucketAccount is the account for a cost without usage. A rule that names the bucket gives it to its team.
func (l *ledger) bucketAccount(bucket string) account {
	return l.accountOf(l.owners.find(model.Payer{Namespace: bucket}, l.Period.From).teams[0].team, bucket)
}

func (l *ledger) lineKey(payer account, driver model.Driver) model.LineKey {
	return model.LineKey{Cluster: l.Cluster, Month: l.Month, Team: payer.team, CostCenter: payer.costCenter, Namespace: payer.namespace, Driver: driver}
}

// round turns drafts into their ledgers' lines. It is the one rounding that a statement's figures go through.
func round(drafts []draft) {
	slices.SortFunc(drafts, func(a, b draft) int { return a.line.Compare(b.line.LineKey) })
	for i, cost := range roundFine(exactAmounts(drafts)) {
		drafts[i].line.Cost = cost
		drafts[i].ledger.priced.Lines = append(drafts[i].ledger.priced.Lines, drafts[i].line)
	}
}

func exactAmounts(drafts []draft) []*big.Int {
	exact := make([]*big.Int, len(drafts))
	for i := range drafts {
		exact[i] = drafts[i].exact
	}
	return exact
}

func (l *ledger) unitPrice(d int) decimal.Decimal {
	return inCurrency(product(&l.prices[d], big.NewInt(millionths)), l.Config.Currency)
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
