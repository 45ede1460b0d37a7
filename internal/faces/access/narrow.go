package access

import (
	"context"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

// Narrow returns what the viewer may see of a source. It changes none of the source's answers, which may be shared.
// A team's Source is built from nothing, so an answer that is added to Source reaches no team until it is narrowed here.
func (v Viewer) Narrow(whole Source) Source {
	if v.admin {
		return whole
	}
	t := teamSource{v, whole}
	return Source{
		// The names of clusters and months are no team's.
		Holdings: whole.Holdings,
		Report:   t.report, Explain: t.explain, Requests: t.requests, Findings: t.findings, Size: t.size, Chargeback: t.chargeback,
	}
}

type teamSource struct {
	Viewer
	whole Source
}

// own narrows a filter to the team, and refuses one that asks for another.
func (t teamSource) own(filter model.Filter) (model.Filter, error) {
	if t.team == "" || slices.ContainsFunc(filter[model.DimTeam], func(team string) bool { return team != t.team }) {
		return nil, t.otherTeam()
	}
	return filter.With(model.DimTeam, t.team), nil
}

func (t teamSource) report(ctx context.Context, query model.ReportQuery) (report model.Report, err error) {
	if query.Filter, err = t.own(query.Filter); err == nil {
		report, err = t.whole.Report(ctx, query)
	}
	report.Months, report.Notes = nil, nil
	return report, err
}

// explain keeps unit prices, as the team's statement does, and leaves out the pools' amounts, which sum to the bill.
func (t teamSource) explain(ctx context.Context, query report.ExplainQuery) (e model.Explanation, err error) {
	if query.Filter, err = t.own(query.Filter); err == nil {
		e, err = t.whole.Explain(ctx, query)
	}
	e.Months, e.Notes, e.Pools = nil, nil, slices.Clone(e.Pools)
	for i := range e.Pools {
		e.Pools[i].PoolQuantity, e.Pools[i].PoolCost = decimal.Zero, 0
	}
	return e, err
}

func (t teamSource) requests(ctx context.Context, query report.RequestQuery) (page report.RequestPage, err error) {
	if query.Filter, err = t.own(query.Filter); err != nil {
		return page, err
	}
	return t.whole.Requests(ctx, query)
}

func (t teamSource) findings(ctx context.Context, query model.FindingsQuery) (found model.Findings, err error) {
	own, err := t.own(nil)
	if err == nil {
		found, err = t.whole.Findings(ctx, query)
	}
	found = found.Keep(nil, own)
	for i := range found.Rows {
		found.Rows[i].Teams = []string{t.team}
	}
	return found, err
}

func (t teamSource) size(ctx context.Context, cluster string, period model.Interval, plan model.SizePlan) (model.Size, error) {
	size, err := t.whole.Size(ctx, cluster, period, plan)
	return model.Size{Teams: slices.DeleteFunc(slices.Clone(size.Teams), func(part model.TeamSize) bool { return part.Team != t.team })}, err
}

func (t teamSource) chargeback(ctx context.Context, month model.Month, cluster string) (model.Chargeback, error) {
	whole, err := t.whole.Chargeback(ctx, month, cluster)
	return whole.ForTeam(t.team), err
}
