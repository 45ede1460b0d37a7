package store

import (
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// componentCPU measures each component over a period. Counters only rise, so it reads just the first and the last
// scrape of each process. It leaves out a component whose counter is missing or stands still.
func (s *Store) componentCPU(ctx context.Context, cluster string, period model.Interval) (map[model.Component]model.ComponentCPU, error) {
	var seconds float64
	scrapes, err := s.readScrapes(ctx, scrapeQuery{
		columns: "readings[indexOf(signals, " + stringLiteral(string(model.CPUSeconds)) + ")]", into: []any{&seconds},
		condition: `(cluster, component, instance, at) IN (SELECT cluster, component, instance, arrayJoin([min(at), max(at)]) FROM scrapes
			WHERE ` + ofCluster + ` AND at >= ? AND at < ? GROUP BY cluster, component, instance, process_start)`,
		args: []any{int64(period.From), int64(period.To)},
		unpack: func(scrape *model.Scrape, _ uint8) error {
			scrape.Readings = []model.Reading{{Signal: model.CPUSeconds, Value: seconds}}
			return nil
		},
	}, cluster, period)
	var used map[model.Component]model.ComponentCPU
	for _, component := range model.Components() {
		if own := cpuOf(component, scrapes); own.Cores > 0 {
			if used == nil {
				used = map[model.Component]model.ComponentCPU{}
			}
			used[component] = own
		}
	}
	return used, err
}

// cpuOf takes scrapes by time, with CPU as their one reading.
func cpuOf(component model.Component, scrapes []model.Scrape) model.ComponentCPU {
	type process struct {
		instance string
		start    model.Micros
	}
	var (
		last              = map[process]*model.Scrape{}
		spans             []model.Interval
		seconds, replicas float64
	)
	for i := range scrapes {
		scrape := &scrapes[i]
		if scrape.Component != component {
			continue
		}
		key := process{scrape.Instance, scrape.ProcessStart}
		if before := last[key]; before != nil && before.Readings[0].Value > 0 && scrape.Readings[0].Value > before.Readings[0].Value {
			span := model.Interval{From: before.At, To: scrape.At}
			spans, seconds = append(spans, span), seconds+scrape.Readings[0].Value-before.Readings[0].Value
			replicas += float64(scrape.Replicas) * float64(span.To-span.From)
		}
		last[key] = scrape
	}
	if len(spans) == 0 {
		return model.ComponentCPU{}
	}
	slices.SortFunc(spans, func(a, b model.Interval) int { return int(a.From - b.From) })
	var seen, covered, through model.Micros
	for _, span := range spans {
		seen += span.To - span.From
		covered, through = covered+max(0, span.To-max(span.From, through)), max(through, span.To)
	}
	cores := seconds * float64(model.Second) / float64(covered)
	// These share their load, so a replica that was not reached used as much as the others. A standby does not.
	if component == model.APIServer || component == model.Etcd {
		cores *= max(1, replicas/float64(seen)*float64(covered)/float64(seen))
	}
	return model.ComponentCPU{Cores: cores, Covered: covered}
}
