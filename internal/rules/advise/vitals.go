package advise

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Vitals holds a cluster's scrapes, arranged to be read a window at a time.
type Vitals struct {
	processes map[model.Component][]processScrapes
}

// processScrapes are one process's, by time. Its counters never fall.
type processScrapes []*model.Scrape

// NewVitals takes scrapes in order of time.
func NewVitals(scrapes []model.Scrape) *Vitals {
	type process struct {
		component model.Component
		instance  string
		start     model.Micros
	}
	v, index := &Vitals{processes: map[model.Component][]processScrapes{}}, map[process]int{}
	for i := range scrapes {
		scrape := &scrapes[i]
		key := process{scrape.Component, scrape.Instance, scrape.ProcessStart}
		if _, known := index[key]; !known {
			index[key] = len(v.processes[key.component])
			v.processes[key.component] = append(v.processes[key.component], nil)
		}
		own := &v.processes[key.component][index[key]]
		*own = append(*own, scrape)
	}
	return v
}

// scrapeWindow is the scrapes of one component's processes in a stretch of time.
type scrapeWindow []processScrapes

// baselineLookBack is how far before a window its baseline may lie, as in Prometheus. It must not shrink
// with the window: scrapes come at their own pace, and are lost just when a component is slow.
const baselineLookBack = 5 * model.Minute

// window returns the scrapes up to end. Each process's scrape just before the window is its baseline,
// so that windows that follow each other miss nothing.
func (v *Vitals) window(component model.Component, end, length model.Micros) scrapeWindow {
	var window scrapeWindow
	for _, own := range v.processes[component] {
		from := sort.Search(len(own), func(i int) bool { return own[i].At > end-length })
		to := sort.Search(len(own), func(i int) bool { return own[i].At > end })
		if from == to {
			continue
		}
		if from > 0 && own[from-1].At >= end-length-max(baselineLookBack, length/2) {
			from--
		}
		window = append(window, own[from:to])
	}
	return window
}

// ends returns a process's first and last scrapes that pass, or nil if fewer than two do.
func (p processScrapes) ends(has func(*model.Scrape) bool) (first, last *model.Scrape) {
	// A scheduler's series appear with its first attempt, so their absence means zero. Elsewhere it
	// means that they were filtered out.
	passes := func(s *model.Scrape) bool { return s.Component == model.Scheduler || has(s) }
	from, to := slices.IndexFunc(p, passes), len(p)-1
	for from >= 0 && !passes(p[to]) {
		to--
	}
	if from < 0 || from == to {
		return nil, nil
	}
	return p[from], p[to]
}

func hasSignal(signal model.Signal) func(*model.Scrape) bool {
	return func(s *model.Scrape) bool {
		_, found := s.Total(signal)
		return found
	}
}

// counterRise is how much a counter rose in a window.
type counterRise struct {
	known   bool
	total   float64
	byKey   map[string]float64
	covered model.Interval
}

func (r counterRise) perSecond() float64 {
	return r.total / (float64(r.covered.To-r.covered.From) / float64(model.Second))
}

func (w scrapeWindow) rise(signal model.Signal) counterRise {
	rise := counterRise{byKey: map[string]float64{}, covered: model.Interval{From: model.LatestTime}}
	for _, own := range w {
		first, last := own.ends(hasSignal(signal))
		if first == nil || first.At == last.At {
			continue
		}
		rise.known = true
		rise.covered = model.Interval{From: min(rise.covered.From, first.At), To: max(rise.covered.To, last.At)}
		before := map[string]float64{}
		for _, reading := range first.Readings {
			if reading.Signal == signal {
				before[reading.Key] = reading.Value
			}
		}
		for _, reading := range last.Readings {
			if step := reading.Value - before[reading.Key]; reading.Signal == signal && step > 0 {
				rise.total, rise.byKey[reading.Key] = rise.total+step, rise.byKey[reading.Key]+step
			}
		}
	}
	return rise
}

// latest returns the last scrape of each process that is still being scraped.
func (w scrapeWindow) latest() []*model.Scrape {
	byInstance, newest := map[string]*model.Scrape{}, model.Micros(0)
	for _, own := range w {
		last := own[len(own)-1]
		if known := byInstance[last.Instance]; known == nil || known.At < last.At {
			byInstance[last.Instance] = last
		}
		newest = max(newest, last.At)
	}
	var latest []*model.Scrape
	for _, scrape := range byInstance {
		if scrape.At >= newest-model.Minute {
			latest = append(latest, scrape)
		}
	}
	slices.SortFunc(latest, func(a, b *model.Scrape) int { return cmp.Compare(a.Instance, b.Instance) })
	return latest
}

// histogramRise sums what a histogram observed in a window over all processes, or returns nil.
func (w scrapeWindow) histogramRise(signal model.Signal) *model.Histogram {
	var sum *model.Histogram
	var parts [][2]*model.Histogram
	for _, own := range w {
		first, last := own.ends(func(s *model.Scrape) bool { return s.Histogram(signal) != nil })
		if first == nil {
			continue
		}
		empty := &model.Histogram{}
		before, after := cmp.Or(first.Histogram(signal), empty), cmp.Or(last.Histogram(signal), empty)
		sum = cmp.Or(sum, &model.Histogram{Signal: signal})
		if after.Count > before.Count {
			sum.Bounds = append(sum.Bounds, after.Bounds...)
			sum.Count, sum.Sum = sum.Count+after.Count-before.Count, sum.Sum+after.Sum-before.Sum
			parts = append(parts, [2]*model.Histogram{before, after})
		}
	}
	if sum == nil {
		return nil
	}
	// Replicas' bounds differ during an upgrade.
	slices.Sort(sum.Bounds)
	sum.Bounds = slices.Compact(sum.Bounds)
	sum.AtMost = make([]float64, len(sum.Bounds))
	for i, bound := range sum.Bounds {
		for _, part := range parts {
			sum.AtMost[i] += max(0, countAtMost(part[1], bound)-countAtMost(part[0], bound))
		}
	}
	return sum
}

func countAtMost(h *model.Histogram, bound float64) float64 {
	if above := sort.Search(len(h.Bounds), func(i int) bool { return h.Bounds[i] > bound }); above > 0 {
		return h.AtMost[above-1]
	}
	return 0
}

// quantile interpolates within a bucket, as Prometheus's histogram_quantile does. It is NaN without observations.
func quantile(q float64, h *model.Histogram) float64 {
	if h.Count == 0 || len(h.Bounds) == 0 {
		return math.NaN()
	}
	rank := q * h.Count
	var lower, below float64
	for i, upper := range h.Bounds {
		if h.AtMost[i] >= rank {
			return lower + (upper-lower)*(rank-below)/(h.AtMost[i]-below)
		}
		lower, below = upper, max(below, h.AtMost[i])
	}
	return lower
}
