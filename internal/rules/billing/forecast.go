package billing

import (
	"math/big"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// running reports whether the costing covers the whole of a month that has begun and not ended.
func (c *costing) running() bool {
	return c.Posted == nil && c.window == c.Period && c.Period.Contains(c.Now)
}

// forecast scales the rows' costs to the month's end. The hours to come are taken to be metered, and to be
// used as the metered ones were.
func (c *costing) forecast(rows []costingRow) error {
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

	slices.SortFunc(rows, func(a, b costingRow) int {
		if order := slices.Compare(a.Values, b.Values); order != 0 {
			return order
		}
		return int(a.Cost - b.Cost)
	})
	exact := make([]*big.Int, len(rows))
	for i, row := range rows {
		final, soFar := finalMetered, metered
		if row.unmetered {
			final, soFar = finalUnmetered, unmetered
		}
		exact[i] = scaled(final, big.NewInt(int64(row.Cost)), big.NewInt(int64(soFar)))
	}
	for i, amount := range roundFine(exact) {
		rows[i].Forecast = amount
	}
	return nil
}
