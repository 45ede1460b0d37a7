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
	course := NewCourse(settings, period)
	course.Follow(v, period.To)
	return course.Health(v)
}

// Course is a period's health, evaluated a stretch at a time, so that a long one need not hold all its scrapes.
type Course struct {
	settings *model.HealthSettings
	period   model.Interval
	// reached is the time last evaluated.
	reached model.Micros
	log     breachLog
	history []model.HealthPoint
}

// NewCourse begins a period that ends just after a scrape.
func NewCourse(settings *model.HealthSettings, period model.Interval) *Course {
	return &Course{settings: settings, period: period, reached: period.From, log: breachLog{open: map[model.ObjectiveID]int{}, wasMet: map[model.ObjectiveID]bool{}}}
}

// Follow evaluates each step that ends before a time. The vitals must hold those steps' windows.
func (c *Course) Follow(v *Vitals, before model.Micros) {
	end, step := c.period.To-1, HealthStep(c.settings, c.period)
	for c.reached < end {
		at := min(c.reached.Floor(step)+step, end)
		if at >= before {
			return
		}
		components, score := v.assess(c.settings, at, model.Components())
		if score != nil {
			c.history = append(c.history, model.HealthPoint{At: at.Time(), Score: *score})
		}
		for _, component := range components {
			for _, result := range component.Objectives {
				// Trouble began after the objective was last met. If that is not known, it lies somewhere in the window.
				began := c.reached
				if !c.log.wasMet[result.ID] {
					began = max(c.period.From, at-c.settings.WindowLength())
				}
				c.log.add(result, model.Interval{From: began, To: at})
			}
		}
		c.reached = at
	}
}

// Health ends the course, given the vitals of its last stretch. A breach that lasts to the end is ongoing.
func (c *Course) Health(last *Vitals) model.Health {
	health := model.Health{WindowSeconds: float64(c.settings.WindowLength()) / float64(model.Second), History: lowestPoints(c.history)}
	if health.Components, health.Score = last.assess(c.settings, c.period.To-1, model.Components()); c.period.To != 0 {
		health.At = (c.period.To - 1).Time()
	}
	for _, i := range c.log.open {
		c.log.breaches[i].Ongoing = true
	}
	health.Breaches = append([]model.Breach{}, c.log.breaches...)
	slices.SortStableFunc(health.Breaches, func(a, b model.Breach) int { return cmp.Or(b.To.Compare(a.To), b.From.Compare(a.From)) })
	return health
}

// State is the head of Health at an instant, which needs only the scrapes that begin and end its windows.
func (v *Vitals) State(settings *model.HealthSettings, at model.Micros) model.ClusterHealth {
	components, score := v.assess(settings, at, model.Components())
	state := model.ClusterHealth{At: at.Time(), Score: score, Breached: []model.ObjectiveResult{}}
	for _, component := range components {
		state.Breached = append(state.Breached, slices.DeleteFunc(component.Objectives, func(r model.ObjectiveResult) bool { return r.Status != model.StatusBreached })...)
	}
	return state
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
	served := 100.0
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
		components, served = append(components, component), min(served, servedPercent(component.Objectives))
	}
	if weights == 0 {
		return components, nil
	}
	for i := range components {
		components[i].Weight = tenths(100 * components[i].Weight / weights)
	}
	return components, new(tenths(min(weighted/weights, served)))
}

// servedPercent caps a score while throttling is in breach. The other objectives improve as requests are refused.
func servedPercent(results []model.ObjectiveResult) float64 {
	for _, result := range results {
		if result.ID == model.APIServerThrottled && result.Status == model.StatusBreached {
			return 100 - result.Observed.Value
		}
	}
	return 100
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
		// To refuse nothing earns no points that would make up for other trouble.
		if objective.Capacity || result.Status == model.StatusUnknown || objective.ID == model.APIServerThrottled && result.Status == model.StatusOK {
			continue
		}
		points, scored = points+pointsFor(result), scored+1
		if component.Status != model.StatusBreached {
			component.Status = result.Status
		}
	}
	if scored > 0 {
		component.Score = new(tenths(min(points/scored, servedPercent(component.Objectives))))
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
