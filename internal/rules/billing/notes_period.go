package billing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/model"
)

// PeriodNotes says how a report's total leads to what was posted, and what makes its comparison uneven.
func PeriodNotes(report *model.Report) (notes []string) {
	if report.PostedDiffers() {
		total, money := &report.Total, report.Currency.Grouped
		steps := []string{"the cost of " + money(total.Cost)}
		if open := total.Unposted(); open != 0 {
			steps = append(steps, "less "+money(open)+" in months that are not closed")
		}
		if total.Corrections != 0 {
			steps = append(steps, "with "+money(total.Corrections)+" of corrections")
		}
		if total.Adjustments != 0 {
			steps = append(steps, "with "+money(total.Adjustments)+" of transfers")
		}
		if len(steps) == 1 {
			steps = append(steps, "with corrections or transfers that net to zero")
		}
		notes = append(notes, fmt.Sprintf("Statements posted %s %s: %s.", money(total.Posted), report.Currency.Code(), strings.Join(steps, ", ")))
	}
	if report.Compared {
		notes = append(notes, unevenNotes(report, report.Before)...)
	}
	return notes
}

// unevenNotes warns where part of a change is only that one period is longer.
func unevenNotes(report *model.Report, before model.Interval) []string {
	length, other := report.Period.To-report.Period.From, before.To-before.From
	switch {
	case slices.ContainsFunc(report.Months, func(m model.ReportMonth) bool { return m.Running }):
		return []string{"The period is not over, so part of the change is only that it is shorter so far."}
	// Months differ by up to a ninth.
	case 8*max(length, other) > 9*min(length, other):
		days := func(length model.Micros) string {
			return humanize.FtoaWithDigits(float64(length)/float64(model.Day), 1)
		}
		return []string{fmt.Sprintf("This compares %s days with %s, so part of the change is only their length.", days(length), days(other))}
	}
	return nil
}
