package ask

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// DefaultRows is how many rows a report's table has before the rest are summed.
const DefaultRows = 40

// Report asks who pays what.
type Report struct {
	Top    int
	period query.Period
	by     []string
	filter func() model.Filter
}

func (q *Report) Declare(f *Flags) {
	f.Costs(&q.period)
	f.Compare(&q.period)
	f.Words(&q.by, "by", "`dimensions` to group by (default: namespace, after team if there are owners)", texts(model.Dimensions()))
	f.IntVar(&q.Top, "top", DefaultRows, "`rows` in a table before the rest are summed, or 0 for all; CSV and JSON have all")
	q.filter = f.Filter(slices.Concat(
		[]model.Dimension{model.DimCluster, model.DimParent, model.DimTeam, model.DimCostCenter, model.DimNamespace, model.DimDriver}, model.UsageDimensions())...)
}

func (q *Report) Check() error {
	by, err := query.Dimensions(q.by)
	if q.period.Compare != "" && slices.ContainsFunc(by, model.Dimension.IsTime) {
		return model.Mistakef("two periods share no month, day or hour: leave those out of --by, or leave out --compare")
	}
	return cmp.Or(q.period.Check(), err, CheckTop(q.Top, " of rows"))
}

func (q *Report) Answer(ctx context.Context, source access.Source, config *model.Config) (model.Report, error) {
	asked, err := q.period.Report(config)
	if err == nil {
		asked.By, err = query.Dimensions(q.by)
	}
	if err != nil {
		return model.Report{}, err
	}
	asked.Filter, asked.Outlook, asked.Gaps = q.filter(), true, true
	return source.Report(ctx, asked)
}

func (q *Report) Formats() []Format[model.Report] {
	return []Format[model.Report]{{"csv", CSVType, view.ReportCSV}, asJSON(view.ReportJSON)}
}
