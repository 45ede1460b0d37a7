package billing

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Report groups the book's costs by the given dimensions. A forecast is given, if asked for, when the book holds a
// running month and the grouping is not by day or hour.
func (b *Book) Report(ctx context.Context, by []model.Dimension, filter model.Filter, forecast bool) (model.Report, error) {
	return b.answer(ctx, newBreakdown(by, filter), forecast)
}

// Quantities is Report's rows without their costs. It reads less, since a cost is rounded together with all others.
func (b *Book) Quantities(ctx context.Context, by []model.Dimension, filter model.Filter) ([]model.ReportRow, error) {
	q := newBreakdown(by, filter)
	q.quantitiesOnly = true
	report, err := b.answer(ctx, q, false)
	for i, row := range report.Rows {
		report.Rows[i] = model.ReportRow{Values: row.Values, Quantities: row.Quantities}
	}
	return report.Rows, err
}

func (b *Book) answer(ctx context.Context, q *breakdown, forecast bool) (model.Report, error) {
	report := model.Report{By: q.by, Currency: b.currency, Period: b.period(), Priced: !b.notional, Months: b.months()}
	report.HasForecast = forecast && !b.together && q.clock == "" && slices.ContainsFunc(b.costings, (*costing).running)

	parts := make([][]costingRow, len(b.costings))
	divisions, ctx := errgroup.WithContext(ctx)
	divisions.SetLimit(model.ClustersAtOnce)
	for i, c := range b.costings {
		divisions.Go(func() (err error) {
			if parts[i], _, err = c.divide(ctx, b.source, q); err != nil || !report.HasForecast {
				return err
			}
			return c.forecast(parts[i])
		})
	}
	if err := divisions.Wait(); err != nil {
		return model.Report{}, err
	}
	most := 0
	for _, rows := range parts {
		most = max(most, len(rows))
	}
	report.Rows = slices.Grow(report.Rows, most)
	places := make(map[string]int, most)
	for _, rows := range parts {
		for i := range rows {
			addRow(rowWith(&report, places, rows[i].Values), &rows[i].ReportRow)
			addRow(&report.Total, &rows[i].ReportRow)
		}
	}
	slices.SortFunc(report.Rows, func(a, b model.ReportRow) int {
		if a.Cost != b.Cost {
			return cmp.Compare(b.Cost, a.Cost)
		}
		if order := cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(b.Bytes, a.Bytes)); order != 0 {
			return order
		}
		return slices.Compare(a.Values, b.Values)
	})
	total := report.Total.Cost
	finish := func(row *model.ReportRow) {
		if total > 0 {
			row.Share = float64(row.Cost) / float64(total)
		}
		if b.notional {
			row.Cost = 0
		}
	}
	for i := range report.Rows {
		finish(&report.Rows[i])
	}
	finish(&report.Total)
	return report, nil
}

// rowWith finds or adds the row with the given values. Places holds the index of each row so far.
func rowWith(report *model.Report, places map[string]int, values []string) *model.ReportRow {
	key := strings.Join(values, "\x00")
	place, known := places[key]
	if !known {
		place, places[key] = len(report.Rows), len(report.Rows)
		report.Rows = append(report.Rows, model.ReportRow{Values: values})
	}
	return &report.Rows[place]
}

func addRow(sum, row *model.ReportRow) {
	sum.Add(row.Quantities)
	sum.Cost += row.Cost
	sum.Forecast += row.Forecast
}

// AddPrevious puts the costs of last month's report, which has the same grouping, beside a report's rows.
// What cost something only then gets a row too.
func AddPrevious(report, previous *model.Report) {
	if !previous.Priced || len(previous.Rows) == 0 || previous.Currency.Code() != report.Currency.Code() {
		return
	}
	places := map[string]int{}
	for i, row := range report.Rows {
		places[strings.Join(row.Values, "\x00")] = i
	}
	for _, row := range previous.Rows {
		if row.Cost != 0 {
			rowWith(report, places, row.Values).Previous = row.Cost
		}
	}
	report.Total.Previous, report.HasPrevious = previous.Total.Cost, true
}
