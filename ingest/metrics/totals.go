package metrics

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// maxSeries is far above a cluster with a thousand custom resources.
	maxSeries  = 200_000
	maxBuckets = 200
	maxValue   = 1 << 62 / maxSeries * 1000
)

// totals gathers the samples of one scrape.
type totals struct {
	known            map[string]adder
	at, processStart model.Micros
	started          bool
	version          string
	cells            map[model.Cell]*model.CellTotals
	lastCell         *model.CellTotals
	resources        map[resourceKey]*model.ResourceTotals
	readings         map[readingKey]float64
	histograms       map[model.Signal]*histogram
	unknown          unknownGauges
}

type resourceKey struct{ group, resource string }

type readingKey struct {
	signal model.Signal
	key    string
}

func newTotals() *totals {
	return &totals{
		known:      knownSeries(),
		cells:      map[model.Cell]*model.CellTotals{},
		resources:  map[resourceKey]*model.ResourceTotals{},
		readings:   map[readingKey]float64{},
		histograms: map[model.Signal]*histogram{},
	}
}

func (t *totals) adderFor(name []byte) adder { return t.known[string(name)] }

func (t *totals) ignores(line []byte) bool {
	name := metricName(line)
	return len(name) < len(line) && (line[0] == '#' || t.adderFor(name) == nil || strings.HasPrefix(string(name), "workqueue_"))
}

func (t *totals) add(add adder, s *sample) error {
	// NaN is Prometheus's mark for a series that has gone.
	if math.IsNaN(s.value) {
		return nil
	}
	if s.value < -1 || s.value > maxValue {
		return fmt.Errorf("the value %g is out of range", s.value)
	}
	t.at = max(t.at, s.at)
	add(t, s)
	if len(t.cells)+len(t.resources)+len(t.readings) > maxSeries {
		return fmt.Errorf("the scrape is over the limit of %d series", maxSeries)
	}
	return nil
}

func (t *totals) cell(s *sample) *model.CellTotals {
	// A histogram's lines follow each other, so most samples are for the cell before.
	if last := t.lastCell; last != nil && s.is("resource", last.Resource) && s.is("verb", last.Verb) &&
		s.is("scope", last.Scope) && s.is("subresource", last.Subresource) && s.is("group", last.Group) {
		return last
	}
	key := model.Cell{
		Verb: s.label("verb"), Group: s.label("group"), Resource: s.label("resource"),
		Subresource: s.label("subresource"), Scope: s.label("scope"),
	}
	if t.cells[key] == nil {
		t.cells[key] = &model.CellTotals{Cell: key}
	}
	t.lastCell = t.cells[key]
	return t.lastCell
}

// stored finds a storage gauge's resource. The older metric names it as "deployments.apps".
func (t *totals) stored(s *sample) *model.ResourceTotals {
	resource, group, dotted := strings.Cut(s.label("resource"), ".")
	if !dotted {
		group = s.label("group")
	}
	return t.resource(resourceKey{group, resource})
}

// watched finds a watch counter's resource. Before Kubernetes 1.34 these are labelled by kind.
func (t *totals) watched(s *sample) *model.ResourceTotals {
	resource := s.label("resource")
	if resource == "" {
		resource = resourceOfKind(s.label("kind"))
	}
	return t.resource(resourceKey{s.label("group"), resource})
}

// resourceOfKind follows the naming convention, which all built-in resources and nearly all others keep.
func resourceOfKind(kind string) string {
	name := strings.ToLower(kind)
	stem, endsInY := strings.CutSuffix(name, "y")
	switch {
	case name == "" || name == "endpoints":
		return name
	case endsInY && stem != "" && !strings.ContainsAny(stem[len(stem)-1:], "aeiou"):
		return stem + "ies"
	case strings.HasSuffix(name, "s"), strings.HasSuffix(name, "x"), strings.HasSuffix(name, "ch"), strings.HasSuffix(name, "sh"):
		return name + "es"
	}
	return name + "s"
}

func (t *totals) resource(key resourceKey) *model.ResourceTotals {
	if t.resources[key] == nil {
		t.resources[key] = &model.ResourceTotals{
			Group: key.group, Resource: key.resource,
			Objects: -1, StoredBytes: -1, WatchEvents: -1, SizedEvents: -1, SizedEventBytes: -1,
		}
	}
	return t.resources[key]
}

type histogram struct {
	atMost map[float64]float64
	sum    float64
}

func (t *totals) histogram(signal model.Signal) *histogram {
	if t.histograms[signal] == nil {
		t.histograms[signal] = &histogram{atMost: map[float64]float64{}}
	}
	return t.histograms[signal]
}

func (h *histogram) addBucket(s *sample) {
	bound, err := strconv.ParseFloat(string(s.raw("le")), 64)
	if _, known := h.atMost[bound]; err == nil && bound >= 0 && (known || len(h.atMost) < maxBuckets) {
		h.atMost[bound] += s.value
	}
}

func (t *totals) has(signal model.Signal) bool {
	for key := range t.readings {
		if key.signal == signal {
			return true
		}
	}
	return t.histograms[signal] != nil
}

// component tells whose scrape this is. Every Kubernetes component has work queues, so they come last.
func (t *totals) component() model.Component {
	switch {
	case len(t.cells) > 0 || len(t.resources) > 0 || t.has(model.APILatency):
		return model.APIServer
	case t.has(model.LeaderChanges) || t.has(model.WALFsyncLatency):
		return model.Etcd
	case t.has(model.PendingPods) || t.has(model.ScheduleAttempts) || t.has(model.SchedulingLatency):
		return model.Scheduler
	case t.has(model.QueueDepth) || t.has(model.ReconcileLatency):
		return model.ControllerManager
	}
	return ""
}

// scrape puts the totals in order. The component is told from the series, unless it is given.
func (t *totals) scrape(component model.Component) (model.Scrape, error) {
	scrape := model.Scrape{Component: cmp.Or(component, t.component()), At: t.at, ProcessStart: t.processStart, Version: t.version}
	if scrape.Component == "" {
		return scrape, errors.New("no metrics of an apiserver, etcd, scheduler or controller manager were found")
	}
	for _, cell := range t.cells {
		scrape.Cells = append(scrape.Cells, *cell)
	}
	slices.SortFunc(scrape.Cells, func(a, b model.CellTotals) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource),
			cmp.Compare(a.Subresource, b.Subresource), cmp.Compare(a.Verb, b.Verb), cmp.Compare(a.Scope, b.Scope))
	})
	for _, resource := range t.resources {
		scrape.Resources = append(scrape.Resources, *resource)
	}
	slices.SortFunc(scrape.Resources, func(a, b model.ResourceTotals) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource))
	})
	// Only the controller manager's queues are reconcile loops.
	reconciles := scrape.Component == model.ControllerManager
	for key, value := range t.readings {
		if reconciles || key.signal != model.QueueDepth && key.signal != model.QueueRetries && key.signal != model.QueueWork {
			scrape.Readings = append(scrape.Readings, model.Reading{Signal: key.signal, Key: key.key, Value: value})
		}
	}
	slices.SortFunc(scrape.Readings, func(a, b model.Reading) int {
		return cmp.Or(cmp.Compare(a.Signal, b.Signal), cmp.Compare(a.Key, b.Key))
	})
	for _, signal := range slices.Sorted(maps.Keys(t.histograms)) {
		if found := t.histograms[signal]; len(found.atMost) > 1 && (reconciles || signal != model.ReconcileLatency) {
			scrape.Histograms = append(scrape.Histograms, found.export(signal))
		}
	}
	return scrape, nil
}

func (h *histogram) export(signal model.Signal) model.Histogram {
	exported := model.Histogram{Signal: signal, Sum: h.sum}
	for _, bound := range slices.Sorted(maps.Keys(h.atMost)) {
		exported.Count = max(exported.Count, h.atMost[bound])
		if !math.IsInf(bound, 1) {
			exported.Bounds, exported.AtMost = append(exported.Bounds, bound), append(exported.AtMost, h.atMost[bound])
		}
	}
	return exported
}
