package advise

import (
	"fmt"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	herdSize = 5
	// Informers all list when an apiserver restarts. A herd is a crowd that keeps coming back.
	herdMeetings = 3
	// Lists count as simultaneous within this of each other, since timers and pod starts differ a little.
	herdReach = model.Second
	// A caller that lists more often than this meets every crowd by chance.
	herdLeastGap = 10 * model.Second
)

func detectHerds(o *Observation) (found []verdict) {
	var seldom []*model.CollectionHabit
	for i := range o.Collections {
		c := &o.Collections[i]
		if c.Class.Kind != model.ControlPlaneCaller && listsWithoutWatching(c) &&
			model.Micros(ticks(c.Moments)-1)*herdLeastGap <= c.Last-c.First {
			seldom = append(seldom, c)
		}
	}
	crowds := crowdsOf(seldom)
	least := leastHerd(crowds, o.Filter.Window)
	for _, c := range seldom {
		var met []model.Moment
		var lists, largest int64
		for _, moment := range c.Moments {
			if size := crowds[moment.At]; size >= least {
				met, lists, largest = append(met, moment), lists+moment.Requests, max(largest, size)
			}
		}
		if ticks(met) < herdMeetings || lists*2 <= c.Requests {
			continue
		}
		v := againstLists(c)
		v.avoidable = beyondOneEvery(informerPeriod, &c.Habit, c.Requests)
		v.evidence = fmt.Sprintf("Listed %s within a second of up to %s other callers on %s occasions, the last at %s UTC.",
			targetOf(&c.Habit), thousands(largest-1), thousands(int64(ticks(met))), met[len(met)-1].At.Time().Format("15:04:05"))
		v.fix = "Add random jitter to the schedule, so that it leaves the top of the minute. Better, watch instead of listing."
		found = append(found, v)
	}
	return found
}

// ticks counts moments, taking those in neighbouring seconds as one.
func ticks(moments []model.Moment) (count int) {
	var began model.Micros
	for _, moment := range moments {
		if count == 0 || moment.At-began > 2*herdReach {
			count, began = count+1, moment.At
		}
	}
	return count
}

// crowdsOf counts, for each second, the callers and replicas that listed within reach of it.
func crowdsOf(habits []*model.CollectionHabit) map[model.Micros]int64 {
	byCaller := map[[2]string][]*model.CollectionHabit{}
	for _, c := range habits {
		caller := [2]string{c.Class.Authenticated, c.Class.Impersonated}
		byCaller[caller] = append(byCaller[caller], c)
	}
	crowds, present := map[model.Micros]int64{}, map[model.Micros]int64{}
	for _, own := range byCaller {
		// One script that lists ten collections is still one caller.
		clear(present)
		for _, c := range own {
			for _, moment := range c.Moments {
				for at := moment.At - herdReach; at <= moment.At+herdReach; at += model.Second {
					present[at] = max(present[at], min(moment.Requests, c.Replicas))
				}
			}
		}
		for at, replicas := range present {
			crowds[at] += replicas
		}
	}
	return crowds
}

// leastHerd is the smallest crowd that chance does not explain. In a large cluster, some callers list in every second.
func leastHerd(crowds map[model.Micros]int64, window model.Interval) int64 {
	var sizes []int64
	for at := window.From.Floor(model.Second); at < window.To; at += model.Second {
		if size := crowds[at]; size > 0 {
			sizes = append(sizes, size)
		}
	}
	slices.Sort(sizes)
	var usual float64
	if seconds := int((window.To - window.From) / model.Second); len(sizes) > seconds/2 {
		usual = float64(sizes[len(sizes)-seconds/2-1])
	}
	return max(herdSize, int64(math.Ceil(usual+4*math.Sqrt(usual))))
}
