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
	// Heading names what the rows are.
	Heading  string
	Tabs     []tab
	Currency model.Currency
	Priced   bool
	Total    model.ReportRow
	// Unmetered is the part of Total for hours without data.
	Unmetered model.Money
	// CPUEvidence says how the CPU in Total is known.
	CPUEvidence string
	Chart       *chart
	Drivers     []costRow
	Rows        []costRow
	Pager       pager
	Search      string
	// Findings links to those of the place, if they can be narrowed to it.
	Findings                 string
	HasForecast, HasPrevious bool
	Notes                    []string
}

type tab struct {
	Name, Link string
	Current    bool
}

type costRow struct {
	Name, Link, Color, Quantity string
	model.ReportRow
	// Bar is the row's length beside the longest, from 0 to 1.
	Bar float64
}

func (c *console) costs(v *visit) (answer, error) {
	hasOwners := c.Config().Owners.Any()
	view := costsView{drill: readDrill(v), Search: v.query.Get("q")}
	by := view.chooseRows(v, hasOwners)
	axis := newTimeAxis(v)
	var table, overTime model.Report
	var group errgroup.Group
	group.Go(func() (err error) {
		table, err = c.report(v, view.filter, append(slices.Clone(by), model.DimDriver))
		return err
	})
	group.Go(func() (err error) {
		overTime, err = c.report(v, view.filter, append(slices.Clone(by), axis.dimension))
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	view.Currency, view.Priced, view.Total = table.Currency, table.Priced, table.Total
	view.CPUEvidence = model.CalibrationText(table.CalibratedCPU)
	view.HasForecast, view.HasPrevious = table.HasForecast, table.HasPrevious
	if namespace := v.query.Get("namespace"); v.Team != "" || namespace != "" {
		view.Findings = v.Link("/findings", "team", v.Team, "q", namespace)
	}
	if v.Admin && len(view.Crumbs) == 1 {
		view.Notes = slices.Clone(table.Notes)
		if !hasOwners {
			view.Notes = append(view.Notes, "To see costs by team, give namespaces `owners` in the configuration.")
		}
	}
	rows := rollUp(table.Rows, func(values []string) []string { return values[:len(by)] })
	for i := range rows {
		rows[i].Name, rows[i].Link = rowName(rows[i].Values), view.linkTo(by, rows[i])
	}
	view.Chart = costChart(axis, overTime, rows, view.Heading)
	view.sumDrivers(table.Rows)
	rows = slices.DeleteFunc(rows, func(row costRow) bool {
		return !strings.Contains(strings.ToLower(row.Name), strings.ToLower(strings.TrimSpace(view.Search)))
	})
	view.Rows, view.Pager = paginate(v, rows)
	return page{template: "costs", title: view.Name(), view: view}, nil
}

func (c *console) report(v *visit, filter model.Filter, by []model.Dimension) (model.Report, error) {
	query := model.ReportQuery{Month: v.Month, By: by, Filter: filter, Outlook: slices.Contains(by, model.DimDriver)}
	if v.Month == "" {
		query.Period = v.period
	}
	return v.source.Report(v.ctx, query)
}

// chooseRows picks the next level down. At the top, that is teams, unless there are none.
func (view *costsView) chooseRows(v *visit, hasOwners bool) []model.Dimension {
	by := model.DimNamespace
	switch {
	case view.has(model.DimComponent):
		view.Heading = "verb and resource"
		return []model.Dimension{model.DimVerb, model.DimResource}
	case view.has(model.DimNamespace):
		by = model.DimComponent
	case !view.has(model.DimTeam):
		choices := []model.Dimension{model.DimTeam, model.DimNamespace}
		if len(v.clusters()) > 1 {
			choices = append(choices, model.DimCluster)
		}
		if asked := model.Dimension(v.query.Get("by")); slices.Contains(choices, asked) {
			by = asked
		} else if hasOwners {
			by = model.DimTeam
		}
		for _, choice := range choices {
			view.Tabs = append(view.Tabs, tab{string(choice), v.Link("/", "by", string(choice)), choice == by})
		}
	}
	view.Heading = string(by)
	return []model.Dimension{by}
}

func rowName(values []string) string {
	if len(values) == 2 {
		return callName(values[0], values[1])
	}
	return values[0]
}

// linkTo is empty for a row that has nothing under it.
func (view *costsView) linkTo(by []model.Dimension, row costRow) string {
	switch {
	case by[0] == model.DimVerb && row.Requests > 0 && !isBucket(row.Values[0]):
		return view.link("/requests", "verb", row.Values[0], "resource", row.Values[1])
	case by[0] == model.DimVerb, row.Quantities == model.Quantities{}, row.Values[0] == "":
		return ""
	}
	return view.link("/", string(by[0]), row.Values[0])
}

// rollUp sums the rows that share some of their values, highest cost first.
func rollUp(rows []model.ReportRow, keep func(values []string) []string) (shown []costRow) {
	var sums []model.ReportRow
	index := map[string]int{}
	for _, row := range rows {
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
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.Share, a.Share), slices.Compare(a.Values, b.Values))
	})
	sums, largest := model.MeteredShares(sums)
	for _, sum := range sums {
		shown = append(shown, costRow{ReportRow: sum, Bar: sum.Share / cmp.Or(largest, 1)})
	}
	return shown
}

func (view *costsView) sumDrivers(rows []model.ReportRow) {
	for _, row := range rollUp(rows, func(values []string) []string { return values[len(values)-1:] }) {
		if row.Unmetered() {
			view.Unmetered = row.Cost
			continue
		}
		driver := model.Driver(row.Values[0])
		if row.Name = driver.Spec().Title; driver.Index() >= 0 {
			row.Quantity = row.Text(driver)
		}
		view.Drivers = append(view.Drivers, row)
	}
}
