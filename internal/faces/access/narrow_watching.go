package access

import (
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// ownOf leaves the other teams out of a list.
func (t teamSource) ownOf(teams []string) []string {
	return slices.DeleteFunc(slices.Clone(teams), func(team string) bool { return !t.owns(team) })
}

// top keeps the roles of the team's callers. Who throttled a victim may be another team's, and so stays hidden.
func (t teamSource) top(ctx context.Context, query model.TopQuery) (top model.Top, err error) {
	if query.Filter, err = t.own(query.Filter); err == nil {
		top, err = t.whole.Top(ctx, query)
	}
	top.Rows = slices.Clone(top.Rows)
	for i := range top.Rows {
		top.Rows[i].Teams = t.ownOf(top.Rows[i].Teams)
	}
	return top, err
}

func (t teamSource) budgets(ctx context.Context, query model.BudgetQuery) (budgets model.Budgets, err error) {
	if query.Filter, err = t.own(query.Filter); err != nil {
		return budgets, err
	}
	return t.whole.Budgets(ctx, query)
}

func (t teamSource) findingHistory(ctx context.Context, query model.HistoryQuery) (history model.FindingHistory, err error) {
	if query.Filter, err = t.own(query.Filter); err == nil {
		history, err = t.whole.FindingHistory(ctx, query)
	}
	history.Rows = slices.Clone(history.Rows)
	for i := range history.Rows {
		history.Rows[i].Teams = t.ownOf(history.Rows[i].Teams)
	}
	return history, err
}
