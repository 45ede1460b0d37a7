package ask

import (
	"cmp"
	"context"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

// UsageDays asks which clusters' days have usage.
type UsageDays struct {
	cluster string
	period  query.Period
}

func (q *UsageDays) Declare(f *Flags) {
	f.Cluster(&q.cluster)
	f.Period(&q.period, "all data")
}

func (q *UsageDays) Check() error { return q.period.Check() }

func (q *UsageDays) Answer(ctx context.Context, source access.Source, config *model.Config) ([]model.UsageVersion, error) {
	period, err := q.period.Interval(config)
	if err != nil {
		return nil, err
	}
	return source.UsageDays(ctx, q.cluster, period)
}

func (q *UsageDays) Formats() []Format[[]model.UsageVersion] { return onlyJSON(view.UsageDaysJSON) }

// Usage asks for the hourly usage of one cluster's day.
type Usage struct {
	cluster, date string
	filter        func() model.Filter
}

func (q *Usage) Declare(f *Flags) {
	f.Arguments = []Argument{{Name: "date", Usage: "the day in UTC, as YYYY-MM-DD", Value: &q.date, Required: true}}
	f.StringVar(&q.cluster, "cluster", "", "`name` of the cluster (default: the only one)")
	q.filter = f.Filter(model.DimTeam, model.DimNamespace)
}

func (q *Usage) day() (model.Date, error) {
	date, err := model.ParseDate(q.date)
	if err != nil {
		return "", model.Mistakef("--date: %w", err)
	}
	return date, nil
}

func (q *Usage) Check() error {
	_, err := q.day()
	return err
}

func (q *Usage) Answer(ctx context.Context, source access.Source, _ *model.Config) (model.HourlyUsage, error) {
	date, dateErr := q.day()
	cluster, err := source.ChooseCluster(ctx, q.cluster)
	if err := cmp.Or(dateErr, err); err != nil {
		return model.HourlyUsage{}, err
	}
	return source.Usage(ctx, report.UsageQuery{Cluster: cluster, Date: date, Filter: q.filter()})
}

func (q *Usage) Formats() []Format[model.HourlyUsage] {
	return []Format[model.HourlyUsage]{{string(model.Parquet), export.ContentType(model.Parquet), export.WriteUsage}}
}
