package billing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Notes says what a reader should know about the months behind some figures, a sentence or two for each matter.
// The notes describe whole clusters.
func Notes(months []model.ReportMonth) []string {
	return append(monthNotes(months), evidenceNotes(evidenceOf(months), months)...)
}

func evidenceOf(months []model.ReportMonth) (evidence model.ByteEvidence) {
	for i := range months {
		evidence.Add(months[i].Evidence)
	}
	return evidence
}

// ExplanationNotes is Notes for an explanation, whose subject has its own mix of evidence.
func ExplanationNotes(e *model.Explanation) []string {
	notes := append(monthNotes(e.Months), evidenceNotes(e.Evidence, e.Months)...)
	for _, warning := range e.CPU.Fit.Warnings {
		notes = append(notes, warning+".")
	}
	if e.Change != nil {
		notes = append(notes, unevenNotes(&e.Report, e.Change.Before)...)
	}
	return notes
}

func monthNotes(months []model.ReportMonth) []string {
	var notes []string
	// Each note names the months that it is about, unless there is only one.
	note := func(applies func(*model.ReportMonth) bool, text func(affected []model.ReportMonth) string) {
		var affected []model.ReportMonth
		for i := range months {
			if applies(&months[i]) {
				affected = append(affected, months[i])
			}
		}
		switch {
		case len(affected) == len(months) && len(months) > 0:
			notes = append(notes, text(affected))
		case len(affected) > 0:
			notes = append(notes, nameMonths(affected)+": "+text(affected))
		}
	}
	fixed := func(text string) func([]model.ReportMonth) string {
		return func([]model.ReportMonth) string { return text }
	}

	note(func(m *model.ReportMonth) bool { return m.Pricing == model.Unpriced },
		fixed("No bill is configured, so there are no costs. Give --bill AMOUNT, or set the cluster's bill in the configuration."))
	note(func(m *model.ReportMonth) bool { return m.EstimatedFrom != "" },
		fixed("The invoice has not come, so the costs are estimated from the last one."))
	note(func(m *model.ReportMonth) bool { return m.Closed && !m.Drifted },
		fixed("The month is closed, so these are the statement's charges. `export` also shows the corrections and adjustments that it books."))
	note(func(m *model.ReportMonth) bool { return m.Drifted },
		fixed("The month is closed, so these are the statement's charges, but usage has changed since. A later statement corrects the difference."))
	note(func(m *model.ReportMonth) bool { return m.Pricing != model.Unpriced && m.UnmeteredHours > 0 }, describeUnmetered)
	note(func(m *model.ReportMonth) bool { return m.Pricing == model.RateCard && m.HasBill }, describeRecovery)
	note(func(m *model.ReportMonth) bool { return m.Pools.LacksCPU && m.Pricing != model.RateCard },
		fixed("Some usage was computed before CPU was modelled, so the fixed weights divide the bill. `recompute` adds CPU where the requests are still stored."))
	note(func(m *model.ReportMonth) bool { return m.MissingLabel != "" }, describeMissingLabel)
	note(func(m *model.ReportMonth) bool { return m.NoReads },
		fixed("The log holds no get or list requests, so reads are not charged to those who made them. Turn on read logging at its source."))
	return notes
}

func evidenceNotes(evidence model.ByteEvidence, months []model.ReportMonth) []string {
	if !evidence.Rough() {
		return nil
	}
	return []string{fmt.Sprintf("%.0f%% of response bytes are modelled, so the split is rough. %s",
		100*float64(evidence.Modelled)/float64(evidence.Total()), SizeAdvice(evidenceOf(months)))}
}

// SizeAdvice says what would make response sizes better known, and asks for nothing that the clusters already have.
func SizeAdvice(clusters model.ByteEvidence) string {
	const uncovered = "The metrics do not cover them: they size neither writes nor watches on custom resources, and nothing outside the scraped time. "
	const metrics = "Add two or more scrapes of the apiserver's metrics that span this time (import --metrics, or the cluster's kubeconfig in the configuration)"
	switch {
	case clusters.Calibrated > 0 && clusters.Measured > 0:
		return uncovered + "The traces miss them too: sample more requests."
	case clusters.Calibrated > 0:
		return uncovered + "Traces measure any response (import --traces)."
	case clusters.Measured > 0:
		return "The traces miss them. " + metrics + ", or sample more requests."
	}
	return metrics + ", or its traces (import --traces)."
}

func nameMonths(months []model.ReportMonth) string {
	const most = 3
	var names []string
	for _, month := range months[:min(most, len(months))] {
		names = append(names, month.Cluster+" "+string(month.Month))
	}
	if len(months) > most {
		names = append(names, fmt.Sprintf("and %d more", len(months)-most))
	}
	return strings.Join(names, ", ")
}

func describeUnmetered(months []model.ReportMonth) string {
	var all, unmetered, future int
	consequence := "."
	for i := range months {
		all, unmetered, future = all+months[i].Hours, unmetered+months[i].UnmeteredHours, future+months[i].FutureHours
		if months[i].Pricing == model.SplitBill {
			consequence = ", so their share of the bill is (unmetered)."
		}
	}
	text := fmt.Sprintf("%s of %s hold no requests", humanize.Comma(int64(unmetered)), english.Plural(all, "hour", ""))
	if future > 0 {
		text += fmt.Sprintf(" (%d are yet to come)", future)
	}
	return text + consequence
}

func describeRecovery(months []model.ReportMonth) string {
	var charged, bill model.Money
	for i := range months {
		charged, bill = charged+months[i].Charged(), bill+months[i].Bill
	}
	currency, direction := months[0].Currency, "over"
	if charged < bill {
		direction = "under"
	}
	return fmt.Sprintf("The rate card charges %s against a bill of %s: %s-recovered by %s %s.", currency.Format(charged),
		currency.Format(bill), direction, currency.Format(max(charged-bill, bill-charged)), currency.Code())
}

func anyLabelled(labels map[string][]Label) bool {
	for _, history := range labels {
		if slices.ContainsFunc(history, func(label Label) bool { return label.Value != "" }) {
			return true
		}
	}
	return false
}

func describeMissingLabel(months []model.ReportMonth) string {
	return fmt.Sprintf("owners.label names no team, since no namespace is known to have the label %s. Import the output of "+
		"`kubectl get namespaces -o json`, or give the cluster a kubeconfig.", months[0].MissingLabel)
}
