package metrics

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// unknownGauges are the storage gauges that read -1, which an apiserver reports when it failed to count.
type unknownGauges struct {
	names, resources map[string]bool
}

func (u *unknownGauges) add(name, resource string) {
	if u.names == nil {
		u.names, u.resources = map[string]bool{}, map[string]bool{}
	}
	u.names[name], u.resources[resource] = true, true
}

func (u *unknownGauges) String() string {
	const shown = 3
	resources := slices.Sorted(maps.Keys(u.resources))
	list := fmt.Sprintf("%.80q", resources[:min(shown, len(resources))])
	list = strings.ReplaceAll(strings.Trim(list, "[]"), `" "`, `", "`)
	if len(resources) > shown {
		list += fmt.Sprintf(" and %d more", len(resources)-shown)
	}
	return fmt.Sprintf("%s read -1 for %s; other scrapes and the audit log stand in",
		strings.Join(slices.Sorted(maps.Keys(u.names)), ", "), list)
}

// gaugeWarning makes one warning of all the -1 gauges in an import.
type gaugeWarning struct {
	firstPlace string
	first      unknownGauges
	scrapes    int
}

func (w *gaugeWarning) see(place string, unknown unknownGauges) {
	if len(unknown.names) == 0 {
		return
	}
	if w.scrapes++; w.scrapes == 1 {
		w.firstPlace, w.first = place, unknown
	}
}

func (w *gaugeWarning) report(warn func(model.Reject)) {
	if w.scrapes == 0 {
		return
	}
	reason := w.first.String()
	if w.scrapes > 1 {
		reason += fmt.Sprintf(" (%d scrapes have such gauges)", w.scrapes)
	}
	warn(model.Reject{Place: w.firstPlace, Reason: reason})
}
