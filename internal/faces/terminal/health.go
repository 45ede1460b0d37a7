package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	breachesShown = 10
	historyWidth  = 48
	barLevels     = "▁▂▃▄▅▆▇█"
)

// Health prints a control plane's state over the period that was asked for.
func (p Printer) Health(health *model.Health, asked model.Interval, format string) error {
	defer p.Notes(healthNotes(health, asked)...)
	if format == "json" {
		return view.HealthJSON(p.Out, health)
	}
	return p.printHealth(health)
}

func healthNotes(health *model.Health, period model.Interval) (notes []string) {
	if health.At.IsZero() {
		return []string{"there are no scrapes for this period. Give the cluster a kubeconfig and run serve, or import with --metrics or --prometheus."}
	}
	if period.To == 0 && time.Since(health.At).Seconds() > health.WindowSeconds {
		notes = append(notes, "this is not the present state: the last scrape was "+humanize.Time(health.At)+".")
	}
	var unscraped []string
	for _, component := range health.Components {
		if component.Instances == 0 {
			unscraped = append(unscraped, string(component.Component))
		}
	}
	if len(unscraped) > 0 {
		notes = append(notes, "not scraped: "+strings.Join(unscraped, ", ")+". Where they can be reached, list them under the cluster's scrape section.")
	}
	return notes
}

func (p Printer) printHealth(health *model.Health) error {
	heading := fmt.Sprintf("Cluster %s: health unknown", health.Cluster)
	if health.Score != nil {
		window := strings.TrimSuffix(humanize.RelTime(health.At.Add(-time.Duration(health.WindowSeconds)*time.Second), health.At, "", ""), " ")
		heading = fmt.Sprintf("Cluster %s: health %s of 100, over the %s to %s",
			health.Cluster, scoreText(health.Score), window, health.At.In(p.Zone).Format("2006-01-02 15:04:05 MST"))
	}
	fmt.Fprintf(p.Out, "%s\n\n", Printable(heading))
	table := grid{columns: []gridColumn{
		{title: "component", whole: true}, {title: "weight", figure: true}, {title: "score", figure: true}, {title: "objective"},
		{title: "value", figure: true}, {title: "target", figure: true}, {title: "status"},
	}}
	for _, component := range health.Components {
		lead := []string{string(component.Component), model.Measure{Value: component.Weight, Unit: model.InPercent}.String(), scoreText(component.Score)}
		if component.Instances == 0 {
			table.add(lead[0], "-", "-", "", "", "", string(model.StatusUnknown))
			continue
		}
		for _, result := range component.Objectives {
			table.add(slices.Concat(lead, objectiveCells(result))...)
			lead = []string{"", "", ""}
		}
	}
	if err := table.write(p.Out); err != nil {
		return err
	}
	if len(health.History) > 1 {
		lowest := slices.MinFunc(health.History, func(a, b model.HealthPoint) int { return cmp.Compare(a.Score, b.Score) })
		fmt.Fprintf(p.Out, "\nSince %s  %s  lowest %s\n",
			health.History[0].At.In(p.Zone).Format("2006-01-02 15:04"), sparkline(health.History), scoreText(&lowest.Score))
	}
	return p.printBreaches(health.Breaches)
}

func scoreText(score *float64) string {
	if score == nil {
		return "-"
	}
	return model.ScoreText(*score)
}

func objectiveCells(result model.ObjectiveResult) []string {
	value, target, status := result.ObservedText(), "< "+result.Threshold.String(), string(result.Status)
	switch {
	case result.Status == model.StatusUnknown:
		value = "-"
	case result.Capacity && result.Observed != nil:
		target = result.Threshold.String()
		status = model.ShareText(result.Observed.Value/result.Threshold.Value) + " of capacity"
	case result.Status == model.StatusBreached:
		status = "BREACHED"
	}
	if result.Detail != "" {
		status += " (" + result.Detail + ")"
	}
	return []string{result.Title, value, target, status}
}

// sparkline draws the lowest score of each equal stretch of time, and a gap where there is none.
func sparkline(history []model.HealthPoint) string {
	levels := []rune(barLevels)
	width := min(historyWidth, len(history))
	first, length := history[0].At, history[len(history)-1].At.Sub(history[0].At)
	line := slices.Repeat([]rune{' '}, width)
	for _, point := range history {
		at := int(float64(width-1)*float64(point.At.Sub(first))/float64(length) + 0.5)
		if level := levels[int(point.Score)*(len(levels)-1)/100]; line[at] == ' ' || level < line[at] {
			line[at] = level
		}
	}
	return string(line)
}

func (p Printer) printBreaches(breaches []model.Breach) error {
	for _, breach := range breaches[:min(len(breaches), breachesShown)] {
		when := describePeriod(model.Interval{From: model.MicrosOf(breach.From), To: model.MicrosOf(breach.To)}, p.Zone)
		if breach.Ongoing {
			when += ", ongoing"
		}
		fmt.Fprintf(p.Out, "\nBreach: %s %s up to %s (target < %s), %s\n", breach.Component, breach.Title, breach.Worst, breach.Threshold, when)
		if len(breach.Callers) == 0 {
			fmt.Fprintln(p.Out, "No requests are stored for that time.")
			continue
		}
		table := grid{columns: []gridColumn{
			{title: "heaviest callers"}, {title: "cpu", figure: true}, {title: "share", figure: true},
			{title: "requests", figure: true}, {title: "writes", figure: true}, {title: "mostly"},
		}}
		for _, caller := range breach.Callers {
			table.add(cmp.Or(caller.User, model.Anonymous), cpuText(int64(caller.CPUSeconds*1e6)), caller.ShareText(),
				humanize.Comma(int64(caller.Requests)), humanize.Comma(int64(caller.Writes)), caller.Heaviest)
		}
		if err := cmp.Or(table.write(p.Out), p.printThrottled(&breach)); err != nil {
			return err
		}
	}
	if more := len(breaches) - breachesShown; more > 0 {
		fmt.Fprintf(p.Out, "\n%s not shown: narrow the period, or use --format json.\n", counted(int64(more), "earlier breach is", "earlier breaches are"))
	}
	return nil
}

func (p Printer) printThrottled(breach *model.Breach) error {
	table := grid{columns: []gridColumn{
		{title: "throttling", whole: true}, {title: "caller"}, {title: "requests", figure: true}, {title: "429s", figure: true}, {title: "mostly"},
	}}
	if len(breach.Causes) == 0 && len(breach.Victims) > 0 {
		table.add(string(model.ThrottleCause), "no single caller", "", "", "")
	}
	for i, caller := range slices.Concat(breach.Causes, breach.Victims) {
		role := model.ThrottleVictim
		if i < len(breach.Causes) {
			role = model.ThrottleCause
		}
		table.add(string(role), caller.User, humanize.Comma(int64(caller.Requests)), humanize.Comma(int64(caller.Throttled)), caller.Heaviest)
	}
	return table.writeAny(p.Out)
}

// FleetHealth prints a line for each cluster.
func (p Printer) FleetHealth(fleet *model.FleetHealth, format string) error {
	if format == "json" {
		return view.FleetHealthJSON(p.Out, fleet)
	}
	defer p.Notes("`kubetoll health --cluster NAME` shows a cluster's history and breaches.")
	table := grid{columns: []gridColumn{{title: "cluster"}, {title: "score", figure: true}, {title: "last scrape", whole: true}, {title: "breached"}}}
	for _, cluster := range fleet.Rows {
		at := cluster.At.In(p.Zone).Format("2006-01-02 15:04")
		if cluster.At.IsZero() {
			at = "none"
		} else if cluster.Stale {
			at += " (stale)"
		}
		var breached []string
		for _, result := range cluster.Breached {
			breached = append(breached, fmt.Sprintf("%s %s at %s", result.Component, result.Title, result.ObservedText()))
		}
		table.add(cluster.Cluster, scoreText(cluster.Score), at, strings.Join(breached, ", "))
	}
	return table.writeAny(p.Out)
}
