package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// ErrNothingBilled means that a month has no statement, no requests and no bill.
var ErrNothingBilled = Absentf("there are no requests and no bill")

// Chargeback is the statements of one or more months, by month and cluster, rolled up. They are all closed or all
// provisional. Its sums need them to share a currency: see ByCurrency.
type Chargeback struct {
	// LastMonth is set only if there are several.
	Month, LastMonth Month
	Statements       []Statement
	// Team is set if the lines are some teams' alone, and names them.
	Team string
	// Open names the clusters that were left out, because they are not closed while others are.
	// OpenMonths says which of their months.
	Open       []string
	OpenMonths []ClusterMonth
}

// Months are those that were asked for.
func (c *Chargeback) Months() Months { return Months{c.Month, cmp.Or(c.LastMonth, c.Month)} }

// ByCurrency divides the statements into one chargeback for each currency, in the order of their first statements.
func (c *Chargeback) ByCurrency() (parts []Chargeback) {
	for _, statement := range c.Statements {
		at := slices.IndexFunc(parts, func(part Chargeback) bool { return part.Currency().Code() == statement.Config.Currency.Code() })
		if at < 0 {
			at, parts = len(parts), append(parts, *c)
			parts[at].Statements = nil
		}
		parts[at].Statements = append(parts[at].Statements, statement)
	}
	return parts
}

// Closed reports whether the figures are final.
func (c *Chargeback) Closed() bool { return len(c.Statements) > 0 && c.Statements[0].Closed() }

// Currency is that of every line.
func (c *Chargeback) Currency() Currency {
	if len(c.Statements) == 0 {
		return ""
	}
	return c.Statements[0].Config.Currency
}

// Total is the sum of every line.
func (c *Chargeback) Total() Money {
	var total Money
	for i := range c.Statements {
		total += c.Statements[i].Total
	}
	return total
}

// ForTeam keeps some teams' lines, and nothing that names another team or gives the whole bill.
func (c *Chargeback) ForTeam(teams ...string) Chargeback {
	own := Chargeback{Month: c.Month, LastMonth: c.LastMonth, Team: strings.Join(teams, ", "), Open: c.Open, OpenMonths: c.OpenMonths}
	for _, statement := range c.Statements {
		statement.Lines = slices.DeleteFunc(slices.Clone(statement.Lines), func(l StatementLine) bool { return !slices.Contains(teams, l.Team) })
		statement.Total = statement.Sum(ChargeLine) + statement.Sum(CorrectionLine) + statement.Sum(AdjustmentLine)
		statement.Revisions = slices.Clone(statement.Revisions)
		statement.redact()
		for i := range statement.Revisions {
			statement.Revisions[i].redact()
		}
		own.Statements = append(own.Statements, statement)
	}
	return own
}

func (b *Basis) redact() {
	b.Bill, b.HasBill = 0, false
	b.Config = Config{
		Currency: b.Config.Currency, Timezone: b.Config.Timezone, Weights: b.Config.Weights,
		Finance: b.Config.Finance, Platform: b.Config.Platform,
	}
}

// Subtotal is what one team or namespace is charged across clusters.
type Subtotal struct {
	Name, CostCenter                  string
	Charges, Corrections, Adjustments Money
}

// Total is the sum of the three kinds of line.
func (s *Subtotal) Total() Money { return s.Charges + s.Corrections + s.Adjustments }

// Add adds other's amounts to s.
func (s *Subtotal) Add(other Subtotal) {
	s.Charges += other.Charges
	s.Corrections += other.Corrections
	s.Adjustments += other.Adjustments
}

// Teams rolls the lines up by team and cost centre, highest total first.
func (c *Chargeback) Teams() []Subtotal {
	return c.rollUp(func(l *StatementLine) string { return l.Team })
}

// Namespaces rolls the lines up by namespace and cost centre, highest total first.
func (c *Chargeback) Namespaces() []Subtotal {
	return c.rollUp(func(l *StatementLine) string { return l.Namespace })
}

func (c *Chargeback) rollUp(name func(*StatementLine) string) []Subtotal {
	totals := map[[2]string]Subtotal{}
	for i := range c.Statements {
		for _, line := range c.Statements[i].Lines {
			key := [2]string{name(&line), line.CostCenter}
			total := totals[key]
			total.Name, total.CostCenter = key[0], key[1]
			switch line.Kind {
			case ChargeLine:
				total.Charges += line.Cost
			case CorrectionLine:
				total.Corrections += line.Cost
			case AdjustmentLine:
				total.Adjustments += line.Cost
			}
			totals[key] = total
		}
	}
	return slices.SortedFunc(maps.Values(totals), func(a, b Subtotal) int {
		return cmp.Or(cmp.Compare(b.Total(), a.Total()), cmp.Compare(a.Name, b.Name), cmp.Compare(a.CostCenter, b.CostCenter))
	})
}

// CheckCurrency refuses statements that cannot be added up.
func (c *Chargeback) CheckCurrency() error {
	for i := range c.Statements {
		if first, other := &c.Statements[0], &c.Statements[i]; first.Config.Currency.Code() != other.Config.Currency.Code() {
			return Unanswerablef("statement %s is in %s, and %s in %s: take one at a time, with --cluster or fewer months",
				first.ID(), first.Config.Currency.Code(), other.ID(), other.Config.Currency.Code())
		}
	}
	return nil
}
