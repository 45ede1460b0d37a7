package terminal

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/intake"
)

// minEventsForReadWarning keeps a few sample events, which may well all be writes, from raising an alarm.
const minEventsForReadWarning = 10

// Imported prints what an import found, and returns what makes it a failure.
// stored is how many requests each cluster now holds for the logs' quarter-hours, and explicit says that the user named the only one.
func (p Printer) Imported(imported *intake.Imported, clusters []string, stored []int64, explicit bool) error {
	for _, skipped := range imported.Skipped {
		p.Warnf("skipped %v", skipped)
	}
	p.warnOfMore(imported.SkippedCount, len(imported.Skipped), "file was skipped", "files were skipped")
	for _, reject := range imported.FirstRejects {
		p.Warnf("%s: %s", reject.Place, reject.Reason)
	}
	p.warnOfMore(imported.Rejected, len(imported.FirstRejects), "event is unreadable", "events are unreadable")

	if imported.Events+imported.Rejected > 0 {
		if err := p.printSummary(imported, clusters, stored); err != nil {
			return err
		}
	}
	if imported.Reads == 0 && imported.Counted >= minEventsForReadWarning {
		p.Warnf("these logs hold no reads (get, list or watch), so the bill can count only writes. " +
			"On AKS, collect the category kube-audit, not kube-audit-admin; on GKE, turn on the Data Access logs ADMIN_READ, DATA_READ and DATA_WRITE")
	} else {
		for _, tally := range imported.Clusters {
			if gap := tally.Gap(); gap != "" {
				p.Warnf("%s", gap)
			}
		}
	}
	if explicit && len(imported.Origins) > 1 {
		p.Warnf("these logs come from several clusters, and all were charged to %s: %s", clusters[0], strings.Join(imported.Origins, ", "))
	}
	if imported.Discarded > 0 {
		p.Warnf("%s of a sealed month, and discarded", counted(imported.Discarded, "event is", "events are"))
	}
	return importFailure(imported)
}

func (p Printer) warnOfMore(total int64, shown int, one, several string) {
	if more := total - int64(shown); more > 0 {
		p.Warnf("%s", counted(more, "more "+one, "more "+several))
	}
}

func (p Printer) printSummary(imported *intake.Imported, clusters []string, stored []int64) error {
	var out strings.Builder
	into := "the cluster " + clusters[0]
	if len(clusters) > 1 {
		into = counted(int64(len(clusters)), "cluster", "")
	}
	fmt.Fprintf(&out, "Imported %s from %s into %s.\n", counted(imported.Events, "event", ""), counted(imported.Files, "file", ""), into)
	line := func(label, text string) { fmt.Fprintf(&out, "  %-10s %s\n", label, Printable(text)) }
	if imported.Events > 0 {
		line("Format", strings.Join(imported.Formats, ", "))
	}
	if imported.Counted > 0 {
		const layout = "2006-01-02 15:04:05"
		line("Period", imported.Period.From.Time().Format(layout)+" to "+(imported.Period.To-1).Time().Format(layout)+" UTC")
		var total int64
		for _, requests := range stored {
			total += requests
		}
		line("Requests", humanize.Comma(total)+" now stored for these quarter-hours, each counted once")
		for i := 0; len(clusters) > 1 && i < len(clusters); i++ {
			line("", humanize.Comma(stored[i])+" in "+clusters[i])
		}
	}
	for _, part := range []struct {
		label        string
		count        int64
		one, several string
		why          string
	}{
		{"Recovered", imported.Recovered, "event", "", "cut short, whose ID, verb and user survived"},
		{"OpenShift", imported.Relogged, "event", "", "for aggregated apiservers, counted unless logged twice"},
		{"Skipped", imported.Events - imported.Counted, "event", "", "at the stage RequestReceived, which a later stage repeats"},
		{"Skipped", imported.Unrelated, "line or record", "lines or records", "of other logs"},
		{"Skipped", imported.SkippedCount, "file", "", "without audit events"},
		{"Skipped", imported.Discarded, "event", "", "of a sealed month"},
		{"Rejected", imported.Rejected, "unreadable event", "", "named above"},
	} {
		if part.count > 0 {
			line(part.label, counted(part.count, part.one, part.several)+" "+part.why)
		}
	}
	_, err := fmt.Fprint(p.Out, out.String())
	return err
}

func importFailure(imported *intake.Imported) error {
	var failures []error
	for _, problem := range imported.Failed {
		// Only the name is the input's to choose, and it must not add lines.
		problem.Name = Printable(problem.Name)
		failures = append(failures, problem)
	}
	if more := imported.FailedCount - int64(len(failures)); more > 0 {
		failures = append(failures, fmt.Errorf("and %s", counted(more, "more file", "")))
	}
	switch {
	case len(failures) > 0:
		return errors.Join(failures...)
	case imported.Events == 0 && imported.Rejected > 0:
		return errors.New("no audit event could be read")
	case imported.Events == 0:
		return errors.New("found no Kubernetes audit event")
	}
	return nil
}

// ImportedScrapes says how many scrapes of each component were stored.
func (p Printer) ImportedScrapes(counts map[model.Component]int, source string, period model.Interval) error {
	if period != (model.Interval{}) {
		source += ", " + describePeriod(period, p.Zone)
	}
	var parts []string
	for _, component := range model.Components() {
		if counts[component] > 0 {
			parts = append(parts, counted(int64(counts[component]), string(component)+" scrape", ""))
		}
	}
	if len(parts) == 0 {
		p.Warnf("%s: no scrape could be used", source)
		return nil
	}
	_, err := fmt.Fprintf(p.Out, "Imported %s from %s.\n", english.OxfordWordSeries(parts, "and"), Printable(source))
	return err
}

// ImportedSpans says how many responses were measured.
func (p Printer) ImportedSpans(total int, path string) error {
	_, err := fmt.Fprintf(p.Out, "Imported the sizes of %s from %s.\n", counted(int64(total), "response", ""), Printable(path))
	return err
}
