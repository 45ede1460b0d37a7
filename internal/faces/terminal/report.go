package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	wideBar, narrowBar = 20, 10
	wideTerminal       = 120
	// noShare marks a row whose share is not shown.
	noShare = -1
)

// tableColumn is a column of a report's table, and how to fill it.
type tableColumn struct {
	gridColumn
	cell func(*model.ReportRow) string
}

// Report prints a report as a table of its top rows, or whole as csv or json.
func (p Printer) Report(report *model.Report, format string, top int) error {
	defer p.Notes(report.Notes...)
	switch format {
	case "json":
		return view.ReportJSON(p.Out, report)
	case "csv":
		return view.ReportCSV(p.Out, p.safeToShow(*report))
	}
	return p.reportTable(report, top)
}

// safeToShow escapes a report's names if they go to a terminal.
func (p Printer) safeToShow(report model.Report) *model.Report {
	if p.Interactive() {
		report.Rows = slices.Clone(report.Rows)
		for i, row := range report.Rows {
			report.Rows[i].Values = nil
			for _, value := range row.Values {
				report.Rows[i].Values = append(report.Rows[i].Values, Printable(value))
			}
		}
	}
	return &report
}

// TopRows prints a report's costliest rows under a title, without a total.
func (p Printer) TopRows(title string, report *model.Report, top int) error {
	table := reportGrid(report, top, 0)
	table.total = nil
	fmt.Fprintf(p.Out, "\n%s\n\n", title)
	return table.write(p.Out)
}

func (p Printer) reportTable(report *model.Report, top int) error {
	if len(report.Rows) == 0 {
		return nil
	}
	heading := describeClusters(report.Months) + ", " + describePeriod(shownPeriod(report.Period, report.Months), p.Zone)
	if report.Compared {
		heading += ", against " + describePeriod(report.Before, p.Zone)
	}
	if report.Estimated {
		heading += " (estimated)"
	}
	if _, err := fmt.Fprintf(p.Out, "%s\n\n", Printable(heading)); err != nil {
		return err
	}
	barWidth := wideBar
	if width := terminalWidth(p.Out); width > 0 && width < wideTerminal {
		barWidth = narrowBar
	}
	table := reportGrid(report, top, barWidth)
	return table.write(p.Out)
}

// reportGrid lays out a report's costliest rows. A barWidth of zero leaves out the bars.
func reportGrid(report *model.Report, top, barWidth int) grid {
	rows, largest := model.MeteredShares(report.Rows)
	rows = tableRows(rows, report.By, top)
	columns := append(tableColumns(report, barWidth), shareColumns(largest, barWidth)...)
	var table grid
	for _, column := range columns {
		table.columns = append(table.columns, column.gridColumn)
	}
	cells := func(row model.ReportRow) (cells []string) {
		for _, column := range columns {
			cells = append(cells, column.cell(&row))
		}
		return cells
	}
	for _, row := range rows {
		table.add(cells(row)...)
	}
	total := report.Total
	total.Values, total.Share = []string{"Total"}, noShare
	table.total = cells(total)
	return table
}

func describeClusters(months []model.ReportMonth) string {
	var clusters []string
	for i := range months {
		clusters = append(clusters, months[i].Cluster)
	}
	if clusters = slices.Compact(clusters); len(clusters) == 1 {
		return "Cluster " + clusters[0]
	}
	return english.Plural(len(clusters), "cluster", "")
}

// shownPeriod is what the costs are for: the period if a month's bill applies, or else the span of the usage found.
func shownPeriod(period model.Interval, months []model.ReportMonth) model.Interval {
	used := model.Interval{From: period.To, To: period.From}
	for i := range months {
		if months[i].HasBill || months[i].Used.To == 0 {
			return period
		}
		used = model.Interval{From: min(used.From, months[i].Used.From), To: max(used.To, months[i].Used.To)}
	}
	return used
}

// tableRows keeps the costliest rows and sums the rest. A report that leads with time runs in order of time.
func tableRows(rows []model.ReportRow, by []model.Dimension, top int) []model.ReportRow {
	if slices.Contains([]model.Dimension{model.DimMonth, model.DimDay, model.DimHour}, by[0]) {
		slices.SortStableFunc(rows, func(a, b model.ReportRow) int { return strings.Compare(a.Values[0], b.Values[0]) })
		if len(by) == 1 {
			return rows
		}
	}
	if top == 0 || len(rows) <= top+1 {
		return rows
	}
	rest := model.ReportRow{Values: []string{fmt.Sprintf("… %d more", len(rows)-top)}}
	for _, row := range rows[top:] {
		rest.Merge(&row)
	}
	return append(rows[:top], rest)
}

func tableColumns(report *model.Report, barWidth int) []tableColumn {
	var columns []tableColumn
	figure := func(title string, cell func(*model.ReportRow) string) {
		columns = append(columns, tableColumn{gridColumn{title: title, figure: true}, cell})
	}
	for i, dimension := range report.By {
		columns = append(columns, tableColumn{gridColumn{title: string(dimension)}, func(row *model.ReportRow) string {
			switch {
			case i >= len(row.Values):
				return ""
			case row.Values[i] == "":
				return "-"
			}
			return row.Values[i]
		}})
	}
	if at := slices.Index(report.By, model.DimDriver); at >= 0 {
		figure("quantity", func(row *model.ReportRow) string {
			if at >= len(row.Values) || model.Driver(row.Values[at]).Index() < 0 {
				return ""
			}
			return row.Text(model.Driver(row.Values[at]))
		})
	} else if !report.PostedDiffers() && !report.HasPrevious || barWidth != narrowBar {
		// A narrow terminal has no room for both usage and more money.
		figure("requests", func(row *model.ReportRow) string { return row.Text(model.RequestsDriver) })
		figure("bytes", func(row *model.ReportRow) string { return row.Text(model.BytesDriver) })
		if report.Total.CPUMicros > 0 {
			figure("cpu", func(row *model.ReportRow) string { return row.Text(model.CPUDriver) })
		}
	}
	return append(columns, moneyColumns(report)...)
}

func moneyColumns(report *model.Report) (columns []tableColumn) {
	type row = model.ReportRow
	add := func(shown bool, title string, text func(model.Currency, model.Money) string, amount func(*row) model.Money) {
		if shown {
			columns = append(columns, tableColumn{gridColumn{title: title, figure: true}, func(r *row) string { return text(report.Currency, amount(r)) }})
		}
	}
	plain, previous := model.Currency.Grouped, "last month"
	if report.Compared {
		previous = "before"
	}
	add(report.Priced, "cost "+report.Currency.Code(), plain, func(r *row) model.Money { return r.Cost })
	add(report.HasForecast, "forecast", plain, func(r *row) model.Money { return r.Forecast })
	add(report.HasPrevious, previous, plain, func(r *row) model.Money { return r.Previous })
	add(report.HasPrevious, "change", changeText, report.Change)
	add(report.Compared, "at earlier prices", changeText, (*row).UsageChange)
	if report.PostedDiffers() {
		step := func(title string, amount func(*row) model.Money) {
			add(slices.ContainsFunc(report.Rows, func(r row) bool { return amount(&r) != 0 }), title, changeText, amount)
		}
		step("not closed", func(r *row) model.Money { return -r.Unposted() })
		step("corrections", func(r *row) model.Money { return r.Corrections })
		step("adjustments", func(r *row) model.Money { return r.Adjustments })
		add(true, "posted", plain, func(r *row) model.Money { return r.Posted })
	}
	return columns
}

func shareColumns(largest float64, barWidth int) []tableColumn {
	blank := func(row *model.ReportRow) bool { return row.Unmetered() || row.Share == noShare || largest == 0 }
	return []tableColumn{
		{gridColumn{title: "share", figure: true}, func(row *model.ReportRow) string {
			if blank(row) {
				return ""
			}
			return model.ShareText(row.Share)
		}},
		{gridColumn{whole: true}, func(row *model.ReportRow) string {
			// The sum of the rows that were left out can exceed any one row.
			if blank(row) || row.Share > largest {
				return ""
			}
			return shareBar(row.Share/largest, barWidth)
		}},
	}
}
