package view

import (
	"io"

	"github.com/kubetoll/kubetoll/internal/model"
)

type budgetsJSON struct {
	Rows     []budgetJSON `json:"rows"`
	Month    model.Month  `json:"month"`
	Currency string       `json:"currency"`
	Priced   bool         `json:"priced"`
}

type budgetJSON struct {
	Team     string            `json:"team"`
	Budget   string            `json:"budget"`
	Cost     string            `json:"cost"`
	Forecast string            `json:"forecast"`
	State    model.BudgetState `json:"state"`
}

// BudgetsJSON writes how each team stands against its budget.
func BudgetsJSON(w io.Writer, budgets *model.Budgets) error {
	format := budgets.Currency.Format
	rows := listOf(budgets.Rows, func(b model.Budget) budgetJSON {
		return budgetJSON{b.Team, format(b.Budget), format(b.Cost), format(b.Forecast), b.State}
	})
	return writeJSON(w, budgetsJSON{rows, budgets.Month, budgets.Currency.Code(), budgets.Priced})
}
