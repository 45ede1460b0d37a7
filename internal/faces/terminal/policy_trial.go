package terminal

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

func logBytesText(bytes int64) string {
	return model.Quantities{AuditBytes: bytes}.Text(model.AuditDriver)
}

// PolicyTrial prints what an audit policy would save, and whose load it would hide.
func (p Printer) PolicyTrial(trial *model.PolicyTrial, format string, top int) error {
	defer p.remarkOnTrial(trial)
	if format == "json" {
		return view.PolicyTrialJSON(p.Out, trial)
	}
	total, money := trial.Total, trial.Currency.Grouped
	saved := fmt.Sprintf("%s of %s (%s), or %s a month", logBytesText(total.SavedBytes), logBytesText(total.Bytes),
		model.ShareText(float64(total.SavedBytes)/float64(max(total.Bytes, 1))), logBytesText(total.MonthlySavedBytes))
	hidden := fmt.Sprintf("%s of %s, which bear %s of the bill", humanize.Comma(total.Unlogged), counted(total.Requests, "request", ""), model.ShareText(total.MovedShare))
	if trial.LogsPriced {
		saved += fmt.Sprintf(", and %s %s a month in log fees", money(total.Saving), trial.Currency.Code())
	}
	if trial.Priced {
		hidden += fmt.Sprintf(", or %s %s a month", money(total.Moved), trial.Currency.Code())
	}
	if total.Unlogged == 0 {
		hidden = "no request"
	}
	fmt.Fprintf(p.Out, "Cluster %s, %s\n\n", trial.Cluster, describePeriod(trial.Window, p.Zone))
	fmt.Fprintln(p.Out, wrapText("Log saved  ", saved, terminalWidth(p.Out)))
	fmt.Fprintln(p.Out, wrapText("Unlogged   ", hidden, terminalWidth(p.Out)))
	if len(trial.Rows) == 0 {
		return nil
	}
	table := grid{columns: []gridColumn{
		{title: "caller"}, {title: "team"}, {title: "log saved a month", figure: true}, {title: "fees saved", figure: true},
		{title: "unlogged", figure: true}, {title: "unlogged cost", figure: true},
	}}
	shown := trial.Rows[:min(cmp.Or(top, len(trial.Rows)), len(trial.Rows))]
	for _, row := range shown {
		fees, moved := "-", model.ShareText(row.MovedShare)
		if trial.LogsPriced {
			fees = money(row.Saving)
		}
		if trial.Priced {
			moved = money(row.Moved)
		}
		table.add(row.Caller, strings.Join(row.Teams, ", "), logBytesText(row.MonthlySavedBytes), fees, model.ShareText(float64(row.Unlogged)/float64(row.Requests)), moved)
	}
	fmt.Fprintln(p.Out)
	err := table.write(p.Out)
	if more := len(trial.Rows) - len(shown); more > 0 {
		fmt.Fprintf(p.Out, "\n%d more: see them with --top 0.\n", more)
	}
	return err
}

func (p Printer) remarkOnTrial(trial *model.PolicyTrial) {
	requests := func(count int64) string { return counted(count, "request", "") }
	if trial.Total.Unlogged > 0 {
		p.Notes("No team is charged for unlogged load. With the apiserver's metrics it shows as (unlogged), and without them the other callers pay for it.")
	}
	if !trial.LogsPriced {
		p.Notes("The audit log has no price. Import the bill, or set clusters.NAME.bill.items.audit_bytes.per_gb.")
	}
	if trial.Richer > 0 {
		p.Notes(fmt.Sprintf("Of %s the policy logs stages or bodies that the stored log lacks. What those add is not counted.", requests(trial.Richer)))
	}
	if trial.Trimmed > 0 {
		p.Notes(fmt.Sprintf("omitManagedFields may shorten the bodies of %s. That is not counted, since bodies are not stored.", requests(trial.Trimmed)))
	}
	if trial.Unsized > 0 {
		p.Notes(fmt.Sprintf("An earlier release stored %s without a length, so their log is not counted.", requests(trial.Unsized)))
	}
}
