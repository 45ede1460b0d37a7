package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// heapBudget leaves room for stacks, code and fragmentation within 256 MB.
	heapBudget = 160 << 20
	// The bounds on how much the heap may grow between collections, in percent of what is live.
	leastGrowth, mostGrowth = 30, 800
)

// paceCollector lets garbage fill the heap up to its budget. Go's default collects a small heap far
// too often and doubles a large one, and a fixed memory limit thrashes once more than that is live.
func paceCollector() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int(sample[0].Value.Uint64()), 1)
	debug.SetGCPercent(min(max(100*(heapBudget-live)/live, leastGrowth), mostGrowth))
	// The cleanup of something unreachable runs after the next collection.
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}
