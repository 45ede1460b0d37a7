package cpu

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/kubetoll/kubetoll/attribute/internal/meter"
)

func (hs *Habits) counter(process int) *meter.CPU {
	if process == etcd {
		return &hs.meter.Etcd
	}
	return &hs.meter.APIServer
}

// calibrate sets the habits' factors from what was learned, and then from the slot's own counters.
func (hs *Habits) calibrate(e *Estimate, learned *Learned) {
	earlier := learned.merged()
	if !hs.Metered() && earlier == nil {
		return
	}
	d := hs.designOf(e, earlier.keys())
	own := &sheet{terms: d.terms}
	var overall [processes]float64
	for process := range processes {
		observations := hs.observations(d, process)
		logs, eq := solve(d.terms, earlier, process, observations)
		factors := exp(logs)
		switch {
		case len(observations) > 0:
			own.pages[process], e.sheet = pageOf(eq, logs), own
			e.noteMisfit(observations, factors)
		case process == etcd && !earlier.covers(etcd): // It runs on much the same hardware.
			factors.ScaleVec(overall[apiserver], factors)
		}
		overall[process] = d.apply(e, process, factors)
	}
}

// solve returns the logarithms of the terms' factors, and the observations' equations.
// Each round lets the terms that the model had plainly wrong stray further from it.
func solve(own []term, earlier *sheet, process int, observations []observation) (logs *mat.VecDense, eq equations) {
	const rounds = 4
	terms, places := earlier.beside(own)
	for range rounds {
		prior := priorOf(terms[:len(own)])
		known := prior
		if earlier.covers(process) {
			known = earlier.pages[process].update(terms, places, len(own))
		}
		if logs = known.mean; len(observations) > 0 {
			logs, eq = fit(known, observations)
		}
		if !prior.loosen(terms[:len(own)], logs) {
			break
		}
	}
	return logs, eq
}

// observations are of the windows that the log holds whole.
func (hs *Habits) observations(d *design, process int) (all []observation) {
	counter, logged, joined := hs.counter(process), hs.logged(), 0
	together := 1
	if counter.Blurred {
		together = 4
	}
	for w := range hs.windows {
		if window := hs.meter.Interval(w); !counter.Known[w] || window.From < logged.From || window.To > logged.To {
			joined = 0
			continue
		}
		if joined%together == 0 {
			all = append(all, observation{modelled: mat.NewVecDense(len(d.terms), nil)})
		}
		o := &all[len(all)-1]
		o.measured, joined = o.measured+counter.Seconds[w], joined+1
		for i := range d.terms {
			o.modelled.SetVec(i, o.modelled.AtVec(i)+d.seconds[i][process][w])
		}
	}
	return all
}

// apply gives each habit its term's factor, and returns their mean.
func (d *design) apply(e *Estimate, process int, factors *mat.VecDense) float64 {
	modelled, fitted := 1e-9, 1e-9
	for i := range e.habits {
		h := &e.habits[i]
		h.factors[process] = factors.AtVec(d.termOf[i])
		modelled, fitted = modelled+h.modelled(process), fitted+h.modelled(process)*h.factors[process]
	}
	return fitted / modelled
}

func (e *Estimate) noteMisfit(observations []observation, factors *mat.VecDense) {
	for _, o := range observations {
		e.Fit.Fitted += o.measured
		e.Fit.Misfit += math.Abs(o.measured - mat.Dot(o.modelled, factors))
	}
}
