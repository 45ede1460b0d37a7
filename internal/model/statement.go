package model

import (
	"cmp"
	"slices"
)

// Statement is what one cluster's month is posted as. Its JSON form is stored, and never changes once it is closed.
type Statement struct {
	Cluster string `json:"cluster"`
	Basis
	// Position counts the cluster's statements in the order of closing, from 1. Previous is the digest of the one before.
	Position uint32 `json:"position"`
	Previous string `json:"previous,omitempty"`
	// ClosedAt is zero while the statement is provisional.
	ClosedAt Micros `json:"closed_at"`
	// Forced lists the objections that --force overrode.
	Forced []string `json:"forced,omitempty"`
	// Notes say what the figures cannot know.
	Notes []string `json:"notes,omitempty"`
	// Revisions are the earlier months that were priced again. Any difference is in the correction lines.
	Revisions []Basis `json:"revisions,omitempty"`
	// Adjustments are the IDs of those that the statement books.
	Adjustments []string `json:"adjustments,omitempty"`
	// Total is the sum of the lines.
	Total Money `json:"total"`
	// Lines are the charges by key, then the corrections by month and key, then the adjustments.
	// A list of statements leaves them out.
	Lines []StatementLine `json:"-"`
	// Digest is the SHA-256 of the stored statement.
	Digest string `json:"-"`
}

// ID names the statement in exports.
func (s *Statement) ID() string { return string(s.Month) + "-" + s.Cluster }

// Closed reports whether the statement is final.
func (s *Statement) Closed() bool { return s.ClosedAt != 0 }

// Sum adds up the lines of one kind.
func (s *Statement) Sum(kind LineKind) Money {
	var sum Money
	for i := range s.Lines {
		if s.Lines[i].Kind == kind {
			sum += s.Lines[i].Cost
		}
	}
	return sum
}

// Basis is what a month was priced from. The fields that PricedMonth also has mean the same.
type Basis struct {
	Month          Month        `json:"month"`
	Period         Interval     `json:"period"`
	Config         Config       `json:"config"`
	Pricing        Pricing      `json:"pricing"`
	Bill           Money        `json:"bill"`
	HasBill        bool         `json:"has_bill"`
	Hours          int          `json:"hours"`
	UnmeteredHours int          `json:"unmetered_hours"`
	Evidence       ByteEvidence `json:"evidence"`
	NoReads        bool         `json:"no_reads"`
	// UsageMark changes whenever the month's usage or namespace labels may have.
	UsageMark uint64 `json:"usage_mark,string"`
	// Amendment is the Recorded time of the amendment that Config came from, or zero.
	Amendment Micros `json:"amendment,omitempty"`
}

// LineKind is why a line is on a statement.
type LineKind string

// The kinds of line. The values are stored.
const (
	ChargeLine     LineKind = "charge"
	CorrectionLine LineKind = "correction"
	AdjustmentLine LineKind = "adjustment"
)

// StatementLine is a posted line. Its Month is always the statement's. A correction holds
// differences in Quantity and Cost, and the amended month's new UnitPrice.
type StatementLine struct {
	Line
	Kind    LineKind `json:"kind"`
	Account string   `json:"account,omitempty"`
	// Amends is the month that a correction amends.
	Amends Month `json:"amends,omitempty"`
	// Reason is empty for a charge.
	Reason string `json:"reason,omitempty"`
}

// Adjusted is the namespace and the driver of an adjustment's lines.
const Adjusted = "(adjustment)"

// Adjustment moves money from one team's bill to another's, in a cluster's next statement.
type Adjustment struct {
	ID       string
	Cluster  string
	Recorded Micros
	// From pays Amount less, and To pays it more.
	From, To string
	Amount   Money
	Currency Currency
	Reason   string
}

// Amendment puts a closed month under a new configuration. The latest one applies.
type Amendment struct {
	Month    Month
	Recorded Micros
	Config   Config
}

// SealStep is how far the sealing of a month has come. The values are stored.
type SealStep uint8

// The steps of sealing.
const (
	// Unsealed months take facts.
	Unsealed SealStep = iota
	// Barred months take no more facts. Those that they hold may still await recomputation.
	Barred
	// Sealed months are never recomputed, so their facts may go.
	Sealed
)

// ClosedMonth is the little that ingest and recomputation need to know of a statement.
type ClosedMonth struct {
	Cluster  string
	Month    Month
	Period   Interval
	ClosedAt Micros
	// Rules are those of the latest amendment, or else of the statement.
	Rules Rules
	Seal  SealStep
}

// Chargeback is a month's statements, by cluster, rolled up. They share a currency, and are all closed or all provisional.
type Chargeback struct {
	Month      Month
	Statements []Statement
	// Team is set if the lines are one team's alone.
	Team string
	// Open names the clusters that were left out, because they are not closed while others are.
	Open []string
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

// ForTeam keeps one team's lines, and nothing that names another team or gives the whole bill.
func (c *Chargeback) ForTeam(team string) Chargeback {
	own := Chargeback{Month: c.Month, Team: team, Open: c.Open}
	for _, statement := range c.Statements {
		statement.Lines = slices.DeleteFunc(slices.Clone(statement.Lines), func(l StatementLine) bool { return l.Team != team })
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

// TeamTotal is what one team is charged across clusters.
type TeamTotal struct {
	Team, CostCenter                  string
	Charges, Corrections, Adjustments Money
}

// Total is what the team pays.
func (t TeamTotal) Total() Money { return t.Charges + t.Corrections + t.Adjustments }

// Teams rolls the lines up by team and cost centre, highest total first.
func (c *Chargeback) Teams() []TeamTotal {
	var teams []TeamTotal
	index := map[[2]string]int{}
	for i := range c.Statements {
		for _, line := range c.Statements[i].Lines {
			key := [2]string{line.Team, line.CostCenter}
			at, seen := index[key]
			if !seen {
				at, index[key] = len(teams), len(teams)
				teams = append(teams, TeamTotal{Team: line.Team, CostCenter: line.CostCenter})
			}
			switch line.Kind {
			case ChargeLine:
				teams[at].Charges += line.Cost
			case CorrectionLine:
				teams[at].Corrections += line.Cost
			case AdjustmentLine:
				teams[at].Adjustments += line.Cost
			}
		}
	}
	slices.SortFunc(teams, func(a, b TeamTotal) int {
		return cmp.Or(cmp.Compare(b.Total(), a.Total()), cmp.Compare(a.Team, b.Team), cmp.Compare(a.CostCenter, b.CostCenter))
	})
	return teams
}
