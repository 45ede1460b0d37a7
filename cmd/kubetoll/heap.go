package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// memoryBudget is for all that the runtime holds. With the program's code it stays within 256 MB.
	memoryBudget = 200 << 20
	// runtimeBytes is about what the runtime needs beside the heap.
	runtimeBytes = 16 << 20
	// The bounds on how much the heap may grow between collections, in percent of what is live.
	leastGrowth, mostGrowth = 20, 800
	// What is live beyond this may double, as Go would let it. The budget is lost by then, and collections would take half the time.
	tightBytes = 160 << 20
)

// paceCollector lets garbage fill the memory up to its budget. Go's default collects a small heap far
// too often and doubles a large one, and a fixed memory limit thrashes once more than that is live.
func paceCollector() {
	debug.SetGCPercent(mostGrowth)
	followLiveHeap()
}

// followLiveHeap sets the memory limit now, and again after each collection.
func followLiveHeap() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := int64(sample[0].Value.Uint64())
	debug.SetMemoryLimit(max(memoryBudget, live+live*leastGrowth/100+runtimeBytes, 2*live-tightBytes))
	// The cleanup of something unreachable runs after the next collection.
	runtime.AddCleanup(new(*int), func(struct{}) { followLiveHeap() }, struct{}{})
}
