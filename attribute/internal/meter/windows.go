// Package meter turns the cumulative counters of several apiservers into totals per window of time.
package meter

import (
	"cmp"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// Replicas scraped this close together are taken as scraped at once.
	simultaneous = model.Second
	// Where they are not, as with Prometheus, counters are interpolated. Windows of this many rounds dilute the error.
	staggeredRounds = 4
	// How far before a slot its scrapes begin.
	scrapeMargin = 2 * model.Minute
)

// reading is a scrape, or the zeros that a process starts with.
type reading struct {
	at model.Micros
	*model.Scrape
	process *process
	round   int
}

// process is one run of one apiserver, whose counters only grow.
type process struct {
	instance string
	start    model.Micros
	readings []*reading
}

func (p *process) first() *reading { return p.readings[0] }
func (p *process) last() *reading  { return p.readings[len(p.readings)-1] }

func spanOf(before, after *reading) model.Interval {
	return model.Interval{From: before.at, To: max(after.at, before.at+1)}
}

// processesOf also returns all readings by time.
func processesOf(slot model.Interval, scrapes []model.Scrape, component model.Component) (processes []*process, readings []*reading) {
	for i := range scrapes {
		scrape := &scrapes[i]
		if cmp.Or(scrape.Component, model.APIServer) != component {
			continue
		}
		index := slices.IndexFunc(processes, func(p *process) bool {
			return p.instance == scrape.Instance && p.start == scrape.ProcessStart
		})
		if index < 0 {
			index, processes = len(processes), append(processes, &process{instance: scrape.Instance, start: scrape.ProcessStart})
			if start := scrape.ProcessStart; start >= slot.From-scrapeMargin && start < scrape.At {
				readings = append(readings, &reading{at: start, Scrape: &model.Scrape{}, process: processes[index]})
			}
		}
		readings = append(readings, &reading{at: scrape.At, Scrape: scrape, process: processes[index]})
	}
	slices.SortStableFunc(readings, func(a, b *reading) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.process.instance, b.process.instance))
	})
	readings = slices.CompactFunc(readings, func(a, b *reading) bool { return a.at == b.at && a.process == b.process })
	for _, r := range readings {
		r.process.readings = append(r.process.readings, r)
	}
	return processes, readings
}

// edgesOf returns the start of each round of scrapes, leaving out those that a replica missed.
func edgesOf(processes []*process, readings []*reading) []model.Micros {
	var starts []model.Micros
	var seen []string
	staggered := 0
	for _, r := range readings {
		if len(starts) == 0 || slices.Contains(seen, r.process.instance) {
			starts, seen = append(starts, r.at), seen[:0]
		}
		seen = append(seen, r.process.instance)
		r.round = len(starts) - 1
		if r.at-starts[r.round] <= simultaneous {
			r.at = starts[r.round]
		} else {
			staggered++
		}
	}
	missed := make([]bool, len(starts))
	for _, p := range processes {
		for i, r := range p.readings[1:] {
			for round := p.readings[i].round + 1; round < r.round; round++ {
				missed[round] = true
			}
		}
	}
	var edges []model.Micros
	for round, start := range starts {
		if !missed[round] {
			edges = append(edges, start)
		}
	}
	if len(edges) < 2 { // Behind a load balancer, every round misses a replica.
		edges = starts
	}
	if staggered > len(starts)/2 && len(edges) > 6*staggeredRounds {
		edges = everyFewRounds(edges)
	}
	return slices.Compact(edges)
}

// everyFewRounds keeps the first two edges and the last two, where coverage begins and ends.
func everyFewRounds(edges []model.Micros) (kept []model.Micros) {
	for i, edge := range edges {
		if i < 2 || i >= len(edges)-2 || i%staggeredRounds == 0 {
			kept = append(kept, edge)
		}
	}
	return kept
}

// covers reports whether the counters of every replica are known throughout a window.
func covers(processes []*process, window model.Interval) bool {
	present, expected := 0, 0
	var instances []string
	for _, p := range processes {
		if !slices.Contains(instances, p.instance) {
			instances = append(instances, p.instance)
		}
		switch first, last := p.first().at, p.last().at; {
		case last < window.From, p.start >= window.To && first >= window.To:
			continue
		case last < window.To, first > window.From && first > p.start:
			return false
		}
		present++
		closing, _ := slices.BinarySearchFunc(p.readings, window.To, func(r *reading, t model.Micros) int { return cmp.Compare(r.at, t) })
		expected = max(expected, p.readings[closing].Replicas)
	}
	if expected == 0 {
		expected = len(instances)
	}
	return present >= expected
}
