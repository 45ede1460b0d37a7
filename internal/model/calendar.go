package model

import (
	"cmp"
	"fmt"
	"time"
)

const monthLayout = "2006-01"

// Month is a calendar month, written 2026-11. Months sort as their text does.
type Month string

// ParseMonth reads YYYY-MM.
func ParseMonth(text string) (Month, error) {
	first, err := time.Parse(monthLayout, text)
	if err != nil || first.Year() < 1999 || first.Year() > 2100 {
		return "", fmt.Errorf("%.70q is not a month: use YYYY-MM, such as 2026-11", text)
	}
	return Month(text), nil
}

// MonthOf returns the month that holds an instant.
func MonthOf(t Micros, zone *time.Location) Month {
	return Month(t.Time().In(zone).Format(monthLayout))
}

// Add returns the month that is n later, or earlier if n is negative.
func (m Month) Add(n int) Month {
	first, _ := time.Parse(monthLayout, string(m))
	return Month(first.AddDate(0, n, 0).Format(monthLayout))
}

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

// ParseDate reads YYYY-MM-DD.
func ParseDate(text string) (Date, error) {
	if _, err := time.Parse(time.DateOnly, text); err != nil {
		return "", fmt.Errorf("%.70q is not a date: use YYYY-MM-DD, such as 2026-12-15", text)
	}
	return Date(text), nil
}

// DateOf returns the day that holds an instant.
func DateOf(t Micros, zone *time.Location) Date {
	return Date(t.Time().In(zone).Format(time.DateOnly))
}

// Interval returns the day's bounds in a time zone.
func (d Date) Interval(zone *time.Location) Interval {
	midnight, _ := time.Parse(time.DateOnly, string(d))
	return Interval{From: d.Start(zone), To: Date(midnight.AddDate(0, 0, 1).Format(time.DateOnly)).Start(zone)}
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
