package model

import "time"

// Micros is an instant in microseconds since the Unix epoch, the precision of an audit event.
// Facts use it in place of time.Time, which is three times the size and holds a pointer.
type Micros int64

// Durations on the Micros scale.
const (
	Second  Micros = 1_000_000
	Minute         = 60 * Second
	Quarter        = 15 * Minute
	Hour           = 60 * Minute
	Day            = 24 * Hour
)

// The instants that a fact may carry. The store's date types end in 2106.
const (
	EarliestTime Micros = 946684800 * Second  // 2000-01-01
	LatestTime   Micros = 4102444800 * Second // 2100-01-01
)

// ClockSlack is how far ahead of ours another's clock is believed to be. It covers a local time that is taken for UTC.
const ClockSlack = Day

// MicrosOf converts a time.
func MicrosOf(t time.Time) Micros { return Micros(t.UnixMicro()) }

// Time returns the instant in UTC.
func (m Micros) Time() time.Time { return time.UnixMicro(int64(m)).UTC() }

// Floor rounds down to a multiple of step.
func (m Micros) Floor(step Micros) Micros { return m - m%step }

// Interval includes From and excludes To.
type Interval struct{ From, To Micros }

// Contains reports whether t lies in the interval.
func (i Interval) Contains(t Micros) bool { return i.From <= t && t < i.To }
