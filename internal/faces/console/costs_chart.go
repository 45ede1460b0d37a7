package console

import (
	"cmp"
	"slices"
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
	marksInTooltip = 2
	marksListed    = 6
)

// timeAxis is the empty columns of a chart, and where each value of its dimension belongs.
type timeAxis struct {
	dimension model.Dimension
	columns   []chartColumn
	times     []model.Interval
	index     map[string]int
}

// newTimeAxis draws a month by the day, unless all its data lies within a day or two.
func newTimeAxis(v *visit) timeAxis {
	axis := timeAxis{index: map[string]int{}}
	add := func(value string, during model.Interval, column chartColumn) {
		axis.index[value], axis.columns, axis.times = len(axis.columns), append(axis.columns, column), append(axis.times, during)
	}
	used := model.Interval{From: max(v.interval.From, v.Hours.From), To: min(v.interval.To, v.Hours.To)}
	switch {
	case used.To > used.From && used.To-used.From <= mostDaysByHour*model.Day+model.Hour:
		axis.dimension = model.DimHour
		end := model.DateOf(used.To-1, v.zone).Interval(v.zone).To
		for at := model.DateOf(used.From, v.zone).Start(v.zone); at < end; at += model.Hour {
			local := at.Time().In(v.zone)
			add(local.Format(time.RFC3339), model.Interval{From: at, To: at + model.Hour}, chartColumn{Name: local.Format("Jan 2, 15:04 MST"), Label: local.Format("15:04")})
		}
	case v.interval.To-v.interval.From <= mostDaysByDay*model.Day:
		axis.dimension = model.DimDay
		for at := v.interval.From; at < v.interval.To; at = axis.times[len(axis.times)-1].To {
			day, local := model.DateOf(at, v.zone), at.Time().In(v.zone)
			link := v.Here("month", "", "from", string(day), "through", string(day))
			add(string(day), day.Interval(v.zone), chartColumn{Name: local.Format("Mon, Jan 2"), Label: local.Format("Jan 2"), Link: link})
		}
	default:
		axis.dimension = model.DimMonth
		months, _ := model.MonthsOf(v.interval, v.zone)
		for _, month := range months.List() {
			link := v.Here("month", string(month), "from", "", "through", "")
			add(string(month), month.Interval(v.zone), chartColumn{Name: month.Title(), Label: string(month), Link: link})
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
		case row.Unmetered():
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

// timedMark is a mark that has no column yet.
type timedMark struct {
	at model.Micros
	chartMark
}

// marksOf words the changes of owner, and the fixed findings, that concern a place.
func marksOf(v *visit, place *drill, handovers []model.Handover, history model.FindingHistory) (marks []timedMark) {
	for _, h := range handovers {
		text := h.Text()
		if v.ManyClusters() {
			text += " in " + h.Cluster
		}
		marks = append(marks, timedMark{h.At, chartMark{Kind: "owner", Text: text}})
	}
	for _, f := range history.Rows {
		if f.Fixed && place.filter.Keeps(model.DimComponent, f.Component) {
			text := "Fixed: " + cmp.Or(f.Component, f.User) + ", " + string(f.Kind)
			if f.Priced && f.Saving > 0 {
				text += ", which saves about " + money(f.Currency, f.Saving) + " a month"
			}
			marks = append(marks, timedMark{f.LastSeen, chartMark{Kind: "fixed", Text: text, Link: v.Link("/findings/history", "q", f.ID())}})
		}
	}
	slices.SortStableFunc(marks, func(a, b timedMark) int { return cmp.Compare(a.at, b.at) })
	return marks
}

// mark lists the marks that lie on the axis, and puts them in their columns.
func (c *chart) mark(v *visit, axis timeAxis, marks []timedMark) {
	for _, m := range marks {
		at := slices.IndexFunc(axis.times, func(during model.Interval) bool { return during.Contains(m.at) })
		if at < 0 {
			continue
		}
		if m.When = v.Day(m.at); len(c.Marks) < marksListed {
			c.Marks = append(c.Marks, m.chartMark)
		} else {
			c.MoreMarks++
		}
		if len(c.Columns[at].Marks) < marksInTooltip {
			c.Columns[at].Marks = append(c.Columns[at].Marks, m.chartMark)
		}
	}
}
