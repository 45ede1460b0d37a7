package cpu

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/attribute/internal/sizes"
	"github.com/kubetoll/kubetoll/internal/model"
)

// The counters can tell only so many habits apart. The others share a term for each class.
const ownTerms = 32

// term is some work whose modelled cost is off by one unknown factor.
type term struct {
	key   uint64
	class class
	// resource is a hash of its name.
	resource uint32
	// weight is its modelled seconds.
	weight float64
	// sized is the share of that which rests on sizes, and doubt the variance of the logarithm of their correction.
	sized, doubt float64
	// strayed is the variance that a fit has found it to have beyond that. It is not stored.
	strayed float64
}

func (t *term) ownVariance() float64 { return ownVariance + t.doubt*t.sized*t.sized + t.strayed }

// The variances of the logarithms of the factors, by what they are shared with.
const (
	// machineVariance is shared by all, since hardware and releases differ.
	machineVariance = 0.4
	// splitVariance is shared by all fixed parts, and again by all sized ones.
	splitVariance = 0.03
	classVariance = 0.01
	// resourceVariance is shared by the sized parts of one resource.
	resourceVariance = 0.04
	ownVariance      = 0.02
	// Much besides the machine decides what an apiserver uses when idle: its heap, its extensions, its connections.
	idleVariance = 1.5
)

func covariance(a, b *term) float64 {
	shared := machineVariance
	if a.class == idling || b.class == idling {
		if a.class == b.class {
			shared += idleVariance
		}
		return shared
	}
	shared += splitVariance * (a.sized*b.sized + (1-a.sized)*(1-b.sized))
	if a.class == b.class {
		shared += classVariance
	}
	if a.resource == b.resource && a.resource != 0 {
		shared += resourceVariance * a.sized * b.sized
	}
	if a.key == b.key {
		shared += a.ownVariance()
	}
	return shared
}

// source is a habit, or all that is delivered to one resource's watchers.
type source struct {
	term
	habits []Habit
	// each is the seconds of one unit, and units gives their number in each window.
	each  [processes]float64
	units func(window int) float64
}

// design is a slot's terms, and the seconds that the model gives each in each window.
type design struct {
	terms   []term
	seconds [][processes][]float64
	// termOf is by habit.
	termOf []int
}

// designOf gives a term to each of the largest sources, and to those that earlier slots had one for.
func (hs *Habits) designOf(e *Estimate, earlier map[uint64]bool) *design {
	sources := hs.sourcesOf(e)
	slices.SortStableFunc(sources, func(a, b source) int { return cmp.Compare(b.weight, a.weight) })
	d := &design{termOf: make([]int, len(hs.all))}
	index := map[uint64]int{}
	for rank, s := range sources {
		if rank >= ownTerms && !earlier[s.key] && s.class != idling {
			s.key, s.resource = restOf(s.class), 0
		}
		i, known := index[s.key]
		if !known {
			i, index[s.key] = len(d.terms), len(d.terms)
			d.terms = append(d.terms, s.term)
			d.seconds = append(d.seconds, [processes][]float64{make([]float64, hs.windows), make([]float64, hs.windows)})
		} else {
			d.terms[i].join(&s.term)
		}
		for _, h := range s.habits {
			d.termOf[h] = i
		}
		for w := range hs.windows {
			units := s.units(w)
			d.seconds[i][apiserver][w] += units * s.each[apiserver]
			d.seconds[i][etcd][w] += units * s.each[etcd]
		}
	}
	return d
}

func (t *term) join(other *term) {
	if other.weight > 0 {
		t.weight += other.weight
		share := other.weight / t.weight
		t.sized += share * (other.sized - t.sized)
		t.doubt += share * (other.doubt - t.doubt)
	}
}

func (hs *Habits) sourcesOf(e *Estimate) []source {
	sources := make([]source, 0, len(hs.all)+1)
	watched := map[string][]Habit{}
	var resources []string
	for i, h := range hs.all {
		if h.class == watching {
			if watched[h.resource] == nil {
				resources = append(resources, h.resource)
			}
			watched[h.resource] = append(watched[h.resource], Habit(i))
			continue
		}
		counts, own := hs.countsOf(Habit(i)), &e.habits[i]
		s := source{term: own.term(&h), habits: []Habit{Habit(i)}, units: func(w int) float64 { return float64(counts[w]) }}
		for process := range processes {
			s.each[process] = own.modelled(process) / 1e6 / max(own.requests, 1)
		}
		sources = append(sources, s)
	}
	for _, name := range hs.meter.Watched() {
		if watched[name] == nil {
			resources = append(resources, name)
		}
	}
	for _, name := range resources {
		sources = append(sources, hs.deliveries(e, name, watched[name]))
	}
	return append(sources, hs.idleSource())
}

func (h *habitCost) term(of *habit) term {
	t := term{key: of.key, class: of.class, weight: (h.modelled(apiserver) + h.modelled(etcd)) / 1e6, doubt: h.variance}
	if of.resource != "" {
		t.resource = uint32(xxhash.Sum64String(of.resource))
	}
	if t.weight > 0 {
		t.sized = h.size * h.sized.total() / 1e6 / t.weight
	}
	return t
}

// deliveries follows the counter of watch events. A watch is charged when it ends, but works while it runs.
func (hs *Habits) deliveries(e *Estimate, resource string, habits []Habit) source {
	var all habitCost
	for _, h := range habits {
		own := &e.habits[h]
		all.sized.add(own.size, own.sized)
		all.units += own.units
	}
	counter := hs.meter.Events(resource)
	if counter != nil && all.units < 1 { // None that was sent anything ended in the slot.
		r := hs.usualResource(resource)
		all = habitCost{units: 1}
		hs.costs.priceEvents(&all.sized, &sizes.Work{Events: 1, Bytes: float32(r.profile.Bytes)}, r)
	}
	all.size, all.variance = 1, densityVariance
	s := source{term: all.term(&habit{key: xxhash.Sum64String(resource), class: watching, resource: resource}), habits: habits}
	if counter == nil {
		s.each = [processes]float64{all.modelled(apiserver) / 1e6, all.modelled(etcd) / 1e6}
		s.units = func(w int) float64 { return hs.secondsIn(w, hs.active) / max(1, seconds(hs.active)) }
		return s
	}
	s.each = [processes]float64{all.modelled(apiserver) / 1e6 / all.units, all.modelled(etcd) / 1e6 / all.units}
	s.units, s.weight = func(w int) float64 { return counter[w].Requests }, 0
	for _, window := range counter {
		s.weight += window.Requests * (s.each[apiserver] + s.each[etcd])
	}
	return s
}

func (hs *Habits) idleSource() source {
	idle := hs.costs.idle
	hs.placeEtcd(&idle)
	s := source{term: term{key: restOf(idling), class: idling}, units: func(w int) float64 { return hs.secondsIn(w, hs.slot) }}
	for process := range processes {
		s.each[process] = idle.cpu[process] / 1e6 * float64(max(1, hs.counter(process).Instances))
		s.weight += s.each[process] * seconds(hs.slot)
	}
	return s
}

// secondsIn is how much of a window lies in a period.
func (hs *Habits) secondsIn(w int, period model.Interval) float64 {
	window := hs.meter.Interval(w)
	return max(0, seconds(model.Interval{From: max(window.From, period.From), To: min(window.To, period.To)}))
}

func seconds(i model.Interval) float64 { return float64(i.To-i.From) / float64(model.Second) }
