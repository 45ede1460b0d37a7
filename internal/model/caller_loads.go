package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// CallerLoads sums loads under the names that nameOf gives, the one with most CPU first.
func CallerLoads(loads []CallLoad, nameOf func(*CallLoad) string) []CallerLoad {
	byName := map[string][]*CallLoad{}
	var cpu, busy float64
	for i := range loads {
		name := nameOf(&loads[i])
		byName[name] = append(byName[name], &loads[i])
		cpu, busy = cpu+float64(loads[i].Total().CPUMicros), busy+float64(loads[i].Busy)
	}
	callers := []CallerLoad{}
	for name, own := range byName {
		var total Load
		var took Micros
		caller := CallerLoad{User: name, Heaviest: HeaviestCall(own).Title()}
		for _, load := range own {
			total.Add(load.Total())
			if took += load.Busy; load.Sample.changesAnObject() {
				caller.Writes += uint64(load.Total().Requests)
			}
		}
		caller.Requests, caller.Throttled = uint64(total.Requests), uint64(total.Throttled)
		caller.BusySeconds, caller.Percent = float64(took)/1e6, 100*float64(took)/max(busy, 1)
		caller.CPUSeconds, caller.CPUPercent = float64(total.CPUMicros)/1e6, 100*float64(total.CPUMicros)/max(cpu, 1)
		callers = append(callers, caller)
	}
	slices.SortFunc(callers, func(a, b CallerLoad) int {
		return cmp.Or(cmp.Compare(b.CPUSeconds, a.CPUSeconds), cmp.Compare(b.BusySeconds, a.BusySeconds), cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.User, b.User))
	})
	return callers
}

// HeaviestCall is the verb and resource that used most CPU in some loads or, without any, had most requests.
func HeaviestCall(loads []*CallLoad) *Call {
	sums := map[Call]Load{}
	for _, load := range loads {
		c := load.Sample.Call
		kind := Call{Verb: c.Verb, Group: c.Group, Resource: c.Resource, Subresource: c.Subresource, Path: c.Path}
		sum := sums[kind]
		sum.Add(load.Total())
		sums[kind] = sum
	}
	return new(slices.MaxFunc(slices.Collect(maps.Keys(sums)), func(a, b Call) int {
		return cmp.Or(cmp.Compare(sums[a].CPUMicros, sums[b].CPUMicros), cmp.Compare(sums[a].Requests, sums[b].Requests), cmp.Compare(a.Title(), b.Title()))
	}))
}

func (r *Request) changesAnObject() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Call.Verb) && r.Code/100 == 2 &&
		!strings.HasSuffix(r.Call.Resource, "reviews") && r.Call.Subresource != "token"
}
