package model

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Months is a run of whole months, such as a quarter. It includes both ends.
type Months struct{ First, Last Month }

// OneMonth is the run of a single month.
func OneMonth(month Month) Months { return Months{month, month} }

// Interval returns the bounds in a time zone.
func (m Months) Interval(zone *time.Location) Interval {
	return Interval{From: m.First.Interval(zone).From, To: m.Last.Interval(zone).To}
}

// Contains reports whether a month is one of them.
func (m Months) Contains(month Month) bool { return m.First <= month && month <= m.Last }

// List returns the months in order.
func (m Months) List() (months []Month) {
	for month := m.First; month != "" && month <= m.Last; month = month.Add(1) {
		months = append(months, month)
	}
	return months
}

// Before returns as many months again, which end where these begin.
func (m Months) Before() Months { return Months{m.First.Add(-len(m.List())), m.First.Add(-1)} }

// String is a form that ParseMonths reads, whatever the fiscal year: 2026-11, or 2026-10..2026-12.
func (m Months) String() string {
	if m.First == m.Last {
		return string(m.First)
	}
	return string(m.First) + ".." + string(m.Last)
}

// Label is String for a reader: 2026-10 to 2026-12.
func (m Months) Label() string { return strings.Replace(m.String(), "..", " to ", 1) }

// Title is the months in words: October 2026 to December 2026.
func (m Months) Title() string {
	if m.First == m.Last {
		return m.First.Title()
	}
	return m.First.Title() + " to " + m.Last.Title()
}

// MonthsOf returns the months that an interval touches, and whether it is all of them.
func MonthsOf(period Interval, zone *time.Location) (months Months, whole bool) {
	months = Months{MonthOf(period.From, zone), MonthOf(period.To-1, zone)}
	return months, months.Interval(zone) == period
}

// MonthOfYear is January to December, or zero.
type MonthOfYear int

// UnmarshalText reads a month's name or number.
func (m *MonthOfYear) UnmarshalText(text []byte) error {
	first, ok := parseWords(string(text), "1", "Jan", "January")
	if !ok {
		return fmt.Errorf("%.70q is not a month of the year, such as April or 4", text)
	}
	*m = MonthOfYear(first.Month())
	return nil
}

// MarshalText writes the name.
func (m MonthOfYear) MarshalText() ([]byte, error) { return []byte(time.Month(m).String()), nil }

// The calendar year that a fiscal one is named by.
const (
	NamedByStart = "start"
	NamedByEnd   = "end"
)

const (
	monthsPerYear    = 12
	monthsPerQuarter = 3
)

// yearOrQuarter is 2026, FY26, 2026-Q4 or Q4 2026.
var yearOrQuarter = regexp.MustCompile(`(?i)^(?:Q([1-4])[-/ ]*)?(?:(?:FY ?)?(\d{4})|FY ?(\d\d))(?:[-/ ]*Q([1-4]))?$`)

// ParseMonths reads a month, a quarter, a year, or two of those with two dots between. Quarters and years are fiscal.
func (f *Finance) ParseMonths(text string) (Months, error) {
	from, through, isRange := strings.Cut(text, "..")
	months, ok := f.namedMonths(from)
	if isRange && ok {
		var last Months
		last, ok = f.namedMonths(through)
		months.Last = last.Last
	}
	switch {
	case !ok:
		return Months{}, fmt.Errorf("%.70q is not a month, quarter or year: use YYYY-MM, such as 2026-11, or 2026-Q4, 2026 or 2026-01..2026-06", text)
	case months.Last < months.First:
		return Months{}, fmt.Errorf("%.70q ends before it begins", text)
	}
	return months, nil
}

func (f *Finance) namedMonths(text string) (Months, bool) {
	parts := yearOrQuarter.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		month, err := ParseMonth(text)
		return OneMonth(month), err == nil
	}
	year, _ := strconv.Atoi(cmp.Or(parts[2], "20"+parts[3]))
	months := f.fiscalYear(year)
	// A quarter on both sides of the year makes a number above four.
	quarter, _ := strconv.Atoi(parts[1] + parts[4])
	if quarter > 0 {
		months = quarterOf(months, quarter)
	}
	return months, quarter <= 4 && year >= firstYear && year <= lastYear
}

func (f *Finance) fiscalYear(name int) Months {
	start := max(int(f.FiscalYearStart), 1)
	if start > 1 && f.FiscalYearNamedBy != NamedByStart {
		name--
	}
	first := Month(fmt.Sprintf("%04d-%02d", name, start))
	return Months{first, first.Add(monthsPerYear - 1)}
}

func quarterOf(year Months, quarter int) Months {
	first := year.First.Add(monthsPerQuarter * (quarter - 1))
	return Months{first, first.Add(monthsPerQuarter - 1)}
}

// Year returns the fiscal year that holds a month, and its name as ParseMonths reads it.
func (f *Finance) Year(month Month) (Months, string) {
	name := month.first().Year() - 1
	for f.fiscalYear(name).Last < month {
		name++
	}
	return f.fiscalYear(name), strconv.Itoa(name)
}

// Quarter returns the fiscal quarter that holds a month, and its name as ParseMonths reads it.
func (f *Finance) Quarter(month Month) (Months, string) {
	year, name := f.Year(month)
	quarter := 1
	for quarterOf(year, quarter).Last < month {
		quarter++
	}
	return quarterOf(year, quarter), fmt.Sprintf("%s-Q%d", name, quarter)
}
