package ask

import (
	"cmp"
	"context"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Findings asks what callers should change.
type Findings struct {
	Top     int
	period  query.Period
	cluster string
	window  time.Duration
	kinds   []string
	filter  func() model.Filter
}

func (q *Findings) Declare(f *Flags) {
	f.Costs(&q.period)
	f.Lookup("month").Usage = "look at this whole `month`, as YYYY-MM"
	f.Lookup("bill").Usage = "each cluster's monthly `amount`, in place of the configured bill"
	f.StringVar(&q.cluster, "cluster", "", "look only at the cluster of this `name`")
	f.DurationVar(&q.window, "window", 0, "look only at this much of the newest data (default: 24h, or all of a period)")
	f.Words(&q.kinds, "kind", "keep only these `kinds` of finding", query.KindNames())
	f.IntVar(&q.Top, "top", 20, "`findings` to print as text, or 0 for all; the other formats have all")
	q.filter = f.Filter(model.DimTeam, model.DimNamespace, model.DimUser, model.DimCaller)
}

func (q *Findings) Check() error {
	if q.window != 0 && q.window < time.Minute {
		return model.Mistakef("--window %s: give a minute or more", q.window)
	}
	_, err := query.Kinds(q.kinds)
	return cmp.Or(q.period.Check(), err, CheckTop(q.Top, " of findings"))
}

func (q *Findings) Answer(ctx context.Context, source access.Source, config *model.Config) (model.Findings, error) {
	kinds, kindsErr := query.Kinds(q.kinds)
	asked, err := q.period.Findings(config, q.cluster, q.window)
	if err := cmp.Or(kindsErr, err); err != nil {
		return model.Findings{}, err
	}
	found, err := source.Findings(ctx, asked)
	return found.Keep(kinds, q.filter()), err
}

func (q *Findings) Formats() []Format[model.Findings] {
	return []Format[model.Findings]{asJSON(view.FindingsJSON), {"flowcontrol", YAMLType, view.FlowControl}}
}

// FindingHistory asks for the findings on record.
type FindingHistory struct {
	period  query.Period
	cluster string
	filter  func() model.Filter
}

func (q *FindingHistory) Declare(f *Flags) {
	f.Period(&q.period, "all time")
	f.Cluster(&q.cluster)
	q.filter = f.Filter(model.DimTeam, model.DimNamespace, model.DimUser)
}

func (q *FindingHistory) Check() error { return q.period.Check() }

func (q *FindingHistory) Answer(ctx context.Context, source access.Source, config *model.Config) (model.FindingHistory, error) {
	period, err := q.period.Interval(config)
	if err != nil {
		return model.FindingHistory{}, err
	}
	return source.FindingHistory(ctx, model.HistoryQuery{Cluster: q.cluster, Period: period, Filter: q.filter()})
}

func (q *FindingHistory) Formats() []Format[model.FindingHistory] {
	return []Format[model.FindingHistory]{asJSON(view.FindingHistoryJSON)}
}
