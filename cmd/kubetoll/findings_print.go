package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/kubetoll/kubetoll/internal/model"
)

func (a *app) printFindingsText(found *model.Findings, zone *time.Location, top int) error {
	if len(found.Windows) == 0 {
		return nil
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s, with costs for a month at the same rate\n", english.Plural(len(found.Rows), "finding", ""))
	for _, window := range found.Windows {
		fmt.Fprintf(&out, "Cluster %s, %s\n", window.Cluster, describePeriod(window.Interval, zone))
	}
	shown, width := found.Rows[:min(cmp.Or(top, len(found.Rows)), len(found.Rows))], terminalWidth(a.stdout)
	for i, f := range shown {
		fmt.Fprintf(&out, "\n%2d. %s (%s)\n", i+1, f.Title, f.Kind)
		for _, line := range [][2]string{
			{"caller", describeCaller(f, len(found.Windows) > 1)}, {"cost", describeCost(f, found.Currency)}, {"evidence", f.Evidence}, {"fix", f.Fix},
		} {
			fmt.Fprintln(&out, wrapText(fmt.Sprintf("    %-9s ", line[0]), printable(line[1]), width))
		}
	}
	if hidden := len(found.Rows) - len(shown); hidden > 0 {
		fmt.Fprintf(&out, "\n%d more: see them with --top 0.\n", hidden)
	}
	if _, err := fmt.Fprint(a.stdout, out.String()); err != nil {
		return err
	}
	if slices.ContainsFunc(shown, func(f model.Finding) bool { return !f.Priced }) {
		a.printNotes([]string{"No bill is configured, so costs are shares of it. Give the monthly amount with --bill."})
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
	cost, saving := percentText(f.Share)+" of the bill", percentText(f.SavingShare)
	if f.Priced {
		cost = fmt.Sprintf("%s %s a month (%s)", moneyText(currency, f.Cost), currency.Code(), cost)
		saving = moneyText(currency, f.Saving)
	}
	if f.SavingShare == 0 {
		return cost + "; the fix lowers risk, not cost"
	}
	return cost + "; the fix saves about " + saving
}

type findingsJSON struct {
	Rows     []findingJSON `json:"rows"`
	Currency string        `json:"currency"`
	Windows  []windowJSON  `json:"windows"`
}

type windowJSON struct {
	Cluster string    `json:"cluster"`
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
}

type findingJSON struct {
	Kind          model.FindingKind `json:"kind"`
	Title         string            `json:"title"`
	Cluster       string            `json:"cluster"`
	User          string            `json:"user"`
	Impersonated  string            `json:"impersonated_user"`
	Component     string            `json:"component"`
	Client        string            `json:"client"`
	Namespace     string            `json:"namespace"`
	Teams         []string          `json:"teams"`
	Verb          string            `json:"verb"`
	Resource      string            `json:"resource"`
	Requests      int64             `json:"requests"`
	ResponseBytes int64             `json:"response_bytes"`
	Priced        bool              `json:"priced"`
	Cost          string            `json:"cost"`
	Saving        string            `json:"saving"`
	Share         float64           `json:"share"`
	SavingShare   float64           `json:"saving_share"`
	Evidence      string            `json:"evidence"`
	Fix           string            `json:"fix"`
}

func findingsAsJSON(found *model.Findings) findingsJSON {
	out := findingsJSON{Rows: []findingJSON{}, Currency: found.Currency.Code(), Windows: []windowJSON{}}
	for _, window := range found.Windows {
		out.Windows = append(out.Windows, windowJSON{window.Cluster, window.From.Time(), window.To.Time()})
	}
	round := func(share float64) float64 { return math.Round(share*1e6) / 1e6 }
	for _, f := range found.Rows {
		out.Rows = append(out.Rows, findingJSON{
			Kind: f.Kind, Title: f.Title, Cluster: f.Cluster, User: f.User, Impersonated: f.Impersonated, Component: f.Component, Client: f.Client,
			Namespace: f.Namespace, Teams: append([]string{}, f.Teams...), Verb: f.Verb, Resource: f.Resource,
			Requests: f.Requests, ResponseBytes: f.Bytes, Priced: f.Priced,
			Cost: found.Currency.Format(f.Cost), Saving: found.Currency.Format(f.Saving), Share: round(f.Share), SavingShare: round(f.SavingShare),
			Evidence: f.Evidence, Fix: f.Fix,
		})
	}
	return out
}
