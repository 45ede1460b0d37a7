package access

import (
	"context"
	"maps"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

// Narrow returns what the viewer may see of a source. It changes none of the source's answers, which may be shared.
// A team's Source is built from nothing, so an answer that is added to Source reaches no team until it is narrowed here.
func (v Viewer) Narrow(whole Source) Source {
	if !v.IsAdmin() {
		whole.Setup = nil
	}
	if v.SeesAll() {
		return whole
	}
	t := teamSource{v, whole}
	return Source{
		// The names of clusters, months and days are no team's.
		Holdings: whole.Holdings, ChooseCluster: whole.ChooseCluster, UsageDays: whole.UsageDays,
		Usage: t.usage, Top: t.top, Budgets: t.budgets, FindingHistory: t.findingHistory,
		Report: t.report, Explain: t.explain, Requests: t.requests, Findings: t.findings, Size: t.size, Chargeback: t.chargeback,
	}
}

type teamSource struct {
	Viewer
	whole Source
}

// own narrows a filter to the teams, and refuses one that asks for another.
func (t teamSource) own(filter model.Filter) (model.Filter, error) {
	switch asked := filter[model.DimTeam]; {
	case len(t.teams) == 0 || !t.owns(asked...):
		return nil, t.otherTeam()
	case len(asked) > 0:
		return filter, nil
	}
	narrowed := model.Filter{}
	maps.Copy(narrowed, filter)
	narrowed[model.DimTeam] = t.Teams()
	return narrowed, nil
}

func (t teamSource) report(ctx context.Context, query model.ReportQuery) (report model.Report, err error) {
	if query.Filter, err = t.own(query.Filter); err == nil {
		report, err = t.whole.Report(ctx, query)
	}
	report.Months = withoutBills(report.Months)
	report.Notes = slices.Concat(billing.Notes(report.Months), billing.PeriodNotes(&report))
	report.Months, report.Handovers = nil, slices.Clone(report.Handovers)
	for i, h := range report.Handovers {
		report.Handovers[i].From, report.Handovers[i].To = t.ownOf(h.From), t.ownOf(h.To)
	}
	return report, err
}

// withoutBills leaves what a team's notes are made from: how complete the months are, and how their figures are known.
func withoutBills(months []model.ReportMonth) []model.ReportMonth {
	months = slices.Clone(months)
	for i := range months {
		months[i].Bill, months[i].HasBill, months[i].Lines, months[i].MissingLabel = 0, false, nil, ""
	}
	return months
}

// explain keeps unit prices, as the team's statement does, and leaves out the pools' amounts, which sum to the bill.
func (t teamSource) explain(ctx context.Context, query report.ExplainQuery) (e model.Explanation, err error) {
	if query.Filter, err = t.own(query.Filter); err == nil {
		e, err = t.whole.Explain(ctx, query)
	}
	e.Months = withoutBills(e.Months)
	e.Notes = billing.ExplanationNotes(&e)
	e.Months, e.Pools = nil, slices.Clone(e.Pools)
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

func (t teamSource) usage(ctx context.Context, query report.UsageQuery) (usage model.HourlyUsage, err error) {
	if query.Filter, err = t.own(query.Filter); err != nil {
		return usage, err
	}
	return t.whole.Usage(ctx, query)
}

func (t teamSource) findings(ctx context.Context, query model.FindingsQuery) (found model.Findings, err error) {
	own, err := t.own(nil)
	if err == nil {
		found, err = t.whole.Findings(ctx, query)
	}
	found = found.Keep(nil, own)
	for _, rows := range [][]model.Finding{found.Rows, found.Muted} {
		for i := range rows {
			rows[i].Teams = t.ownOf(rows[i].Teams)
		}
	}
	return found, err
}

func (t teamSource) size(ctx context.Context, cluster string, period model.Interval, plan model.SizePlan) (model.Size, error) {
	size, err := t.whole.Size(ctx, cluster, period, plan)
	return model.Size{Teams: slices.DeleteFunc(slices.Clone(size.Teams), func(part model.TeamSize) bool { return !t.owns(part.Team) })}, err
}

func (t teamSource) chargeback(ctx context.Context, months model.Months, cluster string) (model.Chargeback, error) {
	whole, err := t.whole.Chargeback(ctx, months, cluster)
	return whole.ForTeam(t.teams...), err
}
