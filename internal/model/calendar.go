package model

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
)

const (
	monthLayout         = "2006-01"
	firstYear, lastYear = 1999, 2100
)

// Month is a calendar month, written 2026-11. Months sort as their text does.
type Month string

// ParseMonth reads a month as people type it: 2026-11, 11/2026 or November 2026.
func ParseMonth(text string) (Month, error) {
	first, ok := parseWords(text, "2006 1", "1 2006", "Jan 2006", "January 2006", "2006 Jan", "2006 January")
	if !ok || first.Year() < firstYear || first.Year() > lastYear {
		return "", fmt.Errorf("%.70q is not a month: use YYYY-MM, such as 2026-11", text)
	}
	return Month(first.Format(monthLayout)), nil
}

var (
	dateSeparators = regexp.MustCompile(`[-/.,\s\pZ\p{Pd}]+`)
	ordinalDay     = regexp.MustCompile(`\b(\d\d?)(?:st|nd|rd|th)\b`)
	shortSeptember = regexp.MustCompile(`(?i)\bsept\b`)
)

// parseWords tries layouts whose parts stand a space apart, whatever divides those of the text.
func parseWords(text string, layouts ...string) (time.Time, bool) {
	text = dateSeparators.ReplaceAllString(strings.TrimSpace(text), " ")
	text = shortSeptember.ReplaceAllString(ordinalDay.ReplaceAllString(text, "$1"), "Sep")
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// Title is the month in words: November 2026.
func (m Month) Title() string { return m.first().Format("January 2006") }

func (m Month) first() time.Time {
	first, _ := time.Parse(monthLayout, string(m))
	return first
}

// MonthOf returns the month that holds an instant.
func MonthOf(t Micros, zone *time.Location) Month {
	return Month(t.Time().In(zone).Format(monthLayout))
}

// Add returns the month that is n later, or earlier if n is negative.
func (m Month) Add(n int) Month { return Month(m.first().AddDate(0, n, 0).Format(monthLayout)) }

// Interval returns the month's bounds in a time zone.
func (m Month) Interval(zone *time.Location) Interval {
	return Interval{From: Date(m + "-01").Start(zone), To: Date(m.Add(1) + "-01").Start(zone)}
}

// Between returns an open month's bounds, given its neighbours' statements, which are nil if they are open too.
// The bounds meet those of closed neighbours, so that a change of time zone neither bills an hour twice nor skips one.
func (m Month) Between(before, after *Statement, zone *time.Location) Interval {
	period := m.Interval(zone)
	if before != nil {
		period.From = before.Period.To
	}
	if after != nil {
		period.To = after.Period.From
	}
	return period
}

// Date is a calendar day, written 2026-12-15. Dates sort as their text does.
type Date string

// ParseDate reads a day as people type it: 2026-12-15, 15 Dec 2026 or 15.12.2026. It refuses one that has two meanings.
func ParseDate(text string) (Date, error) {
	day, ok := parseWords(text, "2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006",
		"2006 Jan 2", "2 Jan 06", "Monday January 2 2006", "Monday 2 January 2006", "Mon Jan 2 2006", "Mon 2 Jan 2006")
	if !ok {
		day, ok = parseWords(text, "2 1 2006")
		// Those who write dots put the day first.
		switch other, monthFirst := parseWords(text, "1 2 2006"); {
		case !monthFirst || strings.Contains(text, "."):
		case ok && !other.Equal(day):
			return "", fmt.Errorf("%.70q %w: write %s for %s, or %s for %s", text, ErrAmbiguous,
				day.Format(time.DateOnly), day.Format("2 January"), other.Format(time.DateOnly), other.Format("2 January"))
		default:
			day, ok = other, true
		}
	}
	if !ok {
		return "", fmt.Errorf("%.70q is not a date: use YYYY-MM-DD, such as 2026-12-15", text)
	}
	return Date(day.Format(time.DateOnly)), nil
}

// Add returns the day that is n later.
func (d Date) Add(n int) Date {
	midnight, _ := time.Parse(time.DateOnly, string(d))
	return Date(midnight.AddDate(0, 0, n).Format(time.DateOnly))
}

// DateOf returns the day that holds an instant.
func DateOf(t Micros, zone *time.Location) Date {
	return Date(t.Time().In(zone).Format(time.DateOnly))
}

// Interval returns the day's bounds in a time zone.
func (d Date) Interval(zone *time.Location) Interval {
	return Interval{From: d.Start(zone), To: d.Add(1).Start(zone)}
}

// Start returns the day's first instant in a time zone.
func (d Date) Start(zone *time.Location) Micros {
	midnight, _ := time.ParseInLocation(time.DateOnly, string(d), zone)
	start := MicrosOf(midnight)
	// Where daylight saving skips or repeats midnight, package time may answer with either side.
	for range Day / Quarter {
		switch {
		case DateOf(start, zone) < d:
			start += Quarter
		case DateOf(start-Quarter, zone) >= d:
			start -= Quarter
		default:
			return start
		}
	}
	return start
}

// ClusterMonth names one cluster's month.
type ClusterMonth struct {
	Cluster string
	Month   Month
}

// Compare orders by cluster, and then by month.
func (a ClusterMonth) Compare(b ClusterMonth) int {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Month, b.Month))
}
