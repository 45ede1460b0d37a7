package advise

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/model"
)

// auditedHour is an hour's first and last scrape of an apiserver that audits a request a second, in two stages.
func auditedHour(hour model.Micros, errors float64) model.AuditCounters {
	count := func(at model.Micros) model.AuditCount {
		requests := float64(at/model.Second) + 1000
		return model.AuditCount{At: vitalsStart + at, Requests: requests, Events: 2 * requests, Errors: errors}
	}
	return model.AuditCounters{ProcessStart: 1, First: count(hour * model.Hour), Last: count((hour+1)*model.Hour - scrapeEvery)}
}

func coverageOf(held []int64, counters ...model.AuditCounters) model.Coverage {
	byHour := map[model.Micros]int64{}
	for hour, requests := range held {
		byHour[vitalsStart+model.Micros(hour)*model.Hour] = requests
	}
	coverage := Coverage(model.Interval{From: vitalsStart, To: vitalsStart + model.Micros(len(held))*model.Hour}, byHour, counters)
	coverage.Cluster = "prod"
	return coverage
}

func TestCoverageNamesEachKindOfGap(t *testing.T) {
	stagesOnly := auditedHour(0, 0)
	stagesOnly.First.Requests, stagesOnly.Last.Requests = 0, 0
	for name, c := range map[string]struct {
		coverage model.Coverage
		want     []string
	}{
		"all held":    {coverageOf([]int64{3600, 3600}, auditedHour(0, 0), auditedHour(1, 0)), nil},
		"not scraped": {coverageOf([]int64{5, 5}), nil},
		"half an hour lost": {coverageOf([]int64{3600, 1800}, auditedHour(0, 0), auditedHour(1, 400)), []string{
			"cluster prod: 1,785 of the 7,185 requests that the apiserver audited (24.8%) are missing, first in the hour from 2025-03-14 13:00 UTC",
			"cluster prod: the apiserver failed to deliver 400 audit events, first in the hour from 2025-03-14 12:00 UTC",
		}},
		"down for an hour": {coverageOf([]int64{3600, 0, 3600}, auditedHour(0, 0), auditedHour(2, 0)), []string{
			"cluster prod: 3,585 of the 10,785 requests that the apiserver audited (33.2%) are missing",
			"cluster prod: no requests arrived in 1 of 3 hours, first in the hour from 2025-03-14 13:00 UTC",
		}},
		"stages alone, all held": {coverageOf([]int64{3600}, stagesOnly), nil},
		"stages alone, most lost": {coverageOf([]int64{390}, stagesOnly), []string{
			"cluster prod: 2,000 of the 2,390 requests that the apiserver audited (83.7%) are missing, first in the hour from 2025-03-14 12:00 UTC",
		}},
	} {
		if diff := cmp.Diff(c.want, c.coverage.Warnings()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestNothingIsMissingWhenAllIsHeld(t *testing.T) {
	const hours, slotsPerHour = 3, 4
	rapid.Check(t, func(t *rapid.T) {
		held := make([]int64, hours)
		var counters []model.AuditCounters
		for replica := range rapid.IntRange(1, 3).Draw(t, "replicas") {
			var total float64
			for slot := range hours * slotsPerHour {
				requests, hour := rapid.Int64Range(0, 100_000).Draw(t, "burst"), slot/slotsPerHour
				held[hour], total = held[hour]+requests, total+float64(requests)
				if !rapid.Bool().Draw(t, "scraped") {
					continue
				}
				count := model.AuditCount{At: vitalsStart + model.Micros(slot+1)*model.Quarter - 1, Requests: total, Events: 2 * total}
				if last := len(counters) - 1; last >= 0 && counters[last].ProcessStart == model.Micros(replica) && counters[last].First.At.Floor(model.Hour) == count.At.Floor(model.Hour) {
					counters[last].Last = count
				} else {
					counters = append(counters, model.AuditCounters{ProcessStart: model.Micros(replica), First: count, Last: count})
				}
			}
		}
		coverage := coverageOf(held, counters...)
		if coverage.Missing > 0 || slices.ContainsFunc(coverage.Hours, func(h model.HourCoverage) bool { return h.Missing > 0 }) {
			t.Fatalf("a false alarm: %+v", coverage)
		}
	})
}
