package model

import (
	"encoding/binary"
	"math/rand/v2"
)

// Grain is the length of a slot that usage is computed for.
type Grain string

// Requests are computed by the hour, or by the minute while a busy hour lasts. Storage is computed by the day.
const (
	ByMinute Grain = "minute"
	ByHour   Grain = "hour"
	ByDay    Grain = "day"
)

// Slot is a UTC minute, hour or day.
type Slot struct {
	Grain Grain
	Start Micros
}

// Interval is the time that the slot covers.
func (s Slot) Interval() Interval {
	length := Hour
	switch s.Grain {
	case ByMinute:
		length = Minute
	case ByDay:
		length = Day
	}
	return Interval{From: s.Start, To: s.Start + length}
}

// FactKinds is a set of kinds of fact. The values are stored.
type FactKinds uint64

// The kinds of fact.
const (
	RequestFacts FactKinds = 1 << iota
	WatchEndFacts
	WeakFacts
	SpanFacts
	ScrapeFacts
	InventoryFacts
)

// Has reports whether any of the given kinds is in the set.
func (k FactKinds) Has(kinds FactKinds) bool { return k&kinds != 0 }

// Change counts the facts that have arrived for a slot. It only grows.
type Change struct {
	Slot
	Facts uint64
	Kinds FactKinds
	// Touches are those of Facts that tell only that a watch which began in the slot has ended in a later one.
	Touches uint64
}

// RunID names a run. Its high bits are the time at which the run began.
type RunID uint64

// RunIDRandomBits keep apart the runs that processes begin in the same microsecond.
const RunIDRandomBits = 12

// NewRunID returns an ID for what begins at an instant.
func NewRunID(began Micros) RunID {
	return RunID(began)<<RunIDRandomBits | rand.N(RunID(1)<<RunIDRandomBits)
}

// Began is when the run began.
func (id RunID) Began() Micros { return Micros(id >> RunIDRandomBits) }

// AttributionVersion counts the ways in which releases have turned facts into usage and charges. Raise it with any
// change that gives other figures for the same facts: stored usage of open months is then redone.
const AttributionVersion = 2

// Run is one computation of a slot's usage.
type Run struct {
	Cluster string
	Slot
	ID RunID
	// Live is set if the slot had not ended.
	Live bool
	// Inputs is a digest of what the run read, and Facts the slot's Change.Facts at the time.
	Inputs, Facts uint64
	SummaryDigest uint64
	// Attribution is the AttributionVersion of the process that made it.
	Attribution uint32
	// Touches is the slot's Change.Touches at the time.
	Touches uint64
}

// OpeningDigest digests the part of a day's closing that later hours read. The closing ends in it.
func OpeningDigest(closing []byte) uint32 {
	return binary.LittleEndian.Uint32(closing[len(closing)-4:])
}

// RunResult is a run with what it computed.
type RunResult struct {
	Run
	Usage   []Usage
	Summary []byte
}

// How far outside its slot a run reads evidence.
const (
	// ScrapeMargin reaches the scrape windows that straddle the slot's edges.
	ScrapeMargin = 2 * Minute
	// SpanSkew is how much later than its audit event a span may start or end.
	SpanSkew = 5 * Second
)

// HourGrace is how long after its end an hour stays live: its last events and scrapes are still on their way.
const HourGrace = ScrapeMargin + Minute
