package billing

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Report groups the book's costs by the given dimensions. A forecast is given, if asked for, when the book holds a
// running month and the grouping is not by day or hour.
func (b *Book) Report(ctx context.Context, by []model.Dimension, filter model.Filter, forecast bool) (model.Report, error) {
	return b.Answer(ctx, model.ReportQuery{By: by, Filter: filter, Outlook: forecast}, nil)
}

// Answer is Report with all that a query may ask for beside each cost. The earlier book may be nil.
func (b *Book) Answer(ctx context.Context, query model.ReportQuery, earlier *Book) (model.Report, error) {
	q, report := newBreakdown(query.By, query.Filter), b.heading(query.By)
	report.HasForecast = query.Outlook && q.clock == "" && b.Running()
	report.HasPosted = query.Posted && len(q.usageFilter) == 0 && slices.ContainsFunc(b.costings, (*costing).wholeStatement)
	report.HasPrevious = earlier != nil && b.comparable(earlier)
	report.Compared = report.HasPrevious && query.Compare != nil
	if query.Handovers {
		report.Handovers = b.Handovers(query.Filter)
	}
	var prices map[*costing]unitPrices
	if report.Compared {
		prices = b.pricesIn(earlier)
	}
	err := b.fill(ctx, &report, q, func(c *costing, rows []costingRow) ([]costingRow, error) {
		if report.Compared {
			c.reprice(rows, prices[c])
		}
		if report.HasPosted {
			rows = c.post(q, rows)
		}
		if report.HasForecast {
			return rows, c.forecast(q, rows)
		}
		return rows, nil
	})
	if err != nil || !report.HasPrevious {
		return report, err
	}
	previous, err := earlier.Report(ctx, query.By, query.Filter, false)
	addPrevious(&report, &previous)
	return report, err
}

// Running reports whether the book covers the whole of a month that has not ended, and so has a forecast.
func (b *Book) Running() bool {
	return !b.together && slices.ContainsFunc(b.costings, (*costing).running)
}

func (b *Book) heading(by []model.Dimension) model.Report {
	return model.Report{
		By: by, Currency: b.currency, Period: b.Period(), Priced: !b.notional, Months: b.months(),
		Estimated: slices.ContainsFunc(b.costings, func(c *costing) bool { return c.EstimatedFrom != "" }),
	}
}

// Quantities is Report's rows without their costs. It reads less, since a cost is rounded together with all others.
func (b *Book) Quantities(ctx context.Context, by []model.Dimension, filter model.Filter) ([]model.ReportRow, error) {
	q := newBreakdown(by, filter)
	q.quantitiesOnly = true
	var report model.Report
	err := b.fill(ctx, &report, q, func(_ *costing, rows []costingRow) ([]costingRow, error) { return rows, nil })
	return report.Rows, err
}

// fill sums the costings' rows into a report's, once each has been through complete.
func (b *Book) fill(ctx context.Context, report *model.Report, q *breakdown, complete func(*costing, []costingRow) ([]costingRow, error)) error {
	parts := make([][]costingRow, len(b.costings))
	err := b.each(ctx, func(ctx context.Context, source Source, i int, c *costing) (err error) {
		if parts[i], _, err = c.divide(ctx, source, q); err == nil {
			parts[i], err = complete(c, parts[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	most := 0
	for _, rows := range parts {
		most = max(most, len(rows))
	}
	report.Rows = slices.Grow(report.Rows, most)
	places := make(map[string]int, most)
	for _, rows := range parts {
		for i := range rows {
			rowWith(report, places, rows[i].Values).Merge(&rows[i].ReportRow)
			report.Total.Merge(&rows[i].ReportRow)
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
	return nil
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

// addPrevious puts the costs of an earlier report, which has the same grouping, beside a report's rows.
// What cost something only then gets a row too.
func addPrevious(report, previous *model.Report) {
	places := map[string]int{}
	for i, row := range report.Rows {
		places[strings.Join(row.Values, "\x00")] = i
	}
	for _, row := range previous.Rows {
		if row.Cost != 0 {
			rowWith(report, places, row.Values).Previous = row.Cost
		}
	}
	report.Total.Previous, report.Before = previous.Total.Cost, previous.Period
	report.Estimated = report.Estimated || previous.Estimated
}
