package advise

import (
	"cmp"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// maxHistoryPoints is as many as a chart can show.
const maxHistoryPoints = 720

// HealthStep is how often a period's health is evaluated. Windows always touch, so no breach is missed.
func HealthStep(settings *model.HealthSettings, period model.Interval) model.Micros {
	step := settings.WindowLength()
	switch length := period.To - period.From; {
	case length <= 2*model.Hour:
		return min(step, 15*model.Second)
	case length <= model.Day:
		return min(step, model.Minute)
	}
	return step
}

// Health evaluates the objectives throughout a period that ends just after a scrape. The breaches
// come without callers. A zero period gives an unknown state.
func (v *Vitals) Health(settings *model.HealthSettings, period model.Interval) model.Health {
	health := model.Health{
		WindowSeconds: float64(settings.WindowLength()) / float64(model.Second),
		Breaches:      []model.Breach{}, History: []model.HealthPoint{},
	}
	end, step := period.To-1, HealthStep(settings, period)
	health.Components, health.Score = v.assess(settings, end, model.Components())
	if period.To == 0 {
		return health
	}
	health.At = end.Time()
	log := breachLog{open: map[model.ObjectiveID]int{}, wasMet: map[model.ObjectiveID]bool{}}
	for previous := period.From; previous < end; {
		at := min(previous.Floor(step)+step, end)
		components, score := v.assess(settings, at, model.Components())
		if score != nil {
			health.History = append(health.History, model.HealthPoint{At: at.Time(), Score: *score})
		}
		for _, component := range components {
			for _, result := range component.Objectives {
				// Trouble began after the objective was last met. If that is not known, it lies somewhere in the window.
				began := previous
				if !log.wasMet[result.ID] {
					began = max(period.From, at-settings.WindowLength())
				}
				log.add(result, model.Interval{From: began, To: at})
			}
		}
		previous = at
	}
	for _, i := range log.open {
		log.breaches[i].Ongoing = true
	}
	health.Breaches = append(health.Breaches, log.breaches...)
	slices.SortStableFunc(health.Breaches, func(a, b model.Breach) int { return cmp.Or(b.To.Compare(a.To), b.From.Compare(a.From)) })
	health.History = lowestPoints(health.History)
	return health
}

// breachLog turns a run of results into breaches.
type breachLog struct {
	breaches []model.Breach
	// open holds the index of each breach that still lasts.
	open   map[model.ObjectiveID]int
	wasMet map[model.ObjectiveID]bool
}

func (l *breachLog) add(result model.ObjectiveResult, during model.Interval) {
	if l.wasMet[result.ID] = result.Status == model.StatusOK; result.Status != model.StatusBreached {
		delete(l.open, result.ID)
		return
	}
	if _, isOpen := l.open[result.ID]; !isOpen {
		l.open[result.ID] = len(l.breaches)
		l.breaches = append(l.breaches, model.Breach{Objective: result.Objective, From: during.From.Time(), Callers: []model.CallerLoad{}})
	}
	breach := &l.breaches[l.open[result.ID]]
	breach.To = during.To.Time()
	if result.Observed.Value > breach.Worst.Value {
		breach.Worst, breach.WorstAt = *result.Observed, breach.To
	}
}

// lowestPoints thins a history, and keeps each dip.
func lowestPoints(history []model.HealthPoint) []model.HealthPoint {
	thinned := []model.HealthPoint{}
	for points := range slices.Chunk(history, len(history)/(maxHistoryPoints+1)+1) {
		thinned = append(thinned, slices.MinFunc(points, func(a, b model.HealthPoint) int { return cmp.Compare(a.Score, b.Score) }))
	}
	return thinned
}

// assess evaluates the window that ends at the given time. Components that are not counted read unknown.
func (v *Vitals) assess(settings *model.HealthSettings, at model.Micros, counted []model.Component) ([]model.ComponentHealth, *float64) {
	var components []model.ComponentHealth
	var weights, weighted float64
	for _, name := range model.Components() {
		source := v
		if !slices.Contains(counted, name) {
			source = &Vitals{}
		}
		component := source.assessComponent(settings, name, at)
		if component.Score != nil {
			component.Weight = settings.Weight(name)
			weights, weighted = weights+component.Weight, weighted+component.Weight**component.Score
		}
		components = append(components, component)
	}
	if weights == 0 {
		return components, nil
	}
	for i := range components {
		components[i].Weight = tenths(100 * components[i].Weight / weights)
	}
	return components, new(tenths(weighted / weights))
}

func (v *Vitals) assessComponent(settings *model.HealthSettings, name model.Component, at model.Micros) model.ComponentHealth {
	length := settings.WindowLength()
	component := model.ComponentHealth{Component: name, Status: model.StatusUnknown, Instances: len(v.window(name, at, length).latest())}
	var points, scored float64
	for _, objective := range settings.Objectives() {
		if objective.Component != name {
			continue
		}
		result := judgeObjective(objective, v.valueOf(objective, at, length))
		component.Objectives = append(component.Objectives, result)
		if objective.Capacity || result.Status == model.StatusUnknown {
			continue
		}
		points, scored = points+pointsFor(result), scored+1
		if component.Status != model.StatusBreached {
			component.Status = result.Status
		}
	}
	if scored > 0 {
		component.Score = new(tenths(points / scored))
	}
	return component
}

func judgeObjective(objective model.Objective, found objectiveValue) model.ObjectiveResult {
	result := model.ObjectiveResult{Objective: objective, Status: model.StatusUnknown}
	if !found.known {
		return result
	}
	result.Status, result.Detail = model.StatusOK, found.detail
	if math.IsNaN(found.value) || math.IsInf(found.value, 0) {
		return result
	}
	result.Observed = &model.Measure{Value: found.value, Unit: objective.Threshold.Unit}
	if found.value >= objective.Threshold.Value && !objective.Capacity {
		result.Status = model.StatusBreached
	}
	return result
}

// pointsFor gives a breach at most half marks, and fewer the further it goes.
func pointsFor(result model.ObjectiveResult) float64 {
	if result.Status == model.StatusBreached {
		return 50 * result.Threshold.Value / result.Observed.Value
	}
	return 100
}

func tenths(value float64) float64 { return math.Round(value*10) / 10 }
