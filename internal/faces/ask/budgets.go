package ask

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Budgets asks how teams stand against their budgets.
type Budgets struct {
	monthText string
	month     model.Month
	filter    func() model.Filter
}

func (q *Budgets) Declare(f *Flags) {
	f.StringVar(&q.monthText, "month", "", "the `month`, as YYYY-MM (default: the running one)")
	q.filter = f.Filter(model.DimTeam)
}

func (q *Budgets) Check() (err error) {
	if q.monthText != "" {
		q.month, err = query.Month(q.monthText)
	}
	return err
}

func (q *Budgets) Answer(ctx context.Context, source access.Source, _ *model.Config) (model.Budgets, error) {
	return source.Budgets(ctx, model.BudgetQuery{Month: q.month, Filter: q.filter()})
}

func (q *Budgets) Formats() []Format[model.Budgets] {
	return []Format[model.Budgets]{asJSON(view.BudgetsJSON)}
}
