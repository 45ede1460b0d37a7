package notify

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Budgets sets a month's report by team beside the budgets.
func (s *Service) Budgets(ctx context.Context, query model.BudgetQuery) (model.Budgets, error) {
	config := s.config()
	zone, err := config.Location()
	if err != nil {
		return model.Budgets{}, err
	}
	budgets := model.Budgets{Month: cmp.Or(query.Month, model.MonthOf(model.MicrosOf(s.now()), zone)), Currency: config.Currency}
	for name, team := range config.Teams {
		if team.Budget != nil && query.Filter.Keeps(model.DimTeam, name) {
			amount, err := config.Currency.Money(*team.Budget)
			if err != nil {
				return budgets, fmt.Errorf("teams.%s.budget: %w", name, err)
			}
			budgets.Rows = append(budgets.Rows, model.Budget{Team: name, Budget: amount})
		}
	}
	if len(budgets.Rows) == 0 {
		return budgets, nil
	}
	costs, err := s.costsByTeam(ctx, budgets.Month)
	if err != nil {
		return budgets, err
	}
	if costs.Currency.Code() != config.Currency.Code() {
		return budgets, model.Unanswerablef("%s was closed in %s, and budgets are in %s", budgets.Month, costs.Currency.Code(), config.Currency.Code())
	}
	for i := range budgets.Rows {
		settle(&budgets.Rows[i], &costs, config)
	}
	worstFirst := []model.BudgetState{model.OverBudget, model.BudgetAtRisk, model.WithinBudget}
	slices.SortFunc(budgets.Rows, func(a, b model.Budget) int {
		return cmp.Or(slices.Index(worstFirst, a.State)-slices.Index(worstFirst, b.State), cmp.Compare(b.Forecast-b.Budget, a.Forecast-a.Budget), cmp.Compare(a.Team, b.Team))
	})
	budgets.Priced = costs.Priced
	return budgets, nil
}

// costsByTeam is a report with its forecast, and without the month before.
func (s *Service) costsByTeam(ctx context.Context, month model.Month) (model.Report, error) {
	snapshot, err := s.reports.Snapshot(ctx, true)
	if err != nil {
		return model.Report{}, err
	}
	book, err := snapshot.Book(ctx, model.ReportQuery{Month: month})
	if err != nil {
		return model.Report{}, err
	}
	return book.Report(ctx, []model.Dimension{model.DimTeam}, nil, true)
}

// settle counts the teams under a parent towards its budget too.
func settle(budget *model.Budget, costs *model.Report, config *model.Config) {
	for _, row := range costs.Rows {
		if team := row.Values[0]; team == budget.Team || config.Teams[team].Parent == budget.Team {
			budget.Cost, budget.Forecast = budget.Cost+row.Cost, budget.Forecast+row.Forecast
		}
	}
	if !costs.HasForecast {
		budget.Forecast = budget.Cost
	}
	switch {
	case budget.Cost > budget.Budget:
		budget.State = model.OverBudget
	case budget.Forecast > budget.Budget:
		budget.State = model.BudgetAtRisk
	default:
		budget.State = model.WithinBudget
	}
}
