package advise

import (
	"math"

	"github.com/kubetoll/kubetoll/internal/model"
)

// A scrape's time is only known to a moment, so a few requests may fall on the wrong side of an hour.
const (
	coverageSlackRequests = 10
	coverageSlackPart     = 0.001
)

// auditTally is the rise of the audit counters in one hour.
type auditTally struct {
	events, requests, errors float64
	// certain leaves out the requests that were spread over hours by time, for want of a scrape at the hour's edge.
	certain float64
}

// Coverage compares the requests held in each of some whole hours with the audit counters. counters has each
// process's hours in order of time, and may reach beyond the hours compared.
func Coverage(hours model.Interval, held map[model.Micros]int64, counters []model.AuditCounters) model.Coverage {
	tallies := map[model.Micros]*auditTally{}
	var certain float64
	for i, current := range counters {
		if i > 0 && counters[i-1].ProcessStart == current.ProcessStart {
			certain += spreadAudit(tallies, hours, counters[i-1].Last, current.First)
		}
		certain += spreadAudit(tallies, hours, current.First, current.Last)
	}
	coverage := model.Coverage{Hours: []model.HourCoverage{}}
	var heldWhereCompared int64
	for start := hours.From; start < hours.To; start += model.Hour {
		hour := model.HourCoverage{Hour: start.Time(), Held: held[start]}
		if tally := tallies[start]; tally != nil {
			hour.Compared, hour.Events, hour.DroppedEvents = true, int64(math.Round(tally.events)), int64(math.Round(tally.errors))
			hour.Expected, hour.Missing = int64(math.Round(tally.requests)), shortfall(tally.certain, hour.Held)
			coverage.ComparedHours++
			heldWhereCompared += hour.Held
		}
		if hour.Silent() {
			coverage.SilentHours++
		}
		coverage.Held, coverage.Expected = coverage.Held+hour.Held, coverage.Expected+hour.Expected
		coverage.Missing, coverage.DroppedEvents = coverage.Missing+hour.Missing, coverage.DroppedEvents+hour.DroppedEvents
		coverage.Hours = append(coverage.Hours, hour)
	}
	// A loss while nothing was scraped cannot be put in an hour, but shows in the sum.
	coverage.Missing = min(coverage.Expected, max(coverage.Missing, shortfall(certain, heldWhereCompared)))
	return coverage
}

// spreadAudit adds the rise between two readings to the hours that it spans. It returns the requests
// that certainly lie within the hours compared.
func spreadAudit(tallies map[model.Micros]*auditTally, hours model.Interval, from, to model.AuditCount) (certain float64) {
	events, requests := to.Events-from.Events, to.Requests-from.Requests
	if to.At <= from.At || events < 0 {
		return 0
	}
	if to.Requests == 0 || from.Requests == 0 && from.Events > 0 || requests < 0 {
		// Without the count of requests, only a lower bound is known: a request has at most three stages.
		requests = events / 3
	}
	for start := max(from.At.Floor(model.Hour), hours.From); start < min(to.At, hours.To); start += model.Hour {
		if tallies[start] == nil {
			tallies[start] = &auditTally{}
		}
		tally, part := tallies[start], float64(min(to.At, start+model.Hour)-max(from.At, start))/float64(to.At-from.At)
		tally.events, tally.requests = tally.events+part*events, tally.requests+part*requests
		tally.errors += part * max(0, to.Errors-from.Errors)
		if part == 1 {
			tally.certain += requests
		}
	}
	if from.At >= hours.From && to.At <= hours.To {
		return requests
	}
	return 0
}

func shortfall(expected float64, held int64) int64 {
	if missing := expected - float64(held); missing > max(coverageSlackRequests, coverageSlackPart*expected) {
		return int64(math.Round(missing))
	}
	return 0
}
