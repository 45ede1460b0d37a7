package metrics

import (
	"bytes"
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
	maxSum     = 1 << 62
)

// totals gathers the samples of one scrape.
type totals struct {
	known            map[string]adder
	at, processStart model.Micros
	// mayBeNegative is set by the adder of a gauge that can be.
	mayBeNegative bool
	sum           float64
	started       bool
	version       string
	cells         map[model.Cell]*model.CellTotals
	lastCell      *model.CellTotals
	resources     map[resourceKey]*model.ResourceTotals
	byPrefix      map[string]*model.ListTotals
	readings      map[readingKey]float64
	histograms    map[model.Signal]*histogram
	unknown       unknownGauges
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
		byPrefix:   map[string]*model.ListTotals{},
		readings:   map[readingKey]float64{},
		histograms: map[model.Signal]*histogram{},
	}
}

func (t *totals) adderFor(name []byte) adder { return t.known[string(name)] }

// canSpare reports whether the scrape is whole enough without its last line, which may be cut off.
func (t *totals) canSpare(line []byte) bool {
	return t.started && (t.adderFor(metricName(line)) == nil || bytes.HasPrefix(line, []byte("workqueue_work_duration_seconds_count")))
}

func (t *totals) add(add adder, s *sample) error {
	// NaN is Prometheus's mark for a series that has gone.
	if math.IsNaN(s.value) {
		return nil
	}
	t.at, t.mayBeNegative = max(t.at, s.at), false
	add(t, s)
	// The sum is bounded, so that no counter can overflow.
	if t.sum += math.Abs(s.value); s.value < 0 && !t.mayBeNegative || t.sum > maxSum {
		return fmt.Errorf("the value %g is out of range", s.value)
	}
	if len(t.cells)+len(t.resources)+len(t.byPrefix)+len(t.readings) > maxSeries {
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

// cached finds a resource's cache list counters. Before Kubernetes 1.34 these are labelled by the prefix of its keys in etcd.
func (t *totals) cached(s *sample) *model.ListTotals {
	prefix := strings.Trim(s.label("resource_prefix"), "/")
	if prefix == "" {
		return &t.stored(s).Cache
	}
	if t.byPrefix[prefix] == nil {
		t.byPrefix[prefix] = &model.ListTotals{}
	}
	return t.byPrefix[prefix]
}

// placePrefixes gives the counters of each prefix to the resource that other series name in full.
func (t *totals) placePrefixes() {
	irregular := map[resourceKey]string{
		{"", "nodes"}: "minions", {"", "services"}: "services/specs", {"", "endpoints"}: "services/endpoints",
		{"", "replicationcontrollers"}: "controllers", {"networking.k8s.io", "ingresses"}: "ingress",
	}
	for key, resource := range t.resources {
		prefix := key.group + "/" + key.resource
		// The prefix of a built-in resource has no group.
		if builtIn := !strings.Contains(key.group, ".") || strings.HasSuffix(key.group, ".k8s.io"); builtIn && t.byPrefix[prefix] == nil {
			prefix = cmp.Or(irregular[key], key.resource)
		}
		if counted := t.byPrefix[prefix]; counted != nil {
			resource.Cache = *counted
		}
	}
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
	for _, component := range []model.Component{model.APIServer, model.Etcd, model.Scheduler, model.ControllerManager} {
		if t.holds(component) {
			return component
		}
	}
	return ""
}

func (t *totals) holds(component model.Component) bool {
	switch component {
	case model.APIServer:
		return len(t.cells) > 0 || len(t.resources) > 0 || t.has(model.APILatency)
	case model.Etcd:
		return t.has(model.LeaderChanges) || t.has(model.WALFsyncLatency)
	case model.Scheduler:
		return t.has(model.PendingPods) || t.has(model.ScheduleAttempts) || t.has(model.SchedulingLatency)
	}
	return t.has(model.QueueDepth) || t.has(model.ReconcileLatency)
}

// scrape puts the totals in order. If a component is expected, the series must be its own.
func (t *totals) scrape(expected model.Component) (model.Scrape, error) {
	scrape := model.Scrape{Component: t.component(), At: t.at, ProcessStart: t.processStart, Version: t.version}
	switch {
	case expected != "" && t.holds(expected):
		// Distributions such as k3s run every component in one process.
		scrape.Component = expected
	case (expected == model.ControllerManager || expected == model.Scheduler) && t.version != "" && !t.holds(model.APIServer):
		// A standby, or one that has had no work, has none of its own series yet.
		scrape.Component = expected
	case expected != "":
		return scrape, fmt.Errorf("none of the %s's metrics were found", expected)
	case scrape.Component == "":
		return scrape, errors.New("no metrics of an apiserver, etcd, scheduler or controller manager were found")
	}
	for _, cell := range t.cells {
		scrape.Cells = append(scrape.Cells, *cell)
	}
	slices.SortFunc(scrape.Cells, func(a, b model.CellTotals) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource),
			cmp.Compare(a.Subresource, b.Subresource), cmp.Compare(a.Verb, b.Verb), cmp.Compare(a.Scope, b.Scope))
	})
	t.placePrefixes()
	for _, resource := range t.resources {
		scrape.Resources = append(scrape.Resources, *resource)
	}
	slices.SortFunc(scrape.Resources, func(a, b model.ResourceTotals) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource))
	})
	scrape.Readings = t.sortedReadings(scrape.Component)
	for _, signal := range slices.Sorted(maps.Keys(t.histograms)) {
		if found := t.histograms[signal]; len(found.atMost) > 1 && belongs(signal, scrape.Component) {
			scrape.Histograms = append(scrape.Histograms, found.export(signal))
		}
	}
	return scrape, nil
}

// sortedReadings keeps one zero for a signal whose every key is zero, and drops other zeros: most queues are idle.
func (t *totals) sortedReadings(component model.Component) []model.Reading {
	var readings []model.Reading
	nonZero := map[model.Signal]bool{}
	for key, value := range t.readings {
		if belongs(key.signal, component) {
			nonZero[key.signal] = nonZero[key.signal] || value != 0
			if value != 0 {
				readings = append(readings, model.Reading{Signal: key.signal, Key: key.key, Value: value})
			}
		}
	}
	for signal, found := range nonZero {
		if !found {
			readings = append(readings, model.Reading{Signal: signal})
		}
	}
	slices.SortFunc(readings, func(a, b model.Reading) int {
		return cmp.Or(cmp.Compare(a.Signal, b.Signal), cmp.Compare(a.Key, b.Key))
	})
	return readings
}

// belongs drops the work queues of other components than the controller manager, which are no reconcile loops.
func belongs(signal model.Signal, component model.Component) bool {
	ofQueues := []model.Signal{model.QueueDepth, model.QueueRetries, model.QueueWork, model.ReconcileLatency}
	return component == model.ControllerManager || !slices.Contains(ofQueues, signal)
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
