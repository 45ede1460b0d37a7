package invoice

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Bills works out what an export changes in the books. With force, it also replaces bills that reach further.
func (x *Export) Bills(books *Books, force bool) (model.BillImport, error) {
	result := model.BillImport{Files: x.files, Rows: x.rows, Currency: books.Config.Currency}
	stored := map[model.ClusterMonth]*model.ImportedBill{}
	for i := range books.Stored {
		stored[books.Stored[i].Key()] = &books.Stored[i]
	}
	names := newNamer(books)
	for _, month := range slices.Sorted(maps.Keys(x.months)) {
		editions, notes := current(month, x.months[month])
		result.Notes = append(result.Notes, notes...)
		drafts, leftOut := draftMonth(month, editions, names)
		result.LeftOut = append(result.LeftOut, leftOut...)
		for _, cluster := range slices.Sorted(maps.Keys(drafts)) {
			key := model.ClusterMonth{Cluster: cluster, Month: month}
			rates := books.Config.Bills.ExchangeRates
			// Today's rate must not restate a month that was closed at another.
			if before := stored[key]; before != nil && books.Closed[key] && before.Currency.Code() == result.Currency.Code() {
				rates = maps.Collect(maps.All(rates))
				maps.Copy(rates, before.ExchangeRates)
			}
			bill, err := drafts[cluster].bill(key, result.Currency, rates)
			if err != nil {
				return result, fmt.Errorf("the bill of %s for %s: %w", cluster, month, err)
			}
			result.Changes = append(result.Changes, changeOf(stored[key], bill, force))
		}
		for i := range books.Stored {
			before := &books.Stored[i]
			if before.Month == month && drafts[before.Cluster] == nil && slices.ContainsFunc(editions, func(e *editionMonth) bool { return e.drops(before) }) {
				result.Changes = append(result.Changes, before.Removal())
			}
		}
	}
	for i := range result.Changes {
		change := &result.Changes[i]
		change.Closed = books.Closed[change.Bill.Key()]
		change.Typed = books.Config.Cluster(change.Bill.Cluster).Bill.IsTyped(change.Bill.Month)
	}
	return result, nil
}

// drops reports whether this is a later, whole export of the account that a bill came from.
func (e *editionMonth) drops(bill *model.ImportedBill) bool {
	return e.format == bill.Format && e.accounts[bill.Account] && !fallsShort(e.reach(), bill)
}

// fallsShort tells an older export, or a few stray rows, from one that may replace a bill.
func fallsShort(reach model.Interval, bill *model.ImportedBill) bool {
	return reach.To < bill.Through || reach.From > bill.From+model.Day
}

func changeOf(before *model.ImportedBill, bill model.ImportedBill, force bool) model.BillChange {
	change := model.BillChange{Bill: bill, Before: before, Outcome: model.BillReplaced}
	switch {
	case before == nil || before.Currency.Code() != bill.Currency.Code():
		change.Before, change.Outcome = nil, model.BillAdded
	case !force && fallsShort(model.Interval{From: bill.From, To: bill.Through}, before):
		change.Outcome = model.BillKept
	case before.String() == bill.String():
		change.Outcome = model.BillUnchanged
	}
	return change
}

// draft is a cluster's month before it is converted and rounded.
type draft struct {
	tally
	format, resourceID string
	reach              model.Interval
}

func (t *tally) add(other *tally) {
	if t.sums == nil {
		t.sums, t.account = map[part]decimal.Decimal{}, other.account
	}
	for p, sum := range other.sums {
		t.sums[p] = t.sums[p].Add(sum)
	}
	t.rows += other.rows
	t.noteFiles(other.files...)
}

func draftMonth(month model.Month, editions []*editionMonth, names *namer) (drafts map[string]*draft, leftOut []model.LeftOutCost) {
	tallies := map[subject]*draft{}
	for _, e := range editions {
		for s, t := range e.tallies {
			tallies[s] = cmp.Or(tallies[s], &draft{format: e.format})
			tallies[s].add(t)
			widen(&tallies[s].reach, e.reach(), e.period)
		}
	}
	subjects := slices.SortedFunc(maps.Keys(tallies), func(a, b subject) int { return cmp.Compare(a.String(), b.String()) })
	subjects = slices.DeleteFunc(subjects, func(s subject) bool { return s.isSharedCredit() && shareCredits(s, tallies) })
	clusters, reasons := names.name(subjects)
	drafts = map[string]*draft{}
	for _, s := range subjects {
		own, cluster := tallies[s], clusters[s]
		if cluster == "" {
			leftOut = append(leftOut, own.leftOut(month, s, reasons[s])...)
			continue
		}
		d := cmp.Or(drafts[cluster], &draft{format: own.format})
		d.add(&own.tally)
		widen(&d.reach, own.reach, editions[0].period)
		if drafts[cluster] = d; s.origin.Name != "" && len(s.origin.String()) > len(d.resourceID) {
			d.resourceID = s.origin.String()
		}
	}
	return drafts, leftOut
}

// shareCredits divides the credits that name no resource over their account's control planes, by what each was charged.
// It reports whether there were any to take them.
func shareCredits(credits subject, tallies map[subject]*draft) bool {
	charged, all := map[*draft]decimal.Decimal{}, decimal.Zero
	for s, d := range tallies {
		// The column is compared with itself, since a spreadsheet may have made a number of it.
		sameAccount := credits.origin.Account == "" || d.account == tallies[credits].account
		for p, sum := range d.sums {
			if s.origin.Provider == credits.origin.Provider && sameAccount && !s.tax && !p.credit && p.driver == "" {
				charged[d], all = charged[d].Add(sum), all.Add(sum)
			}
		}
	}
	if !all.IsPositive() {
		return false
	}
	for p, credit := range tallies[credits].sums {
		for d, own := range charged {
			d.sums[p] = d.sums[p].Add(credit.Mul(own).DivRound(all, 18))
		}
	}
	return true
}

func (t *tally) leftOut(month model.Month, s subject, reason string) (costs []model.LeftOutCost) {
	sums := map[model.Currency]decimal.Decimal{}
	for p, sum := range t.sums {
		sums[p.currency] = sums[p.currency].Add(sum)
	}
	for _, currency := range slices.Sorted(maps.Keys(sums)) {
		if !sums[currency].IsZero() {
			costs = append(costs, model.LeftOutCost{Month: month, What: s.String(), Amount: sums[currency], Currency: currency, Reason: reason})
		}
	}
	return costs
}

func (d *draft) bill(key model.ClusterMonth, currency model.Currency, rates map[model.Currency]decimal.Decimal) (model.ImportedBill, error) {
	bill := model.ImportedBill{
		Cluster: key.Cluster, Month: key.Month, Currency: currency, Kinds: map[model.CostKind]decimal.Decimal{},
		From: d.reach.From, Rows: d.rows, Format: d.format, Files: d.files, ResourceID: d.resourceID, Account: d.account,
	}
	bill.Through = d.reach.To
	converted := map[part]decimal.Decimal{}
	for p, sum := range d.sums {
		if p.currency.Code() != currency.Code() {
			rate, given := rates[p.currency]
			if !given {
				return bill, model.Mistakef("the export is in %[1]s, and the configured currency is %[2]s: set `currency: %[1]s`, "+
					"or give what one %[1]s is in %[2]s as bills.exchange_rates.%[1]s", p.currency, currency.Code())
			}
			if sum = sum.Mul(rate); bill.ExchangeRates == nil {
				bill.ExchangeRates = map[model.Currency]decimal.Decimal{}
			}
			bill.ExchangeRates[p.currency] = rate
		}
		if p.credit {
			bill.Credits = bill.Credits.Add(sum)
		}
		p = part{kind: p.kind, driver: p.driver}
		converted[p] = converted[p].Add(sum)
	}
	bill.Credits = bill.Credits.Round(currency.Decimals())
	for p, amount := range roundOnce(converted, currency.Decimals()) {
		if _, err := currency.Money(amount); err != nil {
			return bill, err
		}
		switch bill.Kinds[p.kind] = bill.Kinds[p.kind].Add(amount); {
		case p.driver == "" && bill.Rest == nil:
			bill.Rest = &amount
		case p.driver == "":
			bill.Rest = new(bill.Rest.Add(amount))
		case bill.Items == nil:
			bill.Items = model.PerDriver{p.driver: amount}
		default:
			bill.Items[p.driver] = bill.Items[p.driver].Add(amount)
		}
	}
	_, err := currency.Money(bill.Total())
	return bill, err
}

// roundOnce rounds the total, and gives the parts their last units by largest remainder. They may differ in sign.
func roundOnce(exact map[part]decimal.Decimal, decimals int32) map[part]decimal.Decimal {
	rounded, total, given := map[part]decimal.Decimal{}, decimal.Zero, decimal.Zero
	for p, amount := range exact {
		rounded[p] = amount.RoundFloor(decimals)
		total, given = total.Add(amount), given.Add(rounded[p])
	}
	byRemainder := slices.SortedFunc(maps.Keys(exact), func(a, b part) int {
		return cmp.Or(exact[b].Sub(rounded[b]).Cmp(exact[a].Sub(rounded[a])), cmp.Compare(a.kind, b.kind), cmp.Compare(a.driver, b.driver))
	})
	for _, p := range byRemainder[:total.Round(decimals).Sub(given).Shift(decimals).IntPart()] {
		rounded[p] = rounded[p].Add(decimal.New(1, -decimals))
	}
	return rounded
}
