package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/model"
)

func newBudgetsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "budgets",
		GroupID: financeGroup,
		Short:   "Show each team's cost and forecast against its budget",
		Long: `List the teams that have a monthly budget, under teams.NAME.budget. One is over when its cost
so far is above it, and at risk when its forecast is.`,
		Example: `  kubetoll budgets
  kubetoll budgets --month 2026-11 --format json`,
	}
	return withQuestion(a, command, &ask.Budgets{}, func(budgets *model.Budgets, format string) error { return a.out.Budgets(budgets, format) })
}
