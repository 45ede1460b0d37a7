package billing

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// AbstractFormat changes with what an Abstract holds, so that stored ones are made anew.
const AbstractFormat = 1

// Abstract is a closed month by account and driver. With it, a report on years reads no usage and no statement.
type Abstract struct {
	// Month has one line for each driver, which sums the statement's.
	Month   model.PricedMonth
	Booked  []model.StatementLine
	Drifted bool
	// Used holds the first and last quarter-hour with requests.
	Used []model.Micros
	// Accounts are a team, a cost centre and a namespace.
	Accounts [][3]string
	Drivers  []model.Driver
	// Rows are a place in Accounts, one in Drivers, a quantity and a cost.
	Rows [][4]int64
}

// FitsAbstracts reports whether a query asks nothing of a whole month that its Abstract lacks.
func FitsAbstracts(query model.ReportQuery) bool {
	q := newBreakdown(query.By, query.Filter)
	return query.Bill == nil && !query.Handovers && len(q.usageBy) == 0 && len(q.usageFilter) == 0 && q.clock == ""
}

// HasAbstracts reports whether the book can answer only a query that FitsAbstracts.
func (b *Book) HasAbstracts() bool {
	return slices.ContainsFunc(b.costings, func(c *costing) bool { return c.abstract != nil })
}

// AbstractTerms returns terms that take the place of the month's own in a report that FitsAbstracts.
func AbstractTerms(stored []byte, config *model.Config, now model.Micros) (Terms, error) {
	var a Abstract
	err := json.Unmarshal(stored, &a)
	return Terms{Cluster: a.Month.Cluster, Month: a.Month.Month, Period: a.Month.Period, Config: config, Now: now, Posted: &a.Month, Booked: a.Booked, abstract: &a}, err
}

// storedAbstract is nil for a month that is open, has no price, or was closed before its end.
func (c *costing) storedAbstract(ctx context.Context, source Source) ([]byte, error) {
	if c.Posted == nil || c.priced.Pricing == model.Unpriced || c.Now < c.Period.To {
		return nil, nil
	}
	rows, _, err := c.divide(ctx, source, newBreakdown([]model.Dimension{model.DimTeam, model.DimCostCenter, model.DimNamespace, model.DimDriver}, nil))
	if err != nil {
		return nil, err
	}
	a := Abstract{Month: c.priced, Booked: c.Booked, Drifted: c.drifted}
	if quarters := c.activity.Quarters; len(quarters) > 0 {
		a.Used = []model.Micros{quarters[0], quarters[len(quarters)-1]}
	}
	accounts, drivers := map[[3]string]int64{}, map[model.Driver]int64{}
	for _, row := range rows {
		driver, quantity := model.Driver(row.Values[3]), int64(0)
		if d := driver.Index(); d >= 0 {
			quantity = row.Amounts()[d]
		}
		a.Rows = append(a.Rows, [4]int64{placeIn(&a.Accounts, accounts, [3]string(row.Values)), placeIn(&a.Drivers, drivers, driver), quantity, int64(row.Cost)})
	}
	a.Month.Lines = linesByDriver(c.priced.Lines)
	return json.Marshal(a)
}

// placeIn finds a value in a list, or adds it. Places holds the index of each so far.
func placeIn[V comparable](list *[]V, places map[V]int64, value V) int64 {
	place, known := places[value]
	if !known {
		place, places[value], *list = int64(len(*list)), int64(len(*list)), append(*list, value)
	}
	return place
}

func linesByDriver(lines []model.Line) (sums []model.Line) {
	for _, line := range lines {
		if i := slices.IndexFunc(sums, func(sum model.Line) bool { return sum.Driver == line.Driver }); i >= 0 {
			sums[i].Quantity, sums[i].Cost = sums[i].Quantity.Add(line.Quantity), sums[i].Cost+line.Cost
		} else {
			line.Team, line.CostCenter, line.Namespace = "", "", ""
			sums = append(sums, line)
		}
	}
	return sums
}

// abstractCosting has one holding, with all the month's usage.
func abstractCosting(terms Terms) *costing {
	a, all := terms.abstract, &holding{}
	for _, row := range a.Rows {
		if d := a.Drivers[row[1]].Index(); d >= 0 {
			all.window.Amounts()[d] += row[2]
		}
	}
	return &costing{
		Terms: terms, window: terms.Period, priced: a.Month, drifted: a.Drifted,
		activity: model.Activity{Quarters: a.Used}, holdings: map[holdingKey]*holding{{}: all},
	}
}

// abstractRows is divide for a costing that has only its Abstract.
func (c *costing) abstractRows(q *breakdown) []costingRow {
	type key struct {
		account
		driver    model.Driver
		unmetered bool
	}
	var (
		rows   []costingRow
		places = map[key]int{}
		v      = division{costing: c, breakdown: q}
	)
	for _, row := range c.abstract.Rows {
		names, driver := c.abstract.Accounts[row[0]], c.abstract.Drivers[row[1]]
		payer := account{names[0], names[1], names[2], c.parentOf(names[0])}
		if len(q.filter) > 0 && (!q.keeps(payer) || !q.keepsDriver(driver)) {
			continue
		}
		k := key{account: q.project(payer), unmetered: payer.namespace == model.Unmetered}
		if q.groupsBy(model.DimDriver) {
			k.driver = driver
		}
		place, known := places[k]
		if !known {
			place, places[k] = len(rows), len(rows)
			rows = append(rows, costingRow{model.ReportRow{Values: v.values(k.account, driver, nil, 0)}, k.unmetered})
		}
		if d := driver.Index(); d >= 0 {
			rows[place].Amounts()[d] += row[2]
		}
		rows[place].Cost += model.Money(row[3])
	}
	return rows
}
