package billing

import (
	"math/big"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// running reports whether the ledger covers the whole of a month that has begun and not ended.
func (l *ledger) running() bool {
	return l.Posted == nil && l.window == l.Period && l.Period.Contains(l.Now)
}

// forecast scales the rows' costs to the month's end. The hours to come are taken to be metered, and to be
// used as the metered ones were.
func (l *ledger) forecast(rows []ledgerRow) error {
	var metered, unmetered model.Money
	for _, line := range l.priced.Lines {
		if line.Namespace == model.Unmetered {
			unmetered += line.Cost
		} else {
			metered += line.Cost
		}
	}
	finalMetered, finalUnmetered := fine(metered), fine(unmetered)
	quarters := len(l.hours.metered)
	switch l.priced.Pricing {
	case model.RateCard:
		finalMetered = scaledBy(finalMetered, quarters+l.hours.future, quarters)
	case model.SplitBill:
		allQuarters := int((l.Period.To - l.Period.From) / model.Quarter)
		bill, _, err := l.billFor(allQuarters)
		if err != nil {
			return err
		}
		switch {
		case unmetered == 0:
			finalMetered = fine(bill)
		case metered > 0:
			finalMetered = scaledBy(fine(bill), quarters+l.hours.future, allQuarters)
		}
		finalUnmetered.Sub(fine(bill), finalMetered)
	}

	slices.SortFunc(rows, func(a, b ledgerRow) int {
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
