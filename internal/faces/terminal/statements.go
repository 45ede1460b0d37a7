package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

const shortDigest = 12

// Chargeback prints some months by team. Below that is what a single month's statements rest on, or a list of several months'.
func (p Printer) Chargeback(c *model.Chargeback, format string) error {
	if err := c.CheckCurrency(); err != nil {
		return err
	}
	if format == "json" {
		return view.ChargebackJSON(p.Out, c)
	}
	if err := p.teams(c, format); err != nil {
		return err
	}
	if c.LastMonth != "" {
		fmt.Fprintln(p.Out)
		return monthsGrid(c).write(p.Out)
	}
	for i := range c.Statements {
		if _, err := fmt.Fprint(p.Out, "\n", describeStatement(&c.Statements[i], terminalWidth(p.Out))); err != nil {
			return err
		}
	}
	return nil
}

func monthsGrid(c *model.Chargeback) *grid {
	table := &grid{columns: []gridColumn{{title: "month"}, {title: "statements", figure: true}, {title: "total " + c.Currency().Code(), figure: true}}}
	for _, month := range c.Months().List() {
		part := model.Chargeback{Statements: slices.DeleteFunc(slices.Clone(c.Statements), func(s model.Statement) bool { return s.Month != month })}
		if len(part.Statements) > 0 {
			table.add(string(month), fmt.Sprint(len(part.Statements)), c.Currency().Grouped(part.Total()))
		}
	}
	table.total = []string{"Total", fmt.Sprint(len(c.Statements)), c.Currency().Grouped(c.Total())}
	return table
}

// teams prints only the teams' amounts.
func (p Printer) teams(c *model.Chargeback, format string) error {
	if format == "json" {
		return view.TeamsJSON(p.Out, c)
	}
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
			cells = append(cells, currency.Grouped(team.Charges), changeText(currency, team.Corrections), changeText(currency, team.Adjustments))
		}
		return append(cells, currency.Grouped(team.Total()))
	}
	sum := model.Subtotal{Name: "Total"}
	for _, team := range teams {
		table.add(row(team)...)
		sum.Add(team)
	}
	table.total = row(sum)
	return table.write(p.Out)
}

func describeStatement(s *model.Statement, width int) string {
	var out strings.Builder
	item := func(label, text string) {
		out.WriteString(wrapText(fmt.Sprintf("  %-11s", label), Printable(text), width) + "\n")
	}
	currency, objected := s.Config.Currency, "Forced"
	if s.Closed() {
		fmt.Fprintf(&out, "Statement %s, closed %s, digest %s\n", s.ID(), s.ClosedAt.Time().Format("2006-01-02 15:04 UTC"), s.Digest[:shortDigest])
	} else {
		fmt.Fprintf(&out, "Statement %s, provisional\n", s.ID())
		objected = "Objection"
	}
	item("Bill", describeBill(s))
	if s.Pricing != model.Unpriced {
		item("Method", s.MethodText())
	}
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
			item("Corrects", fmt.Sprintf("%s for %s: %s charged, %s credited", revision.Month, reason, currency.Grouped(moved), currency.Grouped(moved-net)))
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
	bill := currency.Grouped(s.Bill) + " " + currency.Code()
	over, known := s.Recovery()
	switch {
	case known && over < 0:
		return fmt.Sprintf("%s; the rate card recovers %s less", bill, currency.Grouped(-over))
	case known:
		return fmt.Sprintf("%s; the rate card recovers %s more", bill, currency.Grouped(over))
	case s.Pricing == model.RateCard:
		return "none; charged by the rate card"
	case s.Pricing == model.Unpriced:
		return "none"
	}
	return bill
}

// WarnOfOpenClusters names what a chargeback leaves out.
func (p Printer) WarnOfOpenClusters(c *model.Chargeback) {
	const most = 5
	for _, month := range c.Months().List() {
		var open []string
		for _, key := range c.OpenMonths {
			if key.Month == month {
				open = append(open, key.Cluster)
			}
		}
		if len(open) > most {
			p.Warnf("%d clusters have not closed %s, and are left out: %s and others", len(open), month, strings.Join(open[:most], ", "))
			continue
		}
		for _, cluster := range open {
			p.Warnf("cluster %[1]s has not closed %[2]s, and is left out; that month with --cluster %[1]s gives its provisional figures", cluster, month)
		}
	}
}

// Statements lists closed statements.
func (p Printer) Statements(statements []model.ListedStatement, format string) error {
	switch {
	case format == "json":
		return view.StatementsJSON(p.Out, statements)
	case len(statements) == 0:
		p.Notes("No month is closed yet. Preview one with `kubetoll close YYYY-MM --dry-run`.")
		return nil
	}
	table := grid{columns: []gridColumn{
		{title: "month"}, {title: "cluster"}, {title: "total", figure: true}, {title: "currency"}, {title: "closed"}, {title: "state"}, {title: "digest"},
	}}
	for _, s := range statements {
		state := "closed"
		if s.Sealed {
			state = "sealed"
		}
		if len(s.Forced) > 0 {
			state += ", forced"
		}
		table.add(string(s.Month), s.Cluster, s.Config.Currency.Grouped(s.Total), s.Config.Currency.Code(),
			s.ClosedAt.Time().Format("2006-01-02"), state, s.Digest[:shortDigest])
	}
	return table.write(p.Out)
}
