package notify

import (
	"context"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// forecastFrom spares teams the forecasts of a month's first hours, which swing.
	forecastFrom = 2 * model.Day
	// In a split bill, a team's cost falls when others use more. An alert lasts until it is clearly under.
	clearlyUnderPercent = 95
)

type budgetWatcher struct {
	*Service
	last changeMark
}

// look prices the month only if the workers have, which they do at a bounded pace and only after a change.
func (w *budgetWatcher) look(ctx context.Context, at moment) (*sighting, error) {
	month := model.MonthOf(at.now, at.zone)
	priced, err := w.store.Fleet().PricedMark(ctx, month)
	if err != nil || w.last.equals(markOf(at, priced)) {
		return nil, err
	}
	budgets, err := w.Budgets(ctx, model.BudgetQuery{Month: month})
	if err != nil {
		return nil, err
	}
	w.last = markOf(at, priced)
	seen, money, period := &sighting{}, budgets.Currency.Grouped, month.Interval(at.zone)
	for _, b := range budgets.Rows {
		// A budget that is raised may be passed again.
		key := func(state model.BudgetState) string {
			return fmt.Sprintf("budget/%s/%s/%d/%s", state, month, b.Budget, b.Team)
		}
		add := func(state model.BudgetState, fading bool, words string) {
			text := fmt.Sprintf("Team %s %s budget of %s %s for %s: %s so far, and %s forecast.",
				b.Team, words, money(b.Budget), budgets.Currency.Code(), monthName(month), money(b.Cost), money(b.Forecast))
			seen.conditions = append(seen.conditions, condition{fading: fading, Alert: model.Alert{
				Key: key(state), Teams: []string{b.Team}, Month: month, Start: model.News{State: string(state), Text: text},
			}})
		}
		near := b.Budget * clearlyUnderPercent / 100
		if b.Cost > near {
			add(model.OverBudget, b.State != model.OverBudget, "is over its")
		}
		if b.Forecast > near && b.State != model.OverBudget {
			tooLate := at.isOpen(key(model.OverBudget))
			add(model.BudgetAtRisk, b.State != model.BudgetAtRisk || at.now < period.From+forecastFrom || tooLate, "is forecast to pass its")
		}
	}
	return seen, nil
}
