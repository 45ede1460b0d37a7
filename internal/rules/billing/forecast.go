package billing

import (
	"math/big"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// running reports whether the costing covers the whole of a month that has begun and not ended.
func (c *costing) running() bool {
	return c.Posted == nil && c.window == c.Period && c.Period.Contains(c.Now)
}

// forecast scales the rows' costs to the month's end. The hours to come are taken to be metered, and to be
// used as the metered ones were.
func (c *costing) forecast(q *breakdown, rows []costingRow) error {
	var metered, unmetered model.Money
	for _, line := range c.priced.Lines {
		if line.Namespace == model.Unmetered {
			unmetered += line.Cost
		} else {
			metered += line.Cost
		}
	}
	finalMetered, finalUnmetered := fine(metered), fine(unmetered)
	quarters := len(c.hours.metered)
	switch c.priced.Pricing {
	case model.RateCard:
		finalMetered = scaledBy(finalMetered, quarters+c.hours.future, quarters)
	case model.SplitBill:
		allQuarters := int((c.Period.To - c.Period.From) / model.Quarter)
		bill, _, err := c.billFor(allQuarters)
		if err != nil {
			return err
		}
		switch {
		case unmetered == 0:
			finalMetered = fine(bill)
		case metered > 0:
			finalMetered = scaledBy(fine(bill), quarters+c.hours.future, allQuarters)
		}
		finalUnmetered.Sub(fine(bill), finalMetered)
	}

	exactly := func(cost model.Money, isUnmetered bool) *big.Int {
		if isUnmetered {
			return scaled(finalUnmetered, big.NewInt(int64(cost)), big.NewInt(int64(unmetered)))
		}
		return scaled(finalMetered, big.NewInt(int64(cost)), big.NewInt(int64(metered)))
	}
	if len(q.usageBy) == 0 && len(q.usageFilter) == 0 {
		c.forecastByLines(q, rows, exactly)
		return nil
	}
	slices.SortFunc(rows, func(a, b costingRow) int {
		if order := slices.Compare(a.Values, b.Values); order != 0 {
			return order
		}
		return int(a.Cost - b.Cost)
	})
	exact := make([]*big.Int, len(rows))
	for i, row := range rows {
		exact[i] = exactly(row.Cost, row.unmetered)
	}
	for i, amount := range roundFine(exact) {
		rows[i].Forecast = amount
	}
	return nil
}

// forecastByLines rounds all the month's lines together, so that an account's forecast is the same whoever asks, and however.
func (c *costing) forecastByLines(q *breakdown, rows []costingRow, exactly func(cost model.Money, unmetered bool) *big.Int) {
	lines := slices.DeleteFunc(slices.Clone(c.priced.Lines), func(line model.Line) bool { return line.Cost == 0 })
	exact := make([]*big.Int, len(lines))
	for i, line := range lines {
		exact[i] = exactly(line.Cost, line.Namespace == model.Unmetered)
	}
	places := make(map[string]int, len(rows))
	for i, row := range rows {
		places[strings.Join(row.Values, "\x00")] = i
	}
	v := division{costing: c, breakdown: q}
	for i, amount := range roundFine(exact) {
		if payer, driver := c.accountOfLine(&lines[i]), lines[i].Driver; q.keeps(payer) && q.keepsDriver(driver) {
			// Rows with the same values are merged later, so any of them will do.
			if place, found := places[strings.Join(v.values(q.project(payer), driver, nil, 0), "\x00")]; found {
				rows[place].Forecast += amount
			}
		}
	}
}
