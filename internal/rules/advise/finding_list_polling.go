package advise

import (
	"fmt"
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

func detectListPolling(o *Observation) (found []verdict) {
	for i := range o.Collections {
		c := &o.Collections[i]
		if !listsWithoutWatching(c) || !watchable(c.Call) || !sustained(&c.Habit) {
			continue
		}
		each := c.Requests / c.Replicas
		fast := each >= pollingLists && perMinute(&c.Habit, each) >= pollingListsPerMinute
		// Someone who keeps an eye on a rollout with kubectl is no program to fix.
		byHand := c.Class.Kind == model.PersonCaller && c.Class.Client == "kubectl"
		if !fast && (byHand || !onTimer(c)) {
			continue
		}
		v := againstLists(c)
		v.avoidable = beyondOneEvery(informerPeriod, &c.Habit, c.Requests)
		v.evidence = fmt.Sprintf("Listed %s %s.%s", targetOf(&c.Habit), howOften(&c.Habit, c.Requests), o.eachAnswer(v))
		v.fix = "List once and then watch from that resourceVersion, as an informer does, and read from its cache."
		found = append(found, v)
	}
	return found
}

// againstLists starts a verdict about a collection's lists, with all their pages.
func againstLists(c *model.CollectionHabit) verdict {
	v := against(&c.Habit)
	v.verb, v.requests, v.lists = "list", c.Requests+c.LaterPages, c.Requests
	return v
}

// watchable is false for the APIs that can only be polled.
func watchable(call *model.Call) bool {
	return !strings.HasSuffix(call.Group, "metrics.k8s.io") && call.Resource != "componentstatuses"
}

// onTimer reports whether the lists come at even intervals, more often than an informer renews its watch.
func onTimer(c *model.CollectionHabit) bool {
	ticks, period := rhythm(c)
	// Many replicas that each list seldom can look like one fast timer.
	eachEvery := (c.Last - c.First) * model.Micros(c.Replicas) / model.Micros(c.Requests)
	return ticks >= timerTicks && period < informerPeriod && (eachEvery < informerPeriod || period >= 30*model.Second)
}
