package ask

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Handovers asks when namespaces changed teams.
type Handovers struct {
	period query.Period
	filter func() model.Filter
}

func (q *Handovers) Declare(f *Flags) {
	f.Period(&q.period, "all data")
	q.filter = f.Filter(model.DimCluster, model.DimTeam, model.DimNamespace)
}

func (q *Handovers) Check() error { return q.period.Check() }

func (q *Handovers) Answer(ctx context.Context, source access.Source, config *model.Config) ([]model.Handover, error) {
	asked, err := q.period.Report(config)
	if err != nil {
		return nil, err
	}
	asked.By, asked.Filter, asked.Handovers = []model.Dimension{model.DimCluster}, q.filter(), true
	report, err := source.Report(ctx, asked)
	return report.Handovers, err
}

func (q *Handovers) Formats() []Format[[]model.Handover] { return onlyJSON(view.HandoversJSON) }
