package ask

import (
	"context"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Metrics asks for the running month, as Prometheus reads it.
type Metrics struct {
	namespaces int
	filter     func() model.Filter
}

func (q *Metrics) Declare(f *Flags) {
	q.filter = f.Filter(model.DimCluster, model.DimTeam)
	f.IntVar(&q.namespaces, "namespaces", view.MostNamespaces, "how many of the costliest `namespaces` get series of their own; the rest are summed as (other)")
}

func (q *Metrics) Check() error {
	if q.namespaces < 0 || q.namespaces > view.MostNamespaces {
		return model.Mistakef("--namespaces must lie between 0 and %d", view.MostNamespaces)
	}
	return nil
}

func (q *Metrics) Answer(ctx context.Context, source access.Source, config *model.Config) (view.Metrics, error) {
	zone, err := config.Location()
	if err != nil {
		return view.Metrics{}, err
	}
	now := model.MicrosOf(time.Now())
	month := model.MonthOf(now, zone)
	m := view.Metrics{At: now, Month: month.Interval(zone), Namespaces: q.namespaces}
	asked := model.ReportQuery{Month: month, By: []model.Dimension{model.DimCluster, model.DimTeam, model.DimNamespace}, Filter: q.filter(), Outlook: true}
	if m.Report, err = source.Report(ctx, asked); err != nil {
		return m, err
	}
	if m.Budgets, err = source.Budgets(ctx, model.BudgetQuery{Filter: ofTeams(asked.Filter)}); err != nil {
		return m, err
	}
	if m.Findings, err = openFindings(ctx, source, asked.Filter, now); err != nil {
		return m, err
	}
	// A monthly bill holds the hours to come as unmetered ones, and those are no cost so far.
	if slices.ContainsFunc(m.Report.Rows, func(row model.ReportRow) bool { return row.Unmetered() }) {
		asked.Month, asked.Period, asked.Outlook = "", model.Interval{From: m.Month.From, To: now.Floor(model.Hour) + model.Hour}, false
		asked.Filter = asked.Filter.With(model.DimNamespace, model.Unmetered)
		past, err := source.Report(ctx, asked)
		if err != nil {
			return m, err
		}
		m.Report.Rows = withUnmeteredOf(m.Report.Rows, past.Rows)
	}
	return m, nil
}

// ofTeams keeps only the teams of a filter.
func ofTeams(filter model.Filter) model.Filter {
	if teams, filtered := filter[model.DimTeam]; filtered {
		return model.Filter{model.DimTeam: teams}
	}
	return nil
}

// openFindings reads those on record, since to look for them anew takes long. Each names only the teams that the filter keeps.
func openFindings(ctx context.Context, source access.Source, filter model.Filter, now model.Micros) (open []model.Finding, err error) {
	history, err := source.FindingHistory(ctx, model.HistoryQuery{Period: model.Interval{From: now.Floor(model.Hour)}, Filter: ofTeams(filter)})
	for _, record := range history.Rows {
		if !record.Fixed && record.Muted == "" && filter.Keeps(model.DimCluster, record.Cluster) {
			record.Teams = slices.DeleteFunc(slices.Clone(record.Teams), func(team string) bool { return !filter.Keeps(model.DimTeam, team) })
			open = append(open, record.Finding)
		}
	}
	return open, err
}

func withUnmeteredOf(rows, past []model.ReportRow) []model.ReportRow {
	costs := map[[3]string]model.Money{}
	for _, row := range past {
		costs[[3]string(row.Values)] = row.Cost
	}
	rows = slices.Clone(rows)
	for i := range rows {
		if rows[i].Unmetered() {
			rows[i].Cost = costs[[3]string(rows[i].Values)]
		}
	}
	return rows
}

func (q *Metrics) Formats() []Format[view.Metrics] {
	return []Format[view.Metrics]{{"prometheus", "text/plain; version=0.0.4; charset=utf-8", view.MetricsText}}
}
