package advise

import (
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	slowMeanScheduling = 0.1
	// A queue must gain this many items to count as growing.
	growingQueueItems = 10
	// SizeStep is the time over which rates are averaged before their peak is taken.
	SizeStep = model.Minute
)

// ResourceUse is what a process used. Zero is unknown.
type ResourceUse struct{ Cores, Bytes float64 }

// SizeEvidence finds a period's peaks, and the signs of too small a component at its end.
func (v *Vitals) SizeEvidence(settings *model.HealthSettings, period model.Interval) SizeEvidence {
	evidence := SizeEvidence{PeakUse: map[model.Component]ResourceUse{}, Undersized: v.undersized(settings, period.To-1)}
	peaks, step := map[model.SizeInput]float64{}, SizeStep
	raise := func(input model.SizeInput, value float64) { peaks[input] = max(peaks[input], value) }
	for at := period.From.Floor(step) + step; at < period.To+step; at += step {
		for _, component := range model.Components() {
			window, use := v.window(component, min(at, period.To-1), step), evidence.PeakUse[component]
			for i := range window {
				if cpu := window[i : i+1].rise(model.CPUSeconds); cpu.known {
					use.Cores = max(use.Cores, cpu.perSecond())
				}
			}
			use.Bytes = max(use.Bytes, window.highest(model.MemoryBytes).value)
			evidence.PeakUse[component] = use
			if database := window.highest(model.DatabaseBytes); database.known {
				raise(model.DataSize, database.value)
			}
			for input, signal := range map[model.SizeInput]model.Signal{
				model.RequestRate: model.APIRequests, model.SchedulingRate: model.PodBindings, model.WriteRate: model.StorageWrites,
			} {
				if rise := window.rise(signal); rise.known && component == model.APIServer {
					raise(input, rise.perSecond())
				}
			}
		}
	}
	evidence.Figures = SizeFigures(peaks, model.FromMetrics)
	return evidence
}

// Then adds the evidence of a later time: the higher peaks count, and the later signs.
func (e *SizeEvidence) Then(later SizeEvidence) {
	e.Figures = append(e.Figures, later.Figures...)
	if later.Undersized != nil {
		e.Undersized = later.Undersized
	}
	for component, use := range later.PeakUse {
		if e.PeakUse == nil {
			e.PeakUse = map[model.Component]ResourceUse{}
		}
		e.PeakUse[component] = ResourceUse{max(use.Cores, e.PeakUse[component].Cores), max(use.Bytes, e.PeakUse[component].Bytes)}
	}
}

// SizeFigures labels values with their source.
func SizeFigures(values map[model.SizeInput]float64, source model.SizeSource) []model.SizeFigure {
	var figures []model.SizeFigure
	for input, value := range values {
		figures = append(figures, model.SizeFigure{Input: input, Amount: model.Measure{Value: value, Unit: input.Unit()}, Source: source})
	}
	return figures
}

// CountFigures picks the inputs out of object counts by resource.
func CountFigures(objects map[string]int64, source model.SizeSource) []model.SizeFigure {
	values := map[model.SizeInput]float64{}
	for input, resource := range countedResources() {
		if count, known := objects[resource]; known {
			values[input] = float64(count)
		}
	}
	for _, count := range objects {
		values[model.AllObjects] += float64(count)
	}
	return SizeFigures(values, source)
}

func (v *Vitals) undersized(settings *model.HealthSettings, at model.Micros) map[model.Component][]string {
	signs, length := map[model.Component][]string{}, settings.WindowLength()
	check := func(component model.Component, title string, seconds, limit float64) {
		if seconds > limit {
			signs[component] = append(signs[component], fmt.Sprintf("%s %s, over %s",
				title, model.Measure{Value: seconds, Unit: model.InSeconds}, model.Measure{Value: limit, Unit: model.InSeconds}))
		}
	}
	for _, objective := range settings.Objectives() {
		if title, tells := map[model.ObjectiveID]string{
			model.APIServerP99: "request p99", model.EtcdWriteP99: "WAL fsync p99",
		}[objective.ID]; tells {
			check(objective.Component, title, v.valueOf(objective, at, length).value, objective.Threshold.Value)
		}
	}
	if attempts := v.window(model.Scheduler, at, length).histogramRise(model.SchedulingLatency); attempts != nil {
		check(model.Scheduler, "mean scheduling time", attempts.Sum/attempts.Count, slowMeanScheduling)
	}
	for _, own := range v.window(model.ControllerManager, at, length) {
		signs[model.ControllerManager] = append(signs[model.ControllerManager], own.growingQueues()...)
	}
	return signs
}

// growingQueues finds the queues that were deeper at the end of each third of the window than at its start.
func (p processScrapes) growingQueues() (signs []string) {
	const parts = 3
	if len(p) <= parts {
		return nil
	}
	depthAt := func(part int, queue string) float64 {
		for _, reading := range p[(len(p)-1)*part/parts].Readings {
			if reading.Signal == model.QueueDepth && reading.Key == queue {
				return reading.Value
			}
		}
		return 0
	}
	for _, last := range p[len(p)-1].Readings {
		growing := last.Signal == model.QueueDepth && last.Value >= depthAt(0, last.Key)+growingQueueItems
		for part := range parts {
			growing = growing && depthAt(part+1, last.Key) > depthAt(part, last.Key)
		}
		if growing {
			signs = append(signs, fmt.Sprintf("the %s queue grew from %.0f to %.0f", last.Key, depthAt(0, last.Key), last.Value))
		}
	}
	return signs
}
