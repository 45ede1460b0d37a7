package advise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// A deploy tool lists a few times in a run. A replica that keeps to this rate is in a loop.
	pollingListsPerMinute = 4
	pollingLists          = 12
	// Four equal gaps are a timer.
	timerTicks = 5
)

func detectListPolling(o *Observation) (found []suspicion) {
	for i := range o.Collections {
		c := &o.Collections[i]
		if !o.listsWithoutWatching(c) || !watchable(c.Call) || !sustained(&c.Habit) {
			continue
		}
		each := c.Requests / c.Replicas
		fast := each >= pollingLists && perMinute(&c.Habit, each) >= pollingListsPerMinute
		// Someone who keeps an eye on a rollout with kubectl is no program to fix.
		byHand := c.Class.Kind == model.PersonCaller && c.Class.Client == "kubectl"
		if !fast && (byHand || !onTimer(c)) {
			continue
		}
		s := suspectLists(c)
		s.avoidable = beyondOneEvery(informerPeriod, &c.Habit, c.Requests)
		s.evidence = fmt.Sprintf("Listed %s %s.%s", targetOf(&c.Habit), howOften(&c.Habit, c.Requests), o.eachAnswer(s))
		s.fix = "List once and then watch from that resourceVersion, as an informer does, and read from its cache."
		found = append(found, s)
	}
	return found
}

// listsWithoutWatching is false for an informer, which follows each list with a watch.
func (o *Observation) listsWithoutWatching(c *model.CollectionHabit) bool {
	return c.Requests >= o.Filter.Lists && c.Requests > 2*c.Watches
}

// suspectLists starts a suspicion about a collection's lists, with all their pages.
func suspectLists(c *model.CollectionHabit) suspicion {
	s := suspect(&c.Habit)
	s.verb, s.requests = "list", c.Requests+c.LaterPages
	return s
}

// watchable is false for the APIs that can only be polled.
func watchable(call *model.Call) bool {
	return !strings.HasSuffix(call.Group, "metrics.k8s.io") && call.Resource != "componentstatuses"
}

// onTimer reports whether the lists come at even intervals, more often than an informer renews its watch.
func onTimer(c *model.CollectionHabit) bool {
	var gaps []model.Micros
	for i := 1; i < len(c.Moments); i++ {
		// Lists in neighbouring seconds belong to one tick.
		if gap := c.Moments[i].At - c.Moments[i-1].At; gap > 2*model.Second {
			gaps = append(gaps, gap)
		}
	}
	if len(gaps)+1 < timerTicks {
		return false
	}
	slices.Sort(gaps)
	median, even := gaps[len(gaps)/2], 0
	for _, gap := range gaps {
		if max(gap-median, median-gap) <= median/5 {
			even++
		}
	}
	// Many replicas that each list seldom can look like one fast timer.
	eachEvery := (c.Last - c.First) * model.Micros(c.Replicas) / model.Micros(c.Requests)
	return median < informerPeriod && even*5 >= len(gaps)*4 && (eachEvery < informerPeriod || median >= 30*model.Second)
}
