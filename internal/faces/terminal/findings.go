package terminal

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Findings prints the top findings as text, or all as json or flowcontrol.
func (p Printer) Findings(found *model.Findings, format string, top int) error {
	if len(found.Windows) == 0 {
		p.Notes("There are no requests to look at. Bring some in with `kubetoll import` or `kubetoll serve`, or widen the period.")
	}
	if found.Shortened {
		defer p.Notes("To be quick, this judged most callers of a busy cluster by their newest requests, and those that were busier earlier by the whole day. --window 24h reads every request.")
	}
	if muted := len(found.Muted); muted > 0 && format != "json" {
		defer p.Notes(counted(int64(muted), "finding is", "findings are") + " muted by the configuration: see --format json, or `kubetoll findings history`.")
	}
	switch format {
	case "json":
		return view.FindingsJSON(p.Out, found)
	case "flowcontrol":
		return p.printFlowControl(found)
	}
	return p.printFindingsText(found, top)
}

func (p Printer) printFlowControl(found *model.Findings) error {
	var manifests bytes.Buffer
	if err := view.FlowControl(&manifests, found); err != nil {
		return err
	} else if manifests.Len() == 0 {
		p.Notes("No finding here is one that throttling would help.")
	}
	_, err := manifests.WriteTo(p.Out)
	return err
}

func (p Printer) printFindingsText(found *model.Findings, top int) error {
	if len(found.Windows) == 0 {
		return nil
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s, with costs for a month at the same rate\n", english.Plural(len(found.Rows), "finding", ""))
	for _, window := range found.Windows {
		fmt.Fprintf(&out, "Cluster %s, %s\n", window.Cluster, describePeriod(window.Interval, p.Zone))
	}
	shown, width := found.Rows[:min(cmp.Or(top, len(found.Rows)), len(found.Rows))], terminalWidth(p.Out)
	for i, f := range shown {
		fmt.Fprintf(&out, "\n%2d. %s (%s, id %s)\n", i+1, f.Title, f.Kind, f.ID())
		for _, line := range [][2]string{
			{"caller", describeCaller(f, len(found.Windows) > 1)}, {"cost", describeCost(f, f.Currency)},
			{"seen", describePeriod(model.Interval{From: f.FirstSeen, To: f.LastSeen}, p.Zone)}, {"evidence", f.Evidence}, {"fix", f.Fix},
		} {
			fmt.Fprintln(&out, wrapText(fmt.Sprintf("    %-9s ", line[0]), Printable(line[1]), width))
		}
	}
	if hidden := len(found.Rows) - len(shown); hidden > 0 {
		fmt.Fprintf(&out, "\n%d more: see them with --top 0.\n", hidden)
	}
	if _, err := fmt.Fprint(p.Out, out.String()); err != nil {
		return err
	}
	if slices.ContainsFunc(shown, func(f model.Finding) bool { return !f.Priced }) {
		p.Notes("No bill is configured, so costs are shares of it. Give the monthly amount with --bill.")
	}
	return nil
}

func describeCaller(f model.Finding, withCluster bool) string {
	text := cmp.Or(f.User, "(unauthenticated)")
	if f.Impersonated != "" {
		text += " as " + f.Impersonated
	}
	if f.Client != "" {
		text += ", using " + f.Client
	}
	if teams := strings.Join(f.Teams, " and "); teams != "" && teams != model.Unassigned {
		text += ", paid by " + teams
	}
	if withCluster {
		text += ", in " + f.Cluster
	}
	return text
}

func describeCost(f model.Finding, currency model.Currency) string {
	cost, saving := model.ShareText(f.Share)+" of the bill", model.ShareText(f.SavingShare)
	if f.Priced {
		cost = fmt.Sprintf("%s %s a month (%s)", currency.Grouped(f.Cost), currency.Code(), cost)
		saving = currency.Grouped(f.Saving)
	}
	if f.SavingShare == 0 {
		return cost + "; the fix lowers risk, not cost"
	}
	if f.LogSaving > 0 {
		saving += fmt.Sprintf(", of which %s is log fees that come off the invoice (%s)", currency.Grouped(f.LogSaving), logBytesText(f.LogBytes))
	}
	return cost + "; the fix saves about " + saving
}

// FindingHistory lists the findings on record.
func (p Printer) FindingHistory(history *model.FindingHistory, format string) error {
	if len(history.Rows) == 0 {
		defer p.Notes("No finding is on record. `kubetoll serve` and `kubetoll work` record them, each hour.")
	}
	if format == "json" {
		return view.FindingHistoryJSON(p.Out, history)
	}
	table := grid{columns: []gridColumn{
		{title: "id", whole: true}, {title: "cluster"}, {title: "caller"}, {title: "kind", whole: true}, {title: "a month", figure: true},
		{title: "first seen", whole: true}, {title: "last seen", whole: true}, {title: "state"},
	}}
	day := func(t model.Micros) string { return string(model.DateOf(t, p.Zone)) }
	for _, r := range history.Rows {
		cost, saving, state := model.ShareText(r.Share), model.ShareText(r.SavingShare), "open"
		if r.Priced {
			cost, saving = r.Currency.Grouped(r.Cost)+" "+r.Currency.Code(), r.Currency.Grouped(r.Saving)
		}
		if r.Fixed {
			state = "fixed, saves " + saving
		} else if r.Muted != "" {
			state = "muted: " + r.Muted
		}
		table.add(r.ID(), r.Cluster, cmp.Or(r.Caller, model.Anonymous), string(r.Kind), cost, day(r.FirstSeen), day(r.LastSeen), state)
	}
	return table.writeAny(p.Out)
}
