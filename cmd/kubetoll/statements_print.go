package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// printChargeback prints a month by team, and what each cluster's statement rests on.
func (a *app) printChargeback(c *model.Chargeback, format string) error {
	if err := c.CheckCurrency(); err != nil {
		return err
	}
	if format == "json" {
		out := struct {
			Rows       []teamJSON      `json:"rows"`
			Total      string          `json:"total"`
			Statements []statementJSON `json:"statements"`
		}{Rows: teamsJSON(c), Total: c.Currency().Format(c.Total())}
		for i := range c.Statements {
			out.Statements = append(out.Statements, newStatementJSON(&c.Statements[i]))
		}
		return a.printJSON(out)
	}
	if err := a.printTeams(c); err != nil {
		return err
	}
	for i := range c.Statements {
		if _, err := fmt.Fprint(a.stdout, "\n", describeStatement(&c.Statements[i], terminalWidth(a.stdout))); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printTeams(c *model.Chargeback) error {
	teams, currency := c.Teams(), c.Currency()
	itemised := slices.ContainsFunc(teams, func(team model.Subtotal) bool { return team.Corrections != 0 || team.Adjustments != 0 })
	table := grid{columns: []gridColumn{{title: "team"}, {title: "cost centre"}}}
	if itemised {
		table.columns = append(table.columns,
			gridColumn{title: "charges", figure: true}, gridColumn{title: "corrections", figure: true}, gridColumn{title: "adjustments", figure: true})
	}
	table.columns = append(table.columns, gridColumn{title: "total " + currency.Code(), figure: true})
	row := func(team model.Subtotal) []string {
		cells := []string{team.Name, team.CostCenter}
		if itemised {
			cells = append(cells, moneyText(currency, team.Charges), changeText(currency, team.Corrections), changeText(currency, team.Adjustments))
		}
		return append(cells, moneyText(currency, team.Total()))
	}
	sum := model.Subtotal{Name: "Total"}
	for _, team := range teams {
		table.add(row(team)...)
		sum.Add(team)
	}
	table.total = row(sum)
	return table.write(a.stdout)
}

func describeStatement(s *model.Statement, width int) string {
	var out strings.Builder
	item := func(label, text string) {
		out.WriteString(wrapText(fmt.Sprintf("  %-11s", label), printable(text), width) + "\n")
	}
	currency, objected := s.Config.Currency, "Forced"
	if s.Closed() {
		fmt.Fprintf(&out, "Statement %s, closed %s, digest %s\n", s.ID(), s.ClosedAt.Time().Format("2006-01-02 15:04 UTC"), s.Digest[:shortDigest])
	} else {
		fmt.Fprintf(&out, "Statement %s, provisional\n", s.ID())
		objected = "Objection"
	}
	item("Bill", describeBill(s))
	item("Coverage", s.CoverageSummary())
	item("Sizes", s.EvidenceMix())
	for _, revision := range s.Revisions {
		var net, moved model.Money
		var reason string
		for _, line := range s.Lines {
			if line.Amends == revision.Month {
				net, moved, reason = net+line.Cost, moved+max(line.Cost, 0), line.Reason
			}
		}
		if reason != "" {
			item("Corrects", fmt.Sprintf("%s for %s: %s charged, %s credited", revision.Month, reason, moneyText(currency, moved), moneyText(currency, moved-net)))
		}
	}
	for _, objection := range s.Forced {
		item(objected, objection)
	}
	for _, note := range s.Notes {
		item("Note", note)
	}
	return out.String()
}

func describeBill(s *model.Statement) string {
	currency := s.Config.Currency
	bill := moneyText(currency, s.Bill) + " " + currency.Code()
	over, known := s.Recovery()
	switch {
	case known && over < 0:
		return fmt.Sprintf("%s; the rate card recovers %s less", bill, moneyText(currency, -over))
	case known:
		return fmt.Sprintf("%s; the rate card recovers %s more", bill, moneyText(currency, over))
	case s.Pricing == model.RateCard:
		return "none; charged by the rate card"
	case s.Pricing == model.Unpriced:
		return "none"
	}
	return bill
}

func (a *app) warnOfOpenClusters(c *model.Chargeback) {
	for _, cluster := range c.Open {
		a.warnf("cluster %[1]s has not closed %[2]s, and is left out; --cluster %[1]s gives its provisional figures", cluster, c.Month)
	}
}

type teamJSON struct {
	Team        string `json:"team"`
	CostCenter  string `json:"cost_center"`
	Charges     string `json:"charges"`
	Corrections string `json:"corrections"`
	Adjustments string `json:"adjustments"`
	Cost        string `json:"cost"`
}

func teamsJSON(c *model.Chargeback) []teamJSON {
	rows, format := []teamJSON{}, c.Currency().Format
	for _, team := range c.Teams() {
		rows = append(rows, teamJSON{team.Name, team.CostCenter, format(team.Charges), format(team.Corrections), format(team.Adjustments), format(team.Total())})
	}
	return rows
}

type statementJSON struct {
	ID             string             `json:"statement_id"`
	Month          model.Month        `json:"month"`
	Cluster        string             `json:"cluster"`
	Status         string             `json:"status"`
	ClosedAt       time.Time          `json:"closed_at,omitzero"`
	Digest         string             `json:"digest,omitempty"`
	Currency       string             `json:"currency"`
	Pricing        model.Pricing      `json:"pricing"`
	Bill           string             `json:"bill,omitempty"`
	Total          string             `json:"total"`
	Hours          int                `json:"hours"`
	UnmeteredHours int                `json:"unmetered_hours"`
	HeldPercent    *float64           `json:"held_percent"`
	Evidence       model.ByteEvidence `json:"evidence"`
	Forced         []string           `json:"forced"`
	Notes          []string           `json:"notes"`
}

func newStatementJSON(s *model.Statement) statementJSON {
	currency := s.Config.Currency
	out := statementJSON{
		ID: s.ID(), Month: s.Month, Cluster: s.Cluster, Status: s.Status(), Digest: s.Digest, Currency: currency.Code(), Pricing: s.Pricing,
		Total: currency.Format(s.Total), Hours: s.Hours, UnmeteredHours: s.UnmeteredHours, HeldPercent: s.Coverage.Percent(), Evidence: s.Evidence,
		Forced: append([]string{}, s.Forced...), Notes: append([]string{}, s.Notes...),
	}
	if s.Closed() {
		out.ClosedAt = s.ClosedAt.Time()
	}
	if s.HasBill {
		out.Bill = currency.Format(s.Bill)
	}
	return out
}
