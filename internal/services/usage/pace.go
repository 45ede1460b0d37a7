package usage

import "github.com/kubetoll/kubetoll/internal/model"

// Background recomputation waits between two runs of a slot in proportion to the slot's size, so
// that it takes a bounded share of a core however busy the cluster is. A run costs a few
// microseconds a fact.
const (
	// busyHourFacts is the size from which a live hour is computed by the minute: reading it again then costs more than a run as such.
	busyHourFacts = 2_000

	// The slot that events are arriving for.
	newestWaitPerFact = 200 * model.Micros(1)
	longestNewestWait = 15 * model.Second

	// An older slot that has grown by a twentieth, as when a backlog drains.
	grownWaitPerFact = 30 * model.Micros(1)

	// An older slot that has barely changed, as when its watches end one by one.
	settledWaitPerFact = 500 * model.Micros(1)
	longestWait        = 2 * model.Hour
	// Each older minute of a live hour may have such a watch, so a pass would redo them all.
	leastMinuteWait = model.Minute

	// Storage changes slowly, and a large cluster's closing takes megabytes.
	storageWaitPerFact                = 20 * model.Micros(1)
	leastStorageWait, mostStorageWait = model.Minute, 15 * model.Minute
)

// dueAt is when a stale slot will have waited long enough.
func (t *timeline) dueAt(slot model.Slot) model.Micros {
	run, exists := t.runs[slot]
	if !exists || run.Live && !t.isLive(slot) {
		return t.now
	}
	facts := model.Micros(run.Facts)
	var wait model.Micros
	switch {
	case slot.Grain == model.ByDay:
		for _, shown := range t.shownIn(slot.Interval()) {
			facts += model.Micros(shown.Facts)
		}
		wait = min(max(facts*storageWaitPerFact, leastStorageWait), mostStorageWait)
	case run.Live && run.ID.Began() < slot.Interval().To+model.Minute:
		wait = min(facts*newestWaitPerFact, longestNewestWait)
	case t.changes[slot].Facts > run.Facts+run.Facts/20:
		wait = facts * grownWaitPerFact
	default:
		if wait = facts * settledWaitPerFact; slot.Grain == model.ByMinute {
			wait = max(wait, leastMinuteWait)
		}
	}
	return run.ID.Began() + min(wait, longestWait)
}

// slotsOf returns the slots in which an hour is computed: itself, or its minutes.
func (t *timeline) slotsOf(hour model.Micros, paced bool) []model.Slot {
	whole := hourAt(hour)
	if !t.isLive(whole) {
		return []model.Slot{whole}
	}
	shown := t.shownRuns(hour)
	byMinute := len(shown) > 0 && shown[0].Grain == model.ByMinute
	if !byMinute && (!paced || t.changes[whole].Facts < busyHourFacts) {
		return []model.Slot{whole}
	}
	var minutes []model.Slot
	for start := hour; start < hour+model.Hour; start += model.Minute {
		if _, hasFacts := t.changes[minuteAt(start)]; hasFacts {
			minutes = append(minutes, minuteAt(start))
		}
	}
	return minutes
}
