package console

import (
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// The style sheet has this many colors, beside the grey of "other".
	chartColors = 8
	otherColor  = "other"

	mostDaysByHour = 2
	mostDaysByDay  = 93
)

// timeAxis is the empty columns of a chart, and where each value of its dimension belongs.
type timeAxis struct {
	dimension model.Dimension
	columns   []chartColumn
	index     map[string]int
}

// newTimeAxis draws a month by the day, unless all its data lies within a day or two.
func newTimeAxis(v *visit) timeAxis {
	axis := timeAxis{index: map[string]int{}}
	add := func(value string, column chartColumn) {
		axis.index[value], axis.columns = len(axis.columns), append(axis.columns, column)
	}
	used := model.Interval{From: max(v.period.From, v.Hours.From), To: min(v.period.To, v.Hours.To)}
	switch {
	case used.To > used.From && used.To-used.From <= mostDaysByHour*model.Day+model.Hour:
		axis.dimension = model.DimHour
		end := v.dayAfter(model.DateOf(used.To-1, v.zone)).Start(v.zone)
		for at := model.DateOf(used.From, v.zone).Start(v.zone); at < end; at += model.Hour {
			local := at.Time().In(v.zone)
			add(local.Format(time.RFC3339), chartColumn{Name: local.Format("Jan 2, 15:04 MST"), Label: local.Format("15:04")})
		}
	case v.period.To-v.period.From <= mostDaysByDay*model.Day:
		axis.dimension = model.DimDay
		for day := v.FirstDay(); day <= v.LastDay(); day = v.dayAfter(day) {
			local := day.Start(v.zone).Time().In(v.zone)
			link := v.Here("month", "", "from", string(day), "through", string(day))
			add(string(day), chartColumn{Name: local.Format("Mon, Jan 2"), Label: local.Format("Jan 2"), Link: link})
		}
	default:
		axis.dimension = model.DimMonth
		for month := model.MonthOf(v.period.From, v.zone); month <= model.MonthOf(v.period.To-1, v.zone); month = month.Add(1) {
			link := v.Here("month", string(month), "from", "", "through", "")
			add(string(month), chartColumn{Name: monthName(month), Label: string(month), Link: link})
		}
	}
	return axis
}

// costChart stacks the dearest rows over time, and gives those rows their colors.
// The report is grouped like the rows, and then by the axis. Without a bill, the chart shows shares.
func costChart(axis timeAxis, report model.Report, rows []costRow, heading string) *chart {
	c := &chart{Title: "Cost per " + string(axis.dimension) + ", by " + heading, Columns: axis.columns}
	series := map[string]int{}
	for i := range rows {
		row := &rows[i]
		row.Color = otherColor
		switch {
		case row.Name == model.Unmetered:
			continue
		case i < chartColors:
			row.Color = "c" + strconv.Itoa(i)
			c.Series = append(c.Series, chartSeries{row.Name, row.Color})
		case i == chartColors:
			c.Series = append(c.Series, chartSeries{"other", otherColor})
		}
		series[row.Name] = len(c.Series) - 1
	}
	if len(c.Series) == 0 {
		return nil
	}
	for i := range c.Columns {
		c.Columns[i].values = make([]float64, len(c.Series))
	}
	for _, row := range report.Rows {
		last := len(row.Values) - 1
		s, drawn := series[rowName(row.Values[:last])]
		if column, onAxis := axis.index[row.Values[last]]; drawn && onAxis {
			if report.Priced {
				c.Columns[column].values[s] += float64(row.Cost)
			} else {
				c.Columns[column].values[s] += row.Share
			}
		}
	}
	if !report.Priced {
		c.Title = "Share per " + string(axis.dimension) + ", by " + heading
		c.layOut(model.ShareText, func(share float64) string { return humanize.FtoaWithDigits(share*100+1e-9, 3) + "%" })
		return c
	}
	c.layOut(func(minor float64) string { return money(report.Currency, model.Money(minor)) },
		func(minor float64) string { return axisMoney(report.Currency, minor) })
	return c
}

// axisMoney leaves out the decimals of a whole amount, and keeps those of less than a minor unit.
func axisMoney(currency model.Currency, minor float64) string {
	unit := currency.Decimal(1).InexactFloat64()
	amount := minor * unit
	switch {
	case amount == float64(int64(amount)):
		return withCurrency(currency, comma(int64(amount)))
	case minor == float64(int64(minor)):
		return money(currency, model.Money(minor))
	}
	return withCurrency(currency, strconv.FormatFloat(amount, 'f', int(currency.Decimals())+1, 64))
}
