package advise

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Gate decides whether new workloads should wait. The zero value is open.
type Gate struct {
	state model.GateState
	// moving is since when the scrapes have spoken for the other position, or zero.
	moving model.Micros
}

// Observe moves the gate by the scrapes up to now. Without a fresh scrape of the apiserver it opens at once.
func (g *Gate) Observe(v *Vitals, config *model.Config, now model.Micros) model.GateState {
	settings := config.Gate.WithDefaults()
	fresh := slices.DeleteFunc(model.Components(), func(component model.Component) bool {
		return len(v.window(component, now, model.Micros(settings.StaleAfter.Microseconds()))) == 0
	})
	if !slices.Contains(fresh, model.APIServer) {
		*g = Gate{state: model.GateState{Stale: true}}
		return g.state
	}
	reasons := v.reasonsToHold(&config.Health, settings, now, fresh)
	troubled, patience := len(reasons) > 0, settings.CloseAfter
	if g.state.Closed {
		patience = settings.ReopenAfter
	}
	switch {
	case troubled == g.state.Closed:
		g.moving = 0
	case g.moving == 0:
		g.moving = now
	case now-g.moving >= model.Micros(patience.Microseconds()):
		g.state.Closed, g.moving = troubled, 0
	}
	g.state.Stale = false
	if !g.state.Closed {
		g.state.Reasons = nil
	} else if troubled {
		g.state.Reasons = reasons
	}
	return g.state
}

func (v *Vitals) reasonsToHold(health *model.HealthSettings, gate model.GateSettings, now model.Micros, fresh []model.Component) []string {
	var reasons []string
	// The gate denies with 429, which must not keep it closed.
	lenient := *health
	lenient.Thresholds = map[model.ObjectiveID]float64{}
	maps.Copy(lenient.Thresholds, health.Thresholds)
	lenient.Thresholds[model.APIServerThrottled] = math.Inf(1)
	components, score := v.assess(&lenient, now, fresh)
	for _, component := range components {
		for _, result := range component.Objectives {
			limit, watched := map[model.ObjectiveID]float64{
				model.APIServerP99: gate.APIServerP99, model.APIServerErrors: gate.APIServerErrors, model.EtcdWriteP99: result.Threshold.Value,
			}[result.ID]
			if watched && result.Observed != nil && result.Observed.Value > limit {
				reasons = append(reasons, fmt.Sprintf("%s %s at %s, over %s",
					component.Component, result.Title, result.Observed, model.Measure{Value: limit, Unit: result.Threshold.Unit}))
			}
		}
	}
	recently := v.window(model.Etcd, now, model.Micros(gate.LeaderChangeHold.Microseconds()))
	if slices.Contains(fresh, model.Etcd) && recently.leaderChanges().value > 0 {
		reasons = append(reasons, "etcd's leader just changed")
	}
	if score != nil && *score < *gate.MinScore {
		reasons = append(reasons, fmt.Sprintf("health score at %g, under %g", *score, *gate.MinScore))
	}
	return reasons
}
