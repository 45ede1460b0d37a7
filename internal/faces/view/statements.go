package view

import (
	"io"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// ChargebackJSON writes some months by team, and what each cluster's statement rests on.
func ChargebackJSON(w io.Writer, c *model.Chargeback) error {
	out := struct {
		Rows       []teamJSON      `json:"rows"`
		Total      string          `json:"total"`
		Statements []statementJSON `json:"statements"`
		// Open is what the total leaves out, since it is not closed.
		Open []openJSON `json:"open,omitempty"`
	}{Rows: teamsJSON(c), Total: c.Currency().Format(c.Total()), Open: listOf(c.OpenMonths, func(key model.ClusterMonth) openJSON { return openJSON(key) })}
	for i := range c.Statements {
		out.Statements = append(out.Statements, newStatementJSON(&c.Statements[i]))
	}
	return writeJSON(w, out)
}

type openJSON struct {
	Cluster string      `json:"cluster"`
	Month   model.Month `json:"month"`
}

// TeamsJSON writes only the teams' amounts.
func TeamsJSON(w io.Writer, c *model.Chargeback) error { return writeRows(w, teamsJSON(c)) }

// StatementsJSON lists closed statements.
func StatementsJSON(w io.Writer, statements []model.ListedStatement) error {
	type listedJSON struct {
		statementJSON
		Sealed bool `json:"sealed"`
	}
	return writeRows(w, listOf(statements, func(s model.ListedStatement) listedJSON { return listedJSON{newStatementJSON(&s.Statement), s.Sealed} }))
}

// AdjustmentsJSON lists transfers between teams.
func AdjustmentsJSON(w io.Writer, adjustments []model.BookedAdjustment) error {
	type adjustmentJSON struct {
		ID        string      `json:"id"`
		Cluster   string      `json:"cluster"`
		Recorded  time.Time   `json:"recorded_at"`
		From      string      `json:"from"`
		To        string      `json:"to"`
		Amount    string      `json:"amount"`
		Currency  string      `json:"currency"`
		Reason    string      `json:"reason"`
		BookedIn  model.Month `json:"booked_in"`
		Cancelled bool        `json:"cancelled,omitempty"`
	}
	return writeRows(w, listOf(adjustments, func(t model.BookedAdjustment) adjustmentJSON {
		return adjustmentJSON{t.ID, t.Cluster, t.Recorded.Time(), t.From, t.To, t.Currency.Format(t.Amount), t.Currency.Code(), t.Reason, t.Month, t.Cancelled != 0 && t.Month == ""}
	}))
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
	CPUEvidence    cpuEvidenceJSON    `json:"cpu_evidence"`
	methodJSON
	Forced []string `json:"forced"`
	Notes  []string `json:"notes"`
}

func newStatementJSON(s *model.Statement) statementJSON {
	currency := s.Config.Currency
	out := statementJSON{
		ID: s.ID(), Month: s.Month, Cluster: s.Cluster, Status: s.Status(), Digest: s.Digest, Currency: currency.Code(), Pricing: s.Pricing,
		Total: currency.Format(s.Total), Hours: s.Hours, UnmeteredHours: s.UnmeteredHours, HeldPercent: s.Coverage.Percent(), Evidence: s.Evidence,
		CPUEvidence: newCPUEvidenceJSON(s.CPUEvidence), methodJSON: newMethodJSON(s.Pricing, s.UsedPools()),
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
