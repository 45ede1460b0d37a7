package console

import (
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

type budgetsView struct {
	model.Budgets
	Shown []budgetRow
	Pager pager
}

type budgetRow struct {
	model.Budget
	// Link is empty for a parent, whose cost is that of several teams.
	Link string
	// Used is the cost as a part of the budget. Spent, Expected and Limit place the cost, forecast and budget on a bar.
	Used, Spent, Expected, Limit float64
}

func newBudgetRow(b model.Budget) budgetRow {
	longest := float64(max(b.Budget, b.Cost, b.Forecast, 1))
	return budgetRow{
		Budget: b, Used: float64(b.Cost) / float64(max(b.Budget, 1)),
		Spent: float64(b.Cost) / longest, Expected: float64(b.Forecast) / longest, Limit: float64(b.Budget) / longest,
	}
}

// Amount is the budget itself.
func (r budgetRow) Amount() model.Money { return r.Budget.Budget }

// budgets covers all clusters, as a budget does. Several months stand for the last that has begun.
func budgets(v *visit) (_ answer, err error) {
	v.wholeMonths()
	v.setMonths(model.OneMonth(max(v.months.First, min(v.months.Last, model.MonthOf(now(), v.zone)))))
	query := model.BudgetQuery{Month: v.months.First, Filter: v.filter()}
	delete(query.Filter, model.DimCluster)
	var view budgetsView
	view.Budgets, err = v.source.Budgets(v.ctx, query)
	var rows []model.Budget
	rows, view.Pager = paginate(v, view.Rows)
	for _, row := range rows {
		shown := newBudgetRow(row)
		if !v.isParent(row.Team) {
			shown.Link = v.Link("/", "team", row.Team, "cluster", "")
		}
		view.Shown = append(view.Shown, shown)
	}
	return page{template: "budgets", title: "Budgets", view: view}, err
}

func (v *visit) isParent(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(v.config.Teams)), func(team model.Team) bool { return team.Parent == name })
}
