package usage

import "github.com/kubetoll/kubetoll/internal/model"

// Background recomputation waits between two runs of a slot in proportion to the slot's size, so
// that it takes a bounded share of a core however busy the cluster is. A run costs a few
// microseconds a fact.
const (
	// busyHourFacts is the size from which a live hour is computed by the minute: reading it again then costs more than a run as such.
	busyHourFacts = 2_000
	// An hour that will be busy is so computed from its start, since changing over redoes all of it. A minute of this size tells.
	busyMinuteFacts = 200

	// The slot that events are arriving for.
	newestWaitPerFact = 200 * model.Micros(1)
	longestNewestWait = 15 * model.Second

	// An older slot that has grown by a twentieth, as when a backlog drains.
	grownWaitPerFact = 30 * model.Micros(1)

	// An older slot that has barely changed, as when its watches end one by one.
	settledWaitPerFact = 500 * model.Micros(1)
	longestWait        = 2 * model.Hour

	// A recent slot that has got nothing but the ends of its watches. A cluster's last minutes and hour get those all the time.
	touchedWait, touchedWithin = 10 * model.Minute, 2 * model.Hour

	// Storage changes slowly, and a large cluster's closing takes megabytes.
	storageWaitPerFact                = 20 * model.Micros(1)
	leastStorageWait, mostStorageWait = model.Minute, 15 * model.Minute
	// Each cluster's running day changes all the time.
	leastLiveStorageWait = 5 * model.Minute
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
		if wait = min(max(model.Micros(t.factsOf(slot))*storageWaitPerFact, leastStorageWait), mostStorageWait); run.Live {
			wait = max(wait, leastLiveStorageWait)
		}
	case run.Live && run.ID.Began() < slot.Interval().To+model.Minute:
		wait = min(facts*newestWaitPerFact, longestNewestWait)
	case t.changes[slot].Facts > run.Facts+run.Facts/20:
		wait = facts * grownWaitPerFact
	default:
		wait = facts * settledWaitPerFact
	}
	if t.isOnlyTouched(slot) {
		wait = max(wait, touchedWait)
	}
	return run.ID.Began() + min(wait, longestWait)
}

// isOnlyTouched reports whether a recent slot has got nothing since its run but the ends of its watches.
func (t *timeline) isOnlyTouched(slot model.Slot) bool {
	change, run := t.changes[slot], t.runs[slot]
	return run.ID != 0 && change.Touches > run.Touches && change.Facts-run.Facts == change.Touches-run.Touches && t.now < slot.Start+touchedWithin
}

// factsOf counts those behind the summaries that a day folds.
func (t *timeline) factsOf(day model.Slot) (facts uint64) {
	for _, shown := range t.shownIn(day.Interval()) {
		facts += shown.Facts
	}
	return facts
}

// slotsOf returns the slots in which an hour is computed: itself, or its minutes.
func (t *timeline) slotsOf(hour model.Micros, paced bool) []model.Slot {
	whole := hourAt(hour)
	if !t.isLive(whole) {
		return []model.Slot{whole}
	}
	shown := t.shownRuns(hour)
	byMinute := len(shown) > 0 && shown[0].Grain == model.ByMinute
	if !byMinute && !paced {
		return []model.Slot{whole}
	}
	byMinute = byMinute || max(t.changes[whole].Facts, t.changes[hourAt(hour-model.Hour)].Facts) >= busyHourFacts
	var minutes []model.Slot
	for start := hour; start < hour+model.Hour; start += model.Minute {
		if change, hasFacts := t.changes[minuteAt(start)]; hasFacts {
			minutes, byMinute = append(minutes, change.Slot), byMinute || change.Facts >= busyMinuteFacts
		}
	}
	if !byMinute || len(minutes) == 0 {
		return []model.Slot{whole}
	}
	return minutes
}
