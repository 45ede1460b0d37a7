package store

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/kubetoll/kubetoll/internal/model"
)

type scrapeRow struct {
	cluster string
	*model.Scrape
	cells, resources packedSeries
}

func (s *Store) writeScrapes(ctx context.Context, batches []model.Batch) error {
	var rows []scrapeRow
	for _, row := range factsOf(batches, func(b *model.Batch) []model.Scrape { return b.Scrapes }) {
		rows = append(rows, scrapeRow{
			row.cluster, row.fact, packSeries(row.fact.Cells, cellFields), packSeries(row.fact.Resources, resourceFields),
		})
	}
	if len(rows) == 0 {
		return nil
	}
	return s.insert(ctx, "scrapes",
		columnOf("cluster", rows, func(r *scrapeRow) string { return r.cluster }),
		columnOf("component", rows, func(r *scrapeRow) string { return string(r.Component) }),
		columnOf("instance", rows, func(r *scrapeRow) string { return r.Instance }),
		columnOf("at", rows, func(r *scrapeRow) int64 { return int64(r.At) }),
		columnOf("process_start", rows, func(r *scrapeRow) int64 { return int64(r.ProcessStart) }),
		columnOf("replicas", rows, func(r *scrapeRow) uint16 { return uint16(min(r.Replicas, math.MaxUint16)) }),
		columnOf("version", rows, func(r *scrapeRow) string { return r.Version }),
		columnOf("format", rows, func(*scrapeRow) uint8 { return scrapeFormat }),
		columnOf("cell_names", rows, func(r *scrapeRow) string { return r.cells.names }),
		columnOf("cell_values", rows, func(r *scrapeRow) string { return r.cells.values }),
		columnOf("resource_names", rows, func(r *scrapeRow) string { return r.resources.names }),
		columnOf("resource_values", rows, func(r *scrapeRow) string { return r.resources.values }),
		columnOf("histograms", rows, func(r *scrapeRow) string { return packHistograms(r.Histograms) }),
		columnOf("signals", rows, func(r *scrapeRow) []string {
			return fieldOf(r.Readings, func(v *model.Reading) string { return string(v.Signal) })
		}),
		columnOf("keys", rows, func(r *scrapeRow) []string {
			return fieldOf(r.Readings, func(v *model.Reading) string { return v.Key })
		}),
		columnOf("readings", rows, func(r *scrapeRow) []float64 {
			return fieldOf(r.Readings, func(v *model.Reading) float64 { return v.Value })
		}),
		columnOf("fullness", rows, func(r *scrapeRow) uint64 {
			return uint64(len(r.cells.values) + len(r.resources.values) + len(r.Readings) + len(r.Histograms) + r.Replicas)
		}),
	)
}

func fieldOf[Row, Value any](rows []Row, field func(*Row) Value) []Value {
	return columnOf("", rows, field).values.([]Value)
}

// Scrapes returns the interval's scrapes of the apiservers and etcd by time, with what attribution needs:
// cells, resources and the CPU counter.
func (s *Store) Scrapes(ctx context.Context, cluster string, interval model.Interval) ([]model.Scrape, error) {
	var cells, resources packedSeries
	var cpu []float64
	return s.readScrapes(ctx, scrapeQuery{
		columns: "cell_names, cell_values, resource_names, resource_values, " +
			"arrayFilter((reading, signal) -> signal = '" + string(model.CPUSeconds) + "', readings, signals)",
		into:      []any{&cells.names, &cells.values, &resources.names, &resources.values, &cpu},
		condition: "component IN ('apiserver', 'etcd')",
		unpack: func(scrape *model.Scrape, format uint8) error {
			var cellsErr, resourcesErr error
			scrape.Cells, cellsErr = unpackSeries(cells, cellFields)
			scrape.Resources, resourcesErr = unpackResources(resources, format)
			for _, seconds := range cpu {
				scrape.Readings = append(scrape.Readings, model.Reading{Signal: model.CPUSeconds, Value: seconds})
			}
			return errors.Join(cellsErr, resourcesErr)
		},
	}, cluster, interval)
}

// Vitals returns the interval's scrapes of every component by time, with their readings and histograms.
// Before wholeFrom they are thinned to each process's first scrape and its last in each step.
func (s *Store) Vitals(ctx context.Context, cluster string, interval model.Interval, step, wholeFrom model.Micros) ([]model.Scrape, error) {
	query := vitalsQuery()
	query.thin(interval, step, wholeFrom)
	return s.readScrapes(ctx, query, cluster, interval)
}

func vitalsQuery() scrapeQuery {
	var (
		histograms    string
		signals, keys []string
		readings      []float64
	)
	return scrapeQuery{
		columns: "histograms, signals, keys, readings", into: []any{&histograms, &signals, &keys, &readings}, condition: "true",
		unpack: func(scrape *model.Scrape, _ uint8) (err error) {
			if len(signals) != len(readings) || len(keys) != len(readings) {
				return errDamagedScrape
			}
			scrape.Readings = make([]model.Reading, len(readings))
			for i, value := range readings {
				scrape.Readings[i] = model.Reading{Signal: model.Signal(signals[i]), Key: keys[i], Value: value}
			}
			scrape.Histograms, err = unpackHistograms(histograms)
			return err
		},
	}
}

// PeakObjects returns the highest count of each resource that the interval's apiserver scrapes show.
// It looks at one scrape a step, and leaves out resources whose count was unknown, or zero and then unknown.
func (s *Store) PeakObjects(ctx context.Context, cluster string, interval model.Interval, step model.Micros) (map[string]int64, error) {
	var packed packedSeries
	peaks := map[string]int64{}
	query := scrapeQuery{
		columns: "resource_names, resource_values", into: []any{&packed.names, &packed.values}, condition: "component = 'apiserver'",
		unpack: func(_ *model.Scrape, format uint8) error {
			resources, err := unpackResources(packed, format)
			for _, resource := range resources {
				if name := model.GroupResource(resource.Group, resource.Resource); resource.Objects >= 0 {
					peaks[name] = max(peaks[name], resource.Objects)
				} else if peaks[name] == 0 {
					delete(peaks, name)
				}
			}
			return err
		},
	}
	query.thin(interval, step, interval.To)
	_, err := s.readScrapes(ctx, query, cluster, interval)
	return peaks, err
}

// scrapeQuery reads some of the packed columns.
type scrapeQuery struct {
	columns, condition string
	args, into         []any
	unpack             func(scrape *model.Scrape, format uint8) error
}

func (q *scrapeQuery) thin(interval model.Interval, step, wholeFrom model.Micros) {
	q.condition += ` AND (at >= ? OR (cluster, component, instance, at) IN (
		SELECT cluster, component, instance, arrayJoin(arrayPushBack(groupArray(last), min(first))) FROM (
			SELECT cluster, component, instance, process_start, min(at) AS first, max(at) AS last FROM scrapes
			WHERE ` + ofCluster + ` AND at >= ? AND at < ? GROUP BY cluster, component, instance, process_start, intDiv(at - 1, ?))
		GROUP BY cluster, component, instance, process_start))`
	q.args = append(q.args, int64(wholeFrom), int64(interval.From), int64(interval.To), int64(step))
}

func (s *Store) readScrapes(ctx context.Context, query scrapeQuery, cluster string, interval model.Interval) ([]model.Scrape, error) {
	byCluster, err := s.scrapesByCluster(ctx, query, cluster, interval)
	return byCluster[cluster], err
}

// scrapesByCluster reads one cluster's scrapes, or all clusters'.
func (s *Store) scrapesByCluster(ctx context.Context, query scrapeQuery, cluster string, interval model.Interval) (map[string][]model.Scrape, error) {
	var (
		owner, component, instance, version string
		at, processStart                    int64
		replicas                            uint16
		format                              uint8
		scrapes                             = map[string][]model.Scrape{}
	)
	into := append([]any{&owner, &component, &instance, &at, &processStart, &replicas, &version, &format}, query.into...)
	err := s.eachClusterRow(ctx, cluster, into, func() error {
		if format < 1 || format > scrapeFormat {
			return fmt.Errorf("a scrape is stored in format %d, which this release cannot read", format)
		}
		scrapes[owner] = append(scrapes[owner], model.Scrape{
			Component: model.Component(component), Instance: instance, At: model.Micros(at),
			ProcessStart: model.Micros(processStart), Replicas: int(replicas), Version: version,
		})
		return query.unpack(&scrapes[owner][len(scrapes[owner])-1], format)
	}, "SELECT cluster, component, instance, at, process_start, replicas, version, format, "+query.columns+
		" FROM scrapes FINAL WHERE "+ofCluster+" AND at >= ? AND at < ? AND "+query.condition+
		" ORDER BY cluster, at, component, instance, process_start",
		append([]any{int64(interval.From), int64(interval.To)}, query.args...)...)
	if err != nil {
		return nil, fmt.Errorf("read scrapes: %w", err)
	}
	for owner, own := range scrapes {
		scrapes[owner] = settleInstances(own)
	}
	return scrapes, nil
}

// ScrapedSpan returns the time from the interval's first scrape to just after its last, or zero. An
// empty component stands for any.
func (s *Store) ScrapedSpan(ctx context.Context, cluster string, component model.Component, interval model.Interval) (model.Interval, error) {
	var first, last int64
	var span model.Interval
	err := s.eachClusterRow(ctx, cluster, []any{new(string), &first, &last}, func() error {
		span = model.Interval{From: model.Micros(first), To: model.Micros(last + 1)}
		return nil
	}, "SELECT cluster, min(at), max(at) FROM scrapes WHERE "+ofCluster+" AND (component = ? OR ? = '') AND at >= ? AND at < ? GROUP BY cluster",
		string(component), string(component), int64(interval.From), int64(interval.To))
	if err != nil {
		return model.Interval{}, fmt.Errorf("find the last scrape: %w", err)
	}
	return span, nil
}

// ScrapedClusters lists the clusters that have scrapes, by name.
func (s *Store) ScrapedClusters(ctx context.Context) ([]string, error) {
	var clusters []string
	if err := s.conn.QueryRow(ctx, "SELECT arraySort(groupUniqArray(cluster)) FROM scrapes").Scan(&clusters); err != nil {
		return nil, fmt.Errorf("list the scraped clusters: %w", err)
	}
	return clusters, nil
}
