package advise

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// A queue is in an error loop if it retried at least this often in the window, for at least this part of its work.
const (
	errorLoopRetries = 10
	errorLoopPart    = 0.5
)

// objectiveValue is unknown unless known is set. It is NaN if nothing happened that could be measured.
type objectiveValue struct {
	known  bool
	value  float64
	detail string
}

func (v *Vitals) valueOf(objective model.Objective, at, length model.Micros) objectiveValue {
	w := v.window(objective.Component, at, length)
	if len(w) == 0 {
		return objectiveValue{}
	}
	switch objective.ID {
	case model.EtcdWriteP99:
		return w.p99(model.WALFsyncLatency)
	case model.EtcdLeaderChanges:
		return v.window(model.Etcd, at, model.Hour).leaderChanges()
	case model.EtcdDatabaseSize:
		return w.highest(model.DatabaseBytes)
	case model.APIServerP99:
		return w.p99(model.APILatency)
	case model.APIServerErrors:
		requests := w.rise(model.APIRequests)
		return objectiveValue{known: requests.known, value: 100 * w.rise(model.APIFailures).total / requests.total}
	case model.APIServerThrottled:
		throttled := w.rise(model.APIThrottled)
		return objectiveValue{known: throttled.known, value: min(100, 100*throttled.total/w.rise(model.APIRequests).total)}
	case model.APIServerRate:
		requests := w.rise(model.APIRequests)
		return objectiveValue{known: requests.known, value: requests.perSecond()}
	case model.SchedulerP99:
		return w.p99(model.SchedulingLatency)
	case model.SchedulerPending:
		return w.pendingPods()
	case model.SchedulerFailures:
		attempts := w.rise(model.ScheduleAttempts)
		return objectiveValue{known: attempts.known, value: 100 * (attempts.byKey["error"] + attempts.byKey["unschedulable"]) / attempts.total}
	case model.ControllerP99:
		return w.reconcileP99()
	case model.ControllerQueueDepth:
		return w.highest(model.QueueDepth)
	case model.ControllerErrorLoops:
		return w.errorLoops()
	}
	return objectiveValue{}
}

func (w scrapeWindow) p99(signal model.Signal) objectiveValue {
	observed := w.histogramRise(signal)
	if observed == nil {
		return objectiveValue{}
	}
	return objectiveValue{known: true, value: quantile(0.99, observed)}
}

// reconcileP99 looks past the last bucket, which ends at 10 s and so could never show a breach of 30 s.
// There it gives the least that the slowest reconciles can have taken on average.
func (w scrapeWindow) reconcileP99() objectiveValue {
	p99, observed := w.p99(model.ReconcileLatency), w.histogramRise(model.ReconcileLatency)
	if observed == nil || len(observed.Bounds) == 0 || observed.AtMost[len(observed.AtMost)-1] >= 0.99*observed.Count {
		return p99
	}
	beyond, below := observed.Sum, 0.0
	for i, bound := range observed.Bounds {
		beyond, below = beyond-bound*(observed.AtMost[i]-below), observed.AtMost[i]
	}
	return objectiveValue{true, max(p99.value, beyond/(observed.Count-below)), "mean beyond the last bucket"}
}

// highest is a gauge's highest latest reading, with its key as the detail.
func (w scrapeWindow) highest(signal model.Signal) (highest objectiveValue) {
	for _, scrape := range w.latest() {
		for _, reading := range scrape.Readings {
			if reading.Signal == signal && (!highest.known || reading.Value > highest.value) {
				highest = objectiveValue{true, reading.Value, reading.Key}
			}
		}
	}
	return highest
}

// leaderChanges takes the member that saw most, since each sees the same elections.
func (w scrapeWindow) leaderChanges() (most objectiveValue) {
	for i := range w {
		rise := w[i : i+1].rise(model.LeaderChanges)
		most.known, most.value = most.known || rise.known, math.Max(most.value, rise.total)
	}
	return most
}

// pendingPods takes the replica with most, since a standby sees the same pods. Gated pods wait on purpose.
func (w scrapeWindow) pendingPods() (most objectiveValue) {
	for _, scrape := range w.latest() {
		pending, found := scrape.Total(model.PendingPods)
		for _, reading := range scrape.Readings {
			if reading.Signal == model.PendingPods && reading.Key == "gated" {
				pending -= reading.Value
			}
		}
		most.known, most.value = most.known || found, math.Max(most.value, pending)
	}
	return most
}

func (w scrapeWindow) errorLoops() objectiveValue {
	retries, work := w.rise(model.QueueRetries), w.rise(model.QueueWork)
	looping := slices.DeleteFunc(slices.Sorted(maps.Keys(retries.byKey)), func(queue string) bool {
		return retries.byKey[queue] < errorLoopRetries || retries.byKey[queue] < errorLoopPart*work.byKey[queue]
	})
	return objectiveValue{retries.known, float64(len(looping)), strings.Join(looping, ", ")}
}
