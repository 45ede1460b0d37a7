package cpu

import (
	"iter"
	"math"

	"github.com/kubetoll/kubetoll/attribute/internal/sizes"
	"github.com/kubetoll/kubetoll/internal/model"
)

// The variances of the logarithms of what the table cannot know: how dense an object's bytes are,
// whether a consistent list was read from etcd, and how much a compressed body held.
const densityVariance, sourceVariance, gzipVariance = 0.15, 0.3, 0.6

// Load is some requests that cost about the same.
type Load struct {
	Call
	Habit     Habit
	Requests  int64
	Work      sizes.Work
	Durations sizes.Durations
}

// Loads gives all of a slot's, always in the same order.
type Loads = iter.Seq[*Load]

// Estimate is what a slot's requests cost.
type Estimate struct {
	// Fit is zero, but for its faults, if no CPU was measured.
	Fit model.CPUFit
	// Unexplained is the microseconds that were measured and that no request explains, by quarter-hour.
	Unexplained []float64

	loads  []pricedLoad
	habits []habitCost
	// sheet is what the slot's counters teach, or nil.
	sheet *sheet
}

type pricedLoad struct {
	habit        Habit
	fixed, sized [processes]float32
}

// habitCost sums up a habit's loads, and holds the corrections to them.
type habitCost struct {
	price
	// units counts the requests, or the events of watches.
	requests, units float64
	timing          timing
	// size corrects the sized part, and variance is that of its logarithm.
	size, variance float64
	// factors correct the whole.
	factors [processes]float64
	// calibrated has a bit for each quarter-hour whose requests were mostly in measured windows.
	calibrated uint64
}

// modelled is the microseconds of all its requests, before the fit.
func (h *habitCost) modelled(process int) float64 {
	return h.fixed.cpu[process] + h.size*h.sized.cpu[process]
}

// Estimate prices the loads. It may be called again, with other sizes and more that was learned.
func (hs *Habits) Estimate(loads Loads, learned *Learned) *Estimate {
	e := &Estimate{habits: make([]habitCost, len(hs.all))}
	resources := hs.resourcesOf(loads)
	for load := range loads {
		r := resources[load.Op.Stored]
		p := hs.costs.price(&load.Call, &load.Work, r)
		priced := pricedLoad{habit: load.Habit}
		for _, part := range [...]*cost{&p.fixed, &p.sized} {
			hs.placeEtcd(part)
		}
		for process := range processes {
			priced.fixed[process], priced.sized[process] = float32(p.fixed.cpu[process]), float32(p.sized.cpu[process])
		}
		e.loads = append(e.loads, priced)
		e.habits[load.Habit].add(load, &p, r)
	}
	pace := hs.paceOf(e.habits)
	for i := range e.habits {
		h := &e.habits[i]
		h.size, h.variance, h.factors = 1, h.variance/math.Max(h.sized.total(), 1e-9), [processes]float64{1, 1}
		pace.weigh(h, hs.all[i].class)
	}
	hs.calibrate(e, learned)
	hs.settle(e)
	return e
}

func (hs *Habits) placeEtcd(c *cost) {
	if hs.meter.EtcdInside {
		c.cpu = [processes]float64{apiserver: c.total()}
	}
}

// add leaves variance weighted by the sized part.
func (h *habitCost) add(load *Load, p *price, r *resource) {
	requests := float64(load.Requests)
	h.fixed.add(requests, p.fixed)
	h.sized.add(requests, p.sized)
	h.requests += requests
	h.units += requests * float64(load.Work.Events+load.Work.Returned)
	variance := math.Min(float64(load.Work.Variance), 3) + densityVariance + float64(load.Work.Compressed)*gzipVariance
	if load.Op.Verb == "list" && !load.Op.FromCache && !r.counted {
		variance += sourceVariance
	}
	h.variance += requests * p.sized.total() * variance
	h.timing.add(load.Durations, p)
}

// Each is the microseconds of one request of a load, by its place among the loads.
func (e *Estimate) Each(load int) (micros float64) {
	priced := &e.loads[load]
	h := &e.habits[priced.habit]
	for process := range processes {
		micros += h.factors[process] * (float64(priced.fixed[process]) + h.size*float64(priced.sized[process]))
	}
	return micros
}

// Calibrated reports whether measured CPU stands behind a habit's cost in a quarter-hour.
func (e *Estimate) Calibrated(h Habit, quarter int) bool {
	return e.habits[h].calibrated>>quarter&1 != 0
}
