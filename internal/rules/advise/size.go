package advise

import (
	"cmp"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	mebi = 1 << 20
	gibi = 1 << 30

	// The floors are those of a cluster of this size, or any smaller.
	floorPods, floorNodes = 500, 50
)

// sizeRule sizes one resource of one component.
type sizeRule struct {
	formula        string
	minimum, floor float64
	// drivers divide the resource among teams. The first that has any usage applies.
	drivers []model.Driver
}

type componentRules struct {
	component         model.Component
	cpu, memory, iops sizeRule
}

func sizeRules(in map[model.SizeInput]float64) []componentRules {
	by := func(drivers ...model.Driver) []model.Driver { return append(drivers, model.RequestsDriver) }
	workloads := in[model.Deployments] + in[model.StatefulSets] + in[model.DaemonSets] + in[model.Jobs]
	return []componentRules{{
		component: model.APIServer,
		cpu:       sizeRule{"0.1 + 0.0001 × requests/s", 0.1 + 0.0001*in[model.RequestRate], 1, by(model.CPUDriver)},
		memory: sizeRule{"512Mi + 0.5Mi × (pods + services + configmaps)",
			(512 + 0.5*(in[model.Pods]+in[model.Services]+in[model.ConfigMaps])) * mebi, 2 * gibi, by(model.StorageDriver)},
	}, {
		component: model.Scheduler,
		cpu:       sizeRule{"0.05 + 0.0005 × schedulings/s", 0.05 + 0.0005*in[model.SchedulingRate], 0.5, by(model.SchedulingsDriver)},
		memory:    sizeRule{"256Mi + 2Mi × nodes", (256 + 2*in[model.Nodes]) * mebi, gibi, by(model.SchedulingsDriver)},
	}, {
		component: model.ControllerManager,
		cpu:       sizeRule{"0.1 + 0.0002 × objects", 0.1 + 0.0002*in[model.AllObjects], 0.5, by(model.ReconcilesDriver)},
		memory: sizeRule{"512Mi + 0.2Mi × (deployments + statefulsets + daemonsets + jobs)",
			(512 + 0.2*workloads) * mebi, 1.5 * gibi, by(model.StorageDriver)},
	}, {
		component: model.Etcd,
		cpu:       sizeRule{floor: 1, drivers: by(model.CPUDriver, model.WritesDriver)},
		memory:    sizeRule{"1Gi + 1.5 × data size", gibi + 1.5*in[model.DataSize], 4 * gibi, by(model.StorageDriver)},
		iops:      sizeRule{"100 + 10 × writes/s", 100 + 10*in[model.WriteRate], 0, by(model.WritesDriver)},
	}}
}

// SizeEvidence is what was observed of a cluster. The zero value stands for a cluster that is only planned.
type SizeEvidence struct {
	// Figures may hold several for an input. The highest counts, since any source may have missed the peak.
	Figures []model.SizeFigure
	// PeakUse and Undersized come from Vitals.
	PeakUse    map[model.Component]ResourceUse
	Undersized map[model.Component][]string
	ByTeam     map[string]model.Quantities
	// Metered is the time in which ByTeam was used.
	Metered model.Micros
}

// Size recommends resources for each replica.
func Size(evidence SizeEvidence, plan model.SizePlan) model.Size {
	size := model.Size{HeadroomPercent: *cmp.Or(plan.HeadroomPercent, new(float64(model.DefaultHeadroomPercent)))}
	size.Inputs = sizeInputs(evidence.Figures, plan.Planned)
	in := map[model.SizeInput]float64{}
	for _, figure := range size.Inputs {
		in[figure.Input] = figure.Amount.Value
	}
	// Much of a control plane's use does not grow with the cluster, so floors grow more slowly than it does.
	growth := math.Sqrt(max(1, in[model.Pods]/floorPods, in[model.Nodes]/floorNodes))
	teams := newTeamParts(evidence.ByTeam)
	allow := func(rule sizeRule, unit model.MeasureUnit, actual float64) model.Allowance {
		measure := func(value float64) *model.Measure {
			if value == 0 {
				return nil
			}
			return &model.Measure{Value: value, Unit: unit}
		}
		floor := roundUpSize(rule.floor*growth, unit)
		recommended := model.Measure{Value: max(floor, roundUpSize(rule.minimum*(1+size.HeadroomPercent/100), unit)), Unit: unit}
		teams.divide(recommended, rule.drivers)
		return model.Allowance{
			Formula: rule.formula, Minimum: measure(math.Round(rule.minimum*1e6) / 1e6), Floor: measure(floor),
			Recommended: recommended, Actual: measure(actual),
		}
	}
	for _, rules := range sizeRules(in) {
		use := evidence.PeakUse[rules.component]
		component := model.ComponentSize{
			Component: rules.component, Undersized: append([]string{}, evidence.Undersized[rules.component]...),
			CPU: allow(rules.cpu, model.InCores, use.Cores), Memory: allow(rules.memory, model.InMemoryBytes, use.Bytes),
		}
		if rules.iops.formula != "" {
			component.IOPS = new(allow(rules.iops, model.InCount, 0))
		}
		size.Components = append(size.Components, component)
	}
	size.Teams = teams.sorted(evidence.Metered)
	return size
}

// roundUpSize rounds to what one would write in a manifest.
func roundUpSize(value float64, unit model.MeasureUnit) float64 {
	const noise = 1e-9
	switch unit {
	case model.InCores:
		return math.Ceil(value*10-noise) / 10
	case model.InMemoryBytes:
		return math.Ceil(value/(256*mebi)-noise) * 256 * mebi
	}
	return math.Ceil(value/50-noise) * 50
}

// countedResources maps the inputs that count objects to their resources.
func countedResources() map[model.SizeInput]string {
	return map[model.SizeInput]string{
		model.Nodes: "nodes", model.Pods: "pods", model.Services: "services", model.ConfigMaps: "configmaps",
		model.Deployments: "deployments.apps", model.StatefulSets: "statefulsets.apps",
		model.DaemonSets: "daemonsets.apps", model.Jobs: "jobs.batch",
	}
}

func sizeInputs(observed []model.SizeFigure, planned map[model.SizeInput]float64) []model.SizeFigure {
	var inputs []model.SizeFigure
	var counted, countedAsObserved float64
	for _, input := range model.SizeInputs() {
		figure := model.SizeFigure{Input: input, Amount: model.Measure{Unit: input.Unit()}, Source: model.FromNowhere}
		for _, found := range observed {
			if found.Input == input && (figure.Source == model.FromNowhere || found.Amount.Value > figure.Amount.Value) {
				figure = found
			}
		}
		asObserved := figure.Amount.Value
		if value, set := planned[input]; set {
			figure.Amount.Value, figure.Source = value, model.FromPlan
		} else if grown := counted - countedAsObserved; input == model.AllObjects && (asObserved < counted || grown != 0) {
			// All objects follow the counts that come before them.
			figure.Amount.Value, figure.Source = max(counted, asObserved+grown), model.FromOthers
		}
		counted, countedAsObserved = counted+figure.Amount.Value, countedAsObserved+asObserved
		inputs = append(inputs, figure)
	}
	return inputs
}

// teamParts divides each recommendation among the teams.
type teamParts struct {
	usage map[string]model.Quantities
	total model.Quantities
	parts map[string]map[model.MeasureUnit]float64
}

func newTeamParts(usage map[string]model.Quantities) *teamParts {
	t := &teamParts{usage: usage, parts: map[string]map[model.MeasureUnit]float64{}}
	for team, used := range usage {
		t.total.Add(used)
		if used != (model.Quantities{}) {
			t.parts[team] = map[model.MeasureUnit]float64{}
		}
	}
	return t
}

func (t *teamParts) divide(amount model.Measure, drivers []model.Driver) {
	for _, driver := range drivers {
		all := model.Drivers()
		d := slices.Index(all[:], driver)
		if total := t.total.ByDriver()[d]; total > 0 {
			for team, parts := range t.parts {
				parts[amount.Unit] += amount.Value * float64(t.usage[team].ByDriver()[d]) / float64(total)
			}
			return
		}
	}
}

func (t *teamParts) sorted(metered model.Micros) []model.TeamSize {
	teams := []model.TeamSize{}
	for team, parts := range t.parts {
		part := func(unit model.MeasureUnit) model.Measure { return model.Measure{Value: parts[unit], Unit: unit} }
		teams = append(teams, model.TeamSize{
			Team: team, CPU: part(model.InCores), Memory: part(model.InMemoryBytes), IOPS: part(model.InCount),
			UsedCPU: model.Measure{Value: float64(t.usage[team].CPUMicros) / float64(max(metered, model.Minute)), Unit: model.InCores},
		})
	}
	slices.SortFunc(teams, func(a, b model.TeamSize) int {
		return cmp.Or(cmp.Compare(b.CPU.Value, a.CPU.Value), cmp.Compare(a.Team, b.Team))
	})
	return teams
}
