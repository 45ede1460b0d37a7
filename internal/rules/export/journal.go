package export

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// The accounts used where the configuration names none.
const (
	defaultDebitAccount  = "control-plane-expense"
	defaultCreditAccount = "control-plane-recovery"
)

// posting is a row of the journal.
type posting struct {
	statement *model.Statement
	entry
	journalAccount
	// net is a debit, or a credit if it is negative.
	net model.Money
}

// entry is a set of postings that balance: the month's charges, one month's corrections, or a transfer.
type entry struct {
	kind   model.LineKind
	amends model.Month
	reason string
}

type journalAccount struct{ account, costCenter, team string }

func journalOf(c *model.Chargeback) []posting {
	var postings []posting
	for i := range c.Statements {
		statement := &c.Statements[i]
		for lines := statement.Lines; len(lines) > 0; {
			end := 1
			for end < len(lines) && entryOf(&lines[end]) == entryOf(&lines[0]) {
				end++
			}
			postings = append(postings, post(statement, lines[:end])...)
			lines = lines[end:]
		}
	}
	return postings
}

func entryOf(l *model.StatementLine) entry { return entry{l.Kind, l.Amends, l.Reason} }

// post nets one entry's lines by account, and balances them against the credit account.
func post(statement *model.Statement, lines []model.StatementLine) []posting {
	finance := &statement.Config.Finance
	var accounts []journalAccount
	nets := map[journalAccount]model.Money{}
	book := func(account journalAccount, net model.Money) {
		if _, seen := nets[account]; !seen {
			accounts = append(accounts, account)
		}
		nets[account] += net
	}
	var total model.Money
	for _, l := range lines {
		book(journalAccount{cmp.Or(l.Account, defaultDebitAccount), l.CostCenter, l.Team}, l.Cost)
		total += l.Cost
	}
	book(journalAccount{account: cmp.Or(finance.CreditAccount, defaultCreditAccount), costCenter: finance.CreditCostCenter}, -total)

	var postings []posting
	for _, account := range accounts {
		if nets[account] != 0 {
			postings = append(postings, posting{statement, entryOf(&lines[0]), account, nets[account]})
		}
	}
	return postings
}

func journalColumns() []column[posting] {
	return []column[posting]{
		textColumn("statement_id", func(p *posting) string { return p.statement.ID() }),
		textColumn("posting_date", func(p *posting) string { return lastDay(p.statement.Month) }),
		textColumn("account", func(p *posting) string { return p.account }),
		textColumn("cost_center", func(p *posting) string { return p.costCenter }),
		numberColumn("debit", func(p *posting) number { return amount(max(p.net, 0), p.statement.Config.Currency) }),
		numberColumn("credit", func(p *posting) number { return amount(max(-p.net, 0), p.statement.Config.Currency) }),
		textColumn("currency", func(p *posting) string { return p.statement.Config.Currency.Code() }),
		textColumn("memo", (*posting).memo),
		textColumn("month", func(p *posting) string { return string(p.statement.Month) }),
		textColumn("cluster", func(p *posting) string { return p.statement.Cluster }),
		textColumn("team", func(p *posting) string { return p.team }),
		textColumn("kind", func(p *posting) string { return string(p.kind) }),
		textColumn("amends", func(p *posting) string { return string(p.amends) }),
		textColumn("status", func(p *posting) string { return p.statement.Status() }),
	}
}

func lastDay(month model.Month) string {
	return string(model.DateOf(month.Interval(time.UTC).To-1, time.UTC))
}

func (p *posting) memo() string {
	subject := "Control plane of " + p.statement.Cluster
	switch p.kind {
	case model.CorrectionLine:
		return fmt.Sprintf("%s, correction of %s: %s", subject, p.amends, p.reason)
	case model.AdjustmentLine:
		return fmt.Sprintf("%s, transfer: %s", subject, p.reason)
	}
	return fmt.Sprintf("%s, %s", subject, p.statement.Month)
}
