package advise

import (
	"cmp"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// A watch cache that is starting refuses a few requests too, which is nobody's fault.
	leastThrottled     = 10
	leastThrottledPart = 0.01
	// A cause used this part of the CPU, and half as much as the heaviest caller.
	causeCPUPart = 0.25
	// Or it sent most of the requests, and faster than controller-runtime's default limit.
	floodPerSecond = 20
)

// throttleRoles judges one cluster's callers by the steps in which requests were throttled. CPU shows the cause: time
// would blame those who queued, and requests those who retried. A flood that is being refused uses little, though.
func throttleRoles(loads []*ChargedLoad, step model.Micros) map[string]model.ThrottleRole {
	steps := map[int]model.Load{}
	for _, load := range loads {
		for _, s := range load.Steps {
			sum := steps[s.Step]
			sum.Add(s.Load)
			steps[s.Step] = sum
		}
	}
	callers, controlPlane, strained := map[string]model.Load{}, map[string]bool{}, map[int]bool{}
	exempt := map[string]bool{}
	for _, load := range loads {
		controlPlane[load.Name], exempt[load.Name] = load.Class.Kind == model.ControlPlaneCaller, exempt[load.Name] || load.Sample.Caller.Exempt()
		for _, s := range load.Steps {
			if all := steps[s.Step]; all.Throttled > 0 && float64(all.Throttled) >= leastThrottledPart*float64(all.Requests) {
				sum := callers[load.Name]
				sum.Add(s.Load)
				callers[load.Name], strained[s.Step] = sum, true
			}
		}
	}
	var total model.Load
	var mostCPU int64
	for name, own := range callers {
		// The control plane has priority levels of its own, where it crowds out nobody else.
		if controlPlane[name] && own.Throttled == 0 {
			delete(callers, name)
			continue
		}
		total.Add(own)
		mostCPU = max(mostCPU, own.CPUMicros)
	}
	roles := map[string]model.ThrottleRole{}
	if total.Throttled < leastThrottled {
		return roles
	}
	seconds, othersRefused, seatsTaken := int64(len(strained))*int64(step/model.Second), false, false
	for name, own := range callers {
		heavy := own.CPUMicros > 0 && float64(own.CPUMicros) >= causeCPUPart*float64(total.CPUMicros) && 2*own.CPUMicros >= mostCPU
		switch floods := 2*own.Requests > total.Requests && own.Requests > floodPerSecond*seconds; {
		case heavy || floods:
			roles[name], seatsTaken = model.ThrottleCause, seatsTaken || !exempt[name]
		case own.Throttled > 0:
			roles[name], othersRefused = model.ThrottleVictim, true
		}
	}
	for name := range roles {
		// Where a flood only runs into its own limit, a heavy bystander has harmed nobody. One that is exempt takes no seats,
		// and is to blame only where nobody else is.
		if callers[name].Throttled == 0 && (!othersRefused || exempt[name] && seatsTaken) {
			delete(roles, name)
		}
	}
	return roles
}

// NameCallers gives a breach its heaviest callers, and the causes and victims of any throttling, up to a limit of each.
// The loads are divided by steps of the given length.
func NameCallers(breach *model.Breach, loads []ChargedLoad, step model.Micros, limit int) {
	var charged []*ChargedLoad
	calls, names := make([]model.CallLoad, len(loads)), map[*model.CallLoad]string{}
	for i := range loads {
		charged, calls[i], names[&calls[i]] = append(charged, &loads[i]), loads[i].CallLoad, loads[i].Name
	}
	callers, roles := model.CallerLoads(calls, func(load *model.CallLoad) string { return names[load] }), throttleRoles(charged, step)
	playing := func(role model.ThrottleRole) []model.CallerLoad {
		return slices.DeleteFunc(slices.Clone(callers), func(c model.CallerLoad) bool { return roles[c.User] != role })
	}
	first := func(callers []model.CallerLoad) []model.CallerLoad {
		return slices.Clone(callers[:min(len(callers), limit)])
	}
	victims := playing(model.ThrottleVictim)
	slices.SortStableFunc(victims, func(a, b model.CallerLoad) int { return cmp.Compare(b.Throttled, a.Throttled) })
	breach.Callers, breach.Causes, breach.Victims = first(callers), first(playing(model.ThrottleCause)), first(victims)
}

// ToContain returns findings against the causes of throttling or, with none, against the first caller outside the control plane.
// Where those cannot be contained, no bystander takes their place.
func ToContain(top *model.Top) (found []model.Finding) {
	rows := slices.DeleteFunc(slices.Clone(top.Rows), func(row model.TopRow) bool { return row.Role != model.ThrottleCause })
	if first := slices.IndexFunc(top.Rows, func(row model.TopRow) bool { return !row.ControlPlane }); len(rows) == 0 && first >= 0 {
		rows = top.Rows[first : first+1]
	}
	for _, row := range rows {
		if f := row.Finding(); f.Noisy && row.Role != model.ThrottleVictim {
			found = append(found, f)
		}
	}
	return found
}
