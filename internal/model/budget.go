package model

// BudgetState is how a team stands against its budget.
type BudgetState string

// The states. A budget is at risk while the month's forecast is above it.
const (
	WithinBudget BudgetState = "ok"
	BudgetAtRisk BudgetState = "at_risk"
	OverBudget   BudgetState = "over"
)

// BudgetQuery asks how teams stand against their budgets.
type BudgetQuery struct {
	// Month is empty for the running one.
	Month Month
	// Filter may name teams.
	Filter Filter
}

// Budget is one team's month, over all clusters.
type Budget struct {
	Team string
	// Forecast equals Cost once the month has ended.
	Budget, Cost, Forecast Money
	State                  BudgetState
}

// Budgets answers a BudgetQuery.
type Budgets struct {
	Month    Month
	Currency Currency
	// Priced is false if no cluster has a bill or rates. Every cost is then zero.
	Priced bool
	// Rows has the teams with a budget, the worst first.
	Rows []Budget
}
