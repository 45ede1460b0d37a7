package terminal

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Adjustments lists transfers between teams.
func (p Printer) Adjustments(adjustments []model.BookedAdjustment, format string) error {
	if format == "json" {
		return view.AdjustmentsJSON(p.Out, adjustments)
	}
	table := grid{columns: []gridColumn{
		{title: "id", whole: true}, {title: "recorded"}, {title: "cluster"}, {title: "from"}, {title: "to"}, {title: "amount", figure: true}, {title: "booked in"}, {title: "reason"},
	}}
	for _, t := range adjustments {
		state := "(waiting)"
		if t.Cancelled != 0 {
			state = "(cancelled)"
		}
		table.add(t.ID, t.Recorded.Time().Format(time.DateOnly), t.Cluster, t.From, t.To,
			t.Currency.Grouped(t.Amount)+" "+t.Currency.Code(), cmp.Or(string(t.Month), state), t.Reason)
	}
	return table.write(p.Out)
}

// Adjusted confirms a transfer. One that was already waiting was not recorded again.
func (p Printer) Adjusted(adjustment *model.Adjustment, waiting bool, config *model.Config) error {
	if waiting {
		p.Warnf("this transfer already waits for the next close, and was not recorded again; a second one needs another --reason")
	}
	for _, team := range []string{adjustment.From, adjustment.To} {
		if _, listed := config.Teams[team]; !listed && len(config.Teams) > 0 && !model.IsBucket(team) {
			p.Warnf("team %q is not under `teams`, so its line will have no cost centre", team)
		}
	}
	_, err := fmt.Fprintf(p.Out, "Adjustment %s: the next statement of cluster %s moves %s %s from %s to %s.\n", adjustment.ID, adjustment.Cluster,
		config.Currency.Grouped(adjustment.Amount), config.Currency.Code(), Printable(adjustment.From), Printable(adjustment.To))
	return err
}

// Cancelled confirms that a transfer was withdrawn.
func (p Printer) Cancelled(a *model.Adjustment) error {
	_, err := fmt.Fprintf(p.Out, "Adjustment %s is cancelled: no statement moves its %s %s from %s to %s.\n", a.ID,
		a.Currency.Grouped(a.Amount), a.Currency.Code(), Printable(a.From), Printable(a.To))
	return err
}
