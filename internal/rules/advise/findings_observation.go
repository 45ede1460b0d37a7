package advise

import (
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// client-go renews a watch after 5 to 10 minutes. That is the pace of a well-behaved reader.
const informerPeriod = 5 * model.Minute

// failureCPUMicros is about what a refusal costs. It stands in where a caller's mean is mostly that of its successes.
const failureCPUMicros = 2000

// failureAuditBytes is the same for its events, which hold no object.
const failureAuditBytes = 2000

// Observation is all that findings know of one cluster during a window.
type Observation struct {
	Cluster string
	Filter  model.HabitFilter
	model.Habits
	// Usage is the window's report by FindingDimensions. It must cover the callers that have habits.
	Usage []model.ReportRow
	// Scans covers the window, and may reach beyond it.
	Scans  []model.Scan
	Prices FindingPrices

	used map[useKey]model.Quantities
	// teams holds the requests that each team pays for.
	teams map[payerKey]map[string]int64
}

// FindingDimensions is the grouping of Observation.Usage.
func FindingDimensions() []model.Dimension {
	return []model.Dimension{model.DimCaller, model.DimComponent, model.DimVerb, model.DimResource, model.DimNamespace, model.DimTeam}
}

// HabitFilter returns the least that any rule needs to see in a window. The cluster's requests begin at
// earliest, and the window holds some in the given number of clock minutes.
func HabitFilter(window model.Interval, earliest model.Micros, minutes int64) model.HabitFilter {
	filter := model.HabitFilter{
		Window: window,
		// These floors grow with the window, so that a day's findings hold a nightly job and not every passing burst.
		Repeats: max(30, minutes/6), Restarts: max(10, minutes/30), Lists: leastLists,
		ShortWatch: shortWatch, Clients: controlPlaneClients(),
	}
	planLoadSteps(&filter, earliest)
	return filter
}

// anything stands for every verb or resource. A path has the empty resource.
const anything = "*"

type (
	useKey   struct{ user, component, verb, resource string }
	payerKey struct{ user, component, namespace string }
)

func (o *Observation) indexUsage() {
	o.used, o.teams = map[useKey]model.Quantities{}, map[payerKey]map[string]int64{}
	for _, row := range o.Usage {
		user, component, verb, resource, namespace, team := row.Values[0], row.Values[1], row.Values[2], row.Values[3], row.Values[4], row.Values[5]
		for _, key := range []useKey{{user, component, verb, resource}, {user, component, anything, resource}, {user, component, anything, anything}} {
			sum := o.used[key]
			sum.Add(row.Quantities)
			o.used[key] = sum
		}
		payer := payerKey{user, component, namespace}
		if o.teams[payer] == nil {
			o.teams[payer] = map[string]int64{}
		}
		o.teams[payer][team] += row.Requests
	}
}

// teamsOf returns the teams that pay for a habit and, if there are several, the part of each.
func (o *Observation) teamsOf(h *model.Habit) (teams []string, parts map[string]float64) {
	requests := o.teams[payerKey{h.Class.Name, h.Class.Component, h.Payer}]
	if teams = slices.Sorted(maps.Keys(requests)); len(teams) < 2 {
		return teams, nil
	}
	var all int64
	for _, own := range requests {
		all += own
	}
	parts = make(map[string]float64, len(teams))
	for team, own := range requests {
		parts[team] = float64(own) / float64(max(all, 1))
	}
	return teams, parts
}

// meanUse is what one of a verdict's requests uses: the mean of the caller's with that verb and resource.
func (o *Observation) meanUse(v verdict) driverUse {
	total := o.used[useKey{v.Class.Name, v.Class.Component, v.verb, v.resource}]
	if v.used != nil {
		total = *v.used
	}
	if total.Requests == 0 {
		return useOf(model.Quantities{Requests: model.OneRequest})
	}
	if v.Code != 0 {
		// A failure stores nothing, and its answer is a few hundred bytes.
		requests := max(1, total.Requests/model.OneRequest)
		cpu, logged := total.CPUMicros/requests, total.AuditBytes/requests
		if 2*v.requests*model.OneRequest < total.Requests {
			cpu, logged = min(cpu, failureCPUMicros), min(logged, failureAuditBytes)
		}
		return useOf(model.Quantities{Requests: model.OneRequest, CPUMicros: cpu, AuditBytes: logged})
	}
	use := useOf(total)
	for i, requests := 0, use.of(model.RequestsDriver); i < len(use); i++ {
		use[i] /= requests
	}
	return use
}

// activeTime is how long a habit was kept up, leaving out the minutes in which it paused.
func activeTime(h *model.Habit) model.Micros {
	return max(min(h.Last-h.First, model.Micros(h.Minutes)*model.Minute), model.Second)
}

// sustained tells a habit from a burst, such as a start-up or the first retries of a backoff.
func sustained(h *model.Habit) bool { return activeTime(h) >= 90*model.Second }

// perMinute is the rate of some of a habit's requests while it was kept up.
func perMinute(h *model.Habit, requests int64) float64 {
	return float64(requests) * float64(model.Minute) / float64(activeTime(h))
}

// beyondOneEvery is the part of some requests that would go if each replica sent one in every period.
func beyondOneEvery(period model.Micros, h *model.Habit, requests int64) float64 {
	kept := float64(h.Replicas) * float64(h.Last-h.First) / float64(period)
	return max(0, 1-kept/float64(requests))
}
