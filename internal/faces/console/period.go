package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/model"
)

const longestPeriod = 5 * 366 * model.Day

func now() model.Micros { return model.MicrosOf(time.Now()) }

// period is whole months, or else the days From and Through, which are both included.
type period struct {
	months model.Months
	// Named is the months as a link names them: 2026-11, 2026-Q4 or 2026.
	Named         string
	From, Through model.Date
	interval      model.Interval
}

// readPeriod takes the days, or else the months, or else the newest month that has requests and has begun.
func (v *visit) readPeriod() {
	var daysErr, monthsErr error
	if from, through := v.query.Get("from"), v.query.Get("through"); from+through != "" {
		if daysErr = v.readDays(from, through); daysErr == nil {
			return
		}
	}
	running := model.MonthOf(now(), v.zone)
	months := model.OneMonth(running)
	for _, month := range v.Months {
		if month <= running {
			months = model.OneMonth(month)
		}
	}
	if text := v.query.Get("month"); text != "" {
		var asked model.Months
		if asked, monthsErr = v.parseMonths(text); monthsErr == nil {
			months = asked
		}
	}
	v.setMonths(months)
	if err := cmp.Or(daysErr, monthsErr); err != nil {
		v.Mistake = sentence(err.Error())
	}
}

func (v *visit) readComparison() {
	v.comparison = &model.Comparison{}
	asked, err := query.Comparison(v.query.Get("compare"), &v.config.Finance, v.zone)
	if asked != nil && asked.Months.First != "" {
		err = checkLength(asked.Months.Interval(v.zone))
	} else if asked != nil && asked.Period.To != 0 {
		err = checkLength(asked.Period)
	}
	if err != nil {
		v.Mistake = sentence(strings.TrimPrefix(err.Error(), "--compare: "))
	} else if asked != nil {
		v.Compare, v.comparison = v.query.Get("compare"), asked
	}
}

func (v *visit) parseMonths(text string) (model.Months, error) {
	months, err := v.config.Finance.ParseMonths(text)
	if err != nil {
		return months, err
	}
	return months, checkLength(months.Interval(v.zone))
}

func checkLength(period model.Interval) error {
	if period.To-period.From > longestPeriod || period.From < model.EarliestTime || period.To > model.LatestTime {
		return errors.New("a period is up to five years of this century")
	}
	return nil
}

func (v *visit) readDays(from, through string) error {
	first, firstErr := model.ParseDate(from)
	last, lastErr := model.ParseDate(through)
	if err := cmp.Or(firstErr, lastErr); err != nil {
		return err
	}
	if first > last {
		return fmt.Errorf("%s comes after %s: put the earlier day under From", first, last)
	}
	days := period{From: first, Through: last, interval: model.Interval{From: first.Start(v.zone), To: last.Interval(v.zone).To}}
	err := checkLength(days.interval)
	if err == nil {
		v.period = days
	}
	return err
}

func (v *visit) setMonths(months model.Months) {
	v.period = period{months: months, Named: v.nameOf(months), interval: months.Interval(v.zone)}
}

// wholeMonths is for the pages that know no days. Those stand for the month of the last.
func (v *visit) wholeMonths() {
	if v.Named == "" {
		v.setMonths(model.OneMonth(model.MonthOf(v.interval.To-1, v.zone)))
	}
}

func (v *visit) nameOf(months model.Months) string {
	for _, around := range []func(model.Month) (model.Months, string){v.config.Finance.Quarter, v.config.Finance.Year} {
		if whole, name := around(months.First); whole == months {
			return name
		}
	}
	return months.String()
}

// reportQuery asks for the period's costs.
func (v *visit) reportQuery(filter model.Filter, by ...model.Dimension) model.ReportQuery {
	asked := model.ReportQuery{By: by, Filter: filter}
	if asked.SetMonths(v.months); v.Named == "" {
		asked.Period = v.interval
	}
	return asked
}

// PeriodName words the period.
func (v *visit) PeriodName() string { return v.Words(v.interval) }

// Words names any period of whole days.
func (v *visit) Words(period model.Interval) string {
	months, whole := model.MonthsOf(period, v.zone)
	switch first, last := v.Day(period.From), v.Day(period.To-1); {
	case whole && v.nameOf(months) == months.String():
		return months.Title()
	case whole:
		return strings.Replace(v.nameOf(months), "-", " ", 1)
	case first == last:
		return first
	default:
		return first + " to " + last
	}
}

type periodChoice struct{ Value, Name string }

type periodGroup struct {
	Name    string
	Choices []periodChoice
}

// Periods lists the months that have requests, newest first, and the quarters and years that hold several of them.
func (v *visit) Periods() (groups []periodGroup) {
	one := func(month model.Month) (model.Months, string) { return model.OneMonth(month), string(month) }
	for i, around := range []func(model.Month) (model.Months, string){one, v.config.Finance.Quarter, v.config.Finance.Year} {
		group := periodGroup{Name: []string{"Months", "Quarters", "Years"}[i]}
		for _, month := range slices.Backward(v.Months) {
			months, name := around(month)
			group.Choices = append(group.Choices, periodChoice{name, v.Words(months.Interval(v.zone))})
		}
		if group.Choices = slices.Compact(group.Choices); i == 0 || len(v.Months) > 1 {
			groups = append(groups, group)
		}
	}
	return groups
}

// Listed reports whether a period is one of Periods.
func (v *visit) Listed(named string) bool {
	return slices.ContainsFunc(v.Periods(), func(group periodGroup) bool {
		return slices.ContainsFunc(group.Choices, func(choice periodChoice) bool { return choice.Value == named })
	})
}

// daysForm is what the form for days shows.
type daysForm struct {
	From, Through string
	// Refused keeps it open, with what was typed.
	Refused bool
}

// Days fills the form for days.
func (v *visit) Days() daysForm {
	if from, through := v.query.Get("from"), v.query.Get("through"); v.From == "" && from+through != "" {
		return daysForm{from, through, true}
	}
	return daysForm{From: string(model.DateOf(v.interval.From, v.zone)), Through: string(model.DateOf(v.interval.To-1, v.zone))}
}
