package store

import (
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestComponentsAreMeasuredThroughRestartsAndGaps(t *testing.T) {
	var scrapes []model.Scrape
	// run scrapes a process each minute, from one minute after noon to another.
	run := func(component model.Component, instance string, from, to model.Micros, cores float64, replicas int) {
		for minute := from; minute <= to; minute++ {
			scrapes = append(scrapes, model.Scrape{
				Component: component, Instance: instance, At: noon + minute*model.Minute, ProcessStart: noon + (from-1)*model.Minute, Replicas: replicas,
				Readings: []model.Reading{{Signal: model.AuditEvents, Value: 1e6 * float64(minute)}, {Signal: model.CPUSeconds, Value: 1 + 60*cores*float64(minute-from)}},
			})
		}
	}
	// Two of four replicas were reached, and the period ends before their scrapes do.
	run(model.APIServer, "a", 0, 90, 1, 4)
	run(model.APIServer, "b", 0, 90, 2, 4)
	run(model.Scheduler, "leader", 0, 10, 0.25, 2)
	run(model.Scheduler, "leader", 30, 40, 0.75, 2)
	run(model.ControllerManager, "stalled", 0, 40, 0, 1)
	scrapes = append(scrapes,
		model.Scrape{Component: model.Etcd, Instance: "hidden", At: noon, ProcessStart: noon},
		model.Scrape{Component: model.Etcd, Instance: "hidden", At: noon + model.Minute, ProcessStart: noon})
	eachProtocol(t, func(t *testing.T, s *Store) {
		writeTwice(t, s, model.Batch{Scrapes: scrapes})
		expectRead(t, map[model.Component]model.ComponentCPU{
			model.APIServer: {Cores: 6, Covered: 59 * model.Minute}, model.Scheduler: {Cores: 0.5, Covered: 20 * model.Minute},
		})(s.componentCPU(t.Context(), "prod", noonHour()))
	})
}
