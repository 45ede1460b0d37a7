package store

import (
	"cmp"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// settleInstances makes each instance name stand for one replica. Scrapes come by several routes, which
// may give one process two names, or two processes the same. It takes and returns scrapes by time.
func settleInstances(scrapes []model.Scrape) []model.Scrape {
	for _, component := range model.Components() {
		var own []*model.Scrape
		for i := range scrapes {
			if scrapes[i].Component == component {
				own = append(own, &scrapes[i])
			}
		}
		steadyStarts(own)
		mergeAliases(own)
		splitNamesakes(own)
	}
	slices.SortStableFunc(scrapes, func(a, b model.Scrape) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Component, b.Component), cmp.Compare(a.Instance, b.Instance))
	})
	return slices.CompactFunc(scrapes, func(a, b model.Scrape) bool {
		return a.At == b.At && a.Component == b.Component && a.Instance == b.Instance
	})
}

// steadyStarts undoes a false restart. Linux derives a start time from the boot time in whole seconds,
// which moves when the clock is adjusted.
func steadyStarts(scrapes []*model.Scrape) {
	starts := map[string]model.Micros{}
	for _, scrape := range scrapes {
		if shift := scrape.ProcessStart - starts[scrape.Instance]; shift == model.Second || shift == -model.Second {
			scrape.ProcessStart -= shift
		}
		starts[scrape.Instance] = scrape.ProcessStart
	}
}

// mergeAliases gives one name to the scrapes of one start time, if there are more names than replicas.
func mergeAliases(scrapes []*model.Scrape) {
	names, firstName, replicas := map[string]bool{}, map[model.Micros]string{}, 0
	for _, scrape := range scrapes {
		names[scrape.Instance], replicas = true, max(replicas, scrape.Replicas)
		firstName[scrape.ProcessStart] = min(cmp.Or(firstName[scrape.ProcessStart], scrape.Instance), scrape.Instance)
	}
	if replicas == 0 || len(names) <= replicas {
		return
	}
	for _, scrape := range scrapes {
		scrape.Instance = firstName[scrape.ProcessStart]
	}
}

// splitNamesakes tells apart the processes that were seen under one name in the same stretch of time.
func splitNamesakes(scrapes []*model.Scrape) {
	seen := map[string]map[model.Micros]model.Interval{}
	for _, scrape := range scrapes {
		if seen[scrape.Instance] == nil {
			seen[scrape.Instance] = map[model.Micros]model.Interval{}
		}
		byStart := seen[scrape.Instance]
		byStart[scrape.ProcessStart] = model.Interval{From: cmp.Or(byStart[scrape.ProcessStart].From, scrape.At), To: scrape.At}
	}
	for _, scrape := range scrapes {
		own, together := seen[scrape.Instance][scrape.ProcessStart], 0
		for _, other := range seen[scrape.Instance] {
			if other.From <= own.To && own.From <= other.To {
				together++
			}
		}
		if together > 1 {
			scrape.Instance += "@" + scrape.ProcessStart.Time().Format("20060102T150405.000Z")
			scrape.Replicas = max(scrape.Replicas, together)
		}
	}
}
