package console

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

type costsView struct {
	drill
	// Report is grouped like the rows, and then by driver.
	*model.Report
	// Heading names what the rows are.
	Heading string
	Tabs    []tab
	// Unmetered is the part of Total for hours without data.
	Unmetered model.Money
	// CPUEvidence says how the CPU in Total is known.
	CPUEvidence string
	// Forecasts is set while the forecast is not the cost, and changes are then the forecast's.
	Forecasts     bool
	TotalChange   change
	Budget        *budgetRow
	Chart         *chart
	Drivers, Rows []costRow
	// Gone are the names that cost something only in the period before, and GoneCost is how much.
	Gone     []string
	GoneCost model.Money
	Pager    pager
	Search   string
	// Why links to the place's explanation, and Findings to its findings, if they can be narrowed to it.
	Why, Findings string
	Notes         []string
}

type tab struct {
	Name, Link string
	Current    bool
}

type costRow struct {
	// Why links to the row's explanation.
	Name, Link, Why, Color, Quantity string
	model.ReportRow
	Change change
	// Bar is the row's length beside the longest, from 0 to 1.
	Bar float64
}

const goneNamed = 5

func costs(v *visit) (answer, error) {
	view := costsView{drill: readDrill(v), Search: v.query.Get("q")}
	var by []model.Dimension
	by, view.Heading, view.Tabs = view.nextLevel(v)
	axis := newTimeAxis(v)
	var (
		table, overTime model.Report
		history         model.FindingHistory
		group           errgroup.Group
	)
	group.Go(func() (err error) {
		table, err = view.table(v, by)
		return err
	})
	group.Go(func() (err error) {
		query := v.reportQuery(view.filter, append(slices.Clone(by), axis.dimension)...)
		query.Handovers = true
		overTime, err = v.source.Report(v.ctx, query)
		return err
	})
	group.Go(func() (err error) {
		history, err = v.source.FindingHistory(v.ctx, model.HistoryQuery{Cluster: v.Cluster, Period: v.interval, Filter: view.filter})
		return err
	})
	group.Go(func() (err error) {
		view.Budget, err = view.budget(v)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	view.describe(v, &table)
	rows := view.withoutGone(rollUp(&table, func(values []string) []string { return values[:len(by)] }))
	for i := range rows {
		rows[i].Link, rows[i].Why = view.linksTo(by, rows[i])
	}
	if view.Chart = costChart(axis, overTime, rows, view.Heading); view.Chart != nil {
		view.Chart.mark(v, axis, marksOf(v, &view.drill, overTime.Handovers, history))
	}
	view.Rows, view.Pager = paginate(v, slices.DeleteFunc(rows, func(row costRow) bool { return !matches(view.Search, row.Name) }))
	return page{template: "costs", title: view.Name(), view: view}, nil
}

// table is the place's rows by driver, beside the period before.
func (d *drill) table(v *visit, by []model.Dimension) (model.Report, error) {
	query := v.reportQuery(d.filter, append(slices.Clone(by), model.DimDriver)...)
	query.Outlook, query.Compare, query.Posted = true, v.comparison, true
	return v.source.Report(v.ctx, query)
}

// budget is nil unless the page is about all of one team's month.
func (d *drill) budget(v *visit) (*budgetRow, error) {
	if len(d.filter) != 1 || v.config.Teams[v.Team].Budget == nil || v.isParent(v.Team) || len(v.months.List()) != 1 {
		return nil, nil
	}
	found, err := v.source.Budgets(v.ctx, model.BudgetQuery{Month: v.months.First, Filter: d.filter})
	if err != nil || len(found.Rows) != 1 {
		return nil, err
	}
	return new(newBudgetRow(found.Rows[0])), nil
}

func (view *costsView) describe(v *visit, table *model.Report) {
	view.Report, view.Notes, view.Why = table, slices.Clone(table.Notes), view.link("/explain")
	view.CPUEvidence, view.Forecasts = model.CalibrationText(table.CalibratedCPU), table.HasForecast && table.Total.Forecast != table.Total.Cost
	view.TotalChange = changeOf(table.Currency, table.Change(&table.Total), table.Total.Previous)
	if namespace := v.query.Get("namespace"); v.Team != "" || namespace != "" {
		view.Findings = v.Link("/findings", "q", namespace)
	}
	if v.Admin && len(view.filter) == 0 && !v.config.Owners.Any() {
		view.Notes = append(view.Notes, "To see costs by team, give namespaces `owners` in the configuration.")
	}
	for _, row := range rollUp(table, func(values []string) []string { return values[len(values)-1:] }) {
		driver := model.Driver(row.Values[0])
		switch row.Name = driver.Spec().Title; {
		case row.Unmetered():
			view.Unmetered = row.Cost
		case row.Cost != 0 || !table.Priced && row.Share != 0:
			if driver.Index() >= 0 {
				row.Quantity = row.Text(driver)
			}
			view.Drivers = append(view.Drivers, row)
		}
	}
}

// withoutGone takes out the rows that have nothing in this period, and sums up what they had before.
func (view *costsView) withoutGone(rows []costRow) []costRow {
	return slices.DeleteFunc(rows, func(row costRow) bool {
		gone := row.Cost == 0 && row.Quantities == model.Quantities{}
		if gone && row.Previous != 0 {
			if view.GoneCost += row.Previous; len(view.Gone) < goneNamed {
				view.Gone = append(view.Gone, row.Name)
			} else {
				view.Gone[goneNamed-1] = "and more"
			}
		}
		return gone
	})
}

// nextLevel picks what a place's rows are. At the top, that is teams, unless there are none.
func (d *drill) nextLevel(v *visit) (by []model.Dimension, heading string, tabs []tab) {
	switch {
	case d.has(model.DimComponent):
		return []model.Dimension{model.DimVerb, model.DimResource}, "verb and resource", nil
	case d.has(model.DimNamespace):
		return []model.Dimension{model.DimComponent}, string(model.DimComponent), nil
	}
	choices, chosen := []model.Dimension{model.DimNamespace}, model.DimNamespace
	if !d.has(model.DimTeam) {
		if choices = []model.Dimension{model.DimTeam, model.DimNamespace}; v.config.Owners.Any() {
			chosen = model.DimTeam
		}
	}
	if v.ManyClusters() {
		choices = append(choices, model.DimCluster)
	}
	if asked := model.Dimension(v.query.Get("by")); slices.Contains(choices, asked) {
		chosen = asked
	}
	for _, choice := range choices {
		tabs = append(tabs, tab{"By " + string(choice), d.link("/", "by", string(choice)), choice == chosen})
	}
	return []model.Dimension{chosen}, string(chosen), tabs
}

func rowName(values []string) string {
	if len(values) == 2 {
		return callName(values[0], values[1])
	}
	return values[0]
}

// linksTo leads down, and to the explanation. They are empty for a row that has nothing under it.
func (view *costsView) linksTo(by []model.Dimension, row costRow) (down, why string) {
	switch {
	case by[0] == model.DimVerb && row.Requests > 0 && !isBucket(row.Values[0]):
		call := []string{"verb", row.Values[0], "resource", row.Values[1]}
		return view.link("/requests", call...), view.link("/explain", call...)
	case by[0] == model.DimVerb, row.Quantities == model.Quantities{}, row.Values[0] == "":
		return "", ""
	}
	return view.link("/", string(by[0]), row.Values[0]), view.link("/explain", string(by[0]), row.Values[0])
}

// rollUp sums the rows that share some of their values, highest cost first.
func rollUp(report *model.Report, keep func(values []string) []string) (shown []costRow) {
	var sums []model.ReportRow
	index := map[string]int{}
	for _, row := range report.Rows {
		values := keep(row.Values)
		key := strings.Join(values, "\x00")
		at, seen := index[key]
		if !seen {
			at, index[key] = len(sums), len(sums)
			sums = append(sums, model.ReportRow{Values: values})
		}
		sums[at].Merge(&row)
	}
	slices.SortFunc(sums, func(a, b model.ReportRow) int {
		// Hours without data can dwarf all else, so they come last.
		switch {
		case a.Unmetered() && !b.Unmetered():
			return 1
		case b.Unmetered() && !a.Unmetered():
			return -1
		}
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.Share, a.Share), cmp.Compare(b.Previous, a.Previous), slices.Compare(a.Values, b.Values))
	})
	sums, largest := model.MeteredShares(sums)
	for _, sum := range sums {
		shown = append(shown, costRow{
			Name: rowName(sum.Values), ReportRow: sum, Bar: sum.Share / cmp.Or(largest, 1), Change: changeOf(report.Currency, report.Change(&sum), sum.Previous),
		})
	}
	return shown
}
