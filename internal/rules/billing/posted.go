package billing

import (
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// wholeStatement reports whether the costing covers the whole of a closed month.
func (c *costing) wholeStatement() bool { return c.Posted != nil && c.window == c.Period }

// booked returns the corrections and adjustments that a breakdown keeps. They belong to no caller and no day.
func (c *costing) booked(q *breakdown) []model.StatementLine {
	if !c.wholeStatement() || len(q.usageFilter) > 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Booked), func(line model.StatementLine) bool {
		return !q.keeps(c.accountOfLine(&line.Line)) || !q.keepsDriver(line.Driver)
	})
}

// post says how much of each row the month's statement holds, and adds rows for what else that books.
// Those fall on its last day, as in the journal.
func (c *costing) post(q *breakdown, rows []costingRow) []costingRow {
	for i := 0; c.Posted != nil && i < len(rows); i++ {
		rows[i].Posted = rows[i].Cost
	}
	v := division{costing: c, breakdown: q, labels: map[clockLabel]string{}}
	for _, line := range c.booked(q) {
		usage := slices.Repeat([]string{"(" + string(line.Kind) + ")"}, len(q.usageBy))
		row := model.ReportRow{Values: v.values(q.project(c.accountOfLine(&line.Line)), line.Driver, usage, c.Period.To-model.Quarter), Posted: line.Cost}
		if line.Kind == model.CorrectionLine {
			row.Corrections = line.Cost
		} else {
			row.Adjustments = line.Cost
		}
		if line.Cost != 0 {
			rows = append(rows, costingRow{ReportRow: row})
		}
	}
	return rows
}

// bookings sums what is booked by its reason.
func (c *costing) bookings(q *breakdown) []model.Booking {
	var bookings []model.Booking
	for _, line := range c.booked(q) {
		if last := len(bookings) - 1; last < 0 || bookings[last].Kind != line.Kind || bookings[last].Amends != line.Amends || bookings[last].Reason != line.Reason {
			bookings = append(bookings, model.Booking{Cluster: c.Cluster, Month: c.Month, Amends: line.Amends, Kind: line.Kind, Reason: line.Reason})
		}
		bookings[len(bookings)-1].Cost += line.Cost
	}
	return bookings
}
