package terminal

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Budgets prints how each team stands against its budget.
func (p Printer) Budgets(budgets *model.Budgets, format string) error {
	if len(budgets.Rows) == 0 {
		defer p.Notes("No such team has a budget. Give one as teams.NAME.budget in the configuration.")
	} else if !budgets.Priced {
		defer p.Notes("No cluster has a bill or rates for that month, so nothing has a cost.")
	}
	if format == "json" {
		return view.BudgetsJSON(p.Out, budgets)
	}
	table := grid{columns: []gridColumn{
		{title: "team"}, {title: "budget", figure: true}, {title: "cost", figure: true}, {title: "used", figure: true},
		{title: "forecast", figure: true}, {title: "state", whole: true},
	}}
	money := budgets.Currency.Grouped
	for _, row := range budgets.Rows {
		used := "-"
		if row.Budget > 0 {
			used = model.ShareText(float64(row.Cost) / float64(row.Budget))
		}
		state := map[model.BudgetState]string{model.WithinBudget: "ok", model.BudgetAtRisk: "at risk", model.OverBudget: "OVER"}[row.State]
		table.add(row.Team, money(row.Budget), money(row.Cost), used, money(row.Forecast), state)
	}
	if len(table.rows) > 0 {
		fmt.Fprintf(p.Out, "%s, in %s\n\n", describePeriod(budgets.Month.Interval(p.Zone), p.Zone), budgets.Currency.Code())
	}
	return table.writeAny(p.Out)
}

// Trials prints how each target took a test message, and fails unless all accepted it.
func (p Printer) Trials(trials []model.TargetTrial) error {
	if len(trials) == 0 {
		return errors.New("the configuration has no notify section: add one, or give --config")
	}
	failed := 0
	for i, trial := range trials {
		result := "accepted"
		if trial.Err != nil {
			result, failed = "FAILED: "+trial.Err.Error(), failed+1
		}
		fmt.Fprintln(p.Out, Printable(fmt.Sprintf("notify[%d] %s %s, for %s: %s", i, trial.Address.Key(), trial.Address.Place(), cmp.Or(trial.Team, "all teams"), result)))
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s failed", failed, counted(int64(len(trials)), "target", ""))
	}
	return nil
}
