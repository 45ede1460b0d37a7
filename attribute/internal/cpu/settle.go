package cpu

import (
	"github.com/kubetoll/kubetoll/internal/model"
)

// settle makes the requests in the measured windows and the unexplained CPU add up to what was measured.
func (hs *Habits) settle(e *Estimate) {
	for process, component := range [processes]model.Component{apiserver: model.APIServer, etcd: model.Etcd} {
		for _, fault := range hs.counter(process).Faults {
			e.Fit.Warnings = append(e.Fit.Warnings, fault.Warning(component))
		}
	}
	if !hs.Metered() {
		return
	}
	e.Unexplained = make([]float64, hs.quarterOf(hs.slot.To-1)+1)
	for process := range processes {
		hs.settleProcess(e, process)
	}
	hs.markCalibrated(e)
}

func (hs *Habits) quarterOf(at model.Micros) int {
	return int(max(hs.slot.From, min(at, hs.slot.To-1))/model.Quarter - hs.slot.From/model.Quarter)
}

// logged is the part of the slot whose CPU counts. Time long before the log's first request or after its last does not.
func (hs *Habits) logged() model.Interval {
	// Even an idle apiserver renews its lease every ten seconds.
	const lull = 15 * model.Second
	return model.Interval{From: max(hs.slot.From, hs.active.From-lull), To: min(hs.slot.To, hs.active.To+lull)}
}

func (hs *Habits) measures(process, w int) bool {
	return hs.counter(process).Known[w] && hs.secondsIn(w, hs.logged()) > 0
}

func (hs *Habits) settleProcess(e *Estimate, process int) {
	var windows []int
	var measured, covered float64
	for w := range hs.windows {
		if hs.measures(process, w) {
			inSlot := hs.secondsIn(w, hs.logged())
			windows, covered = append(windows, w), covered+inSlot
			measured += 1e6 * hs.counter(process).Seconds[w] * inSlot / seconds(hs.meter.Interval(w))
		}
	}
	if covered == 0 {
		return
	}
	inside, explained := make([]float64, len(e.habits)), 0.0
	for i := range e.habits {
		h, counts := &e.habits[i], hs.countsOf(Habit(i))
		for _, w := range windows {
			inside[i] += float64(counts[w]) / max(h.requests, 1)
		}
		explained += inside[i] * h.factors[process] * h.modelled(process)
	}
	if explained > measured {
		for i := range e.habits {
			e.habits[i].factors[process] *= 1 - inside[i]*(1-measured/explained)
		}
		explained = measured
	}
	for quarter := range e.Unexplained {
		from := hs.slot.From.Floor(model.Quarter) + model.Micros(quarter)*model.Quarter
		during := model.Interval{From: max(from, hs.logged().From), To: min(from+model.Quarter, hs.logged().To)}
		for _, w := range windows {
			e.Unexplained[quarter] += (measured - explained) * hs.secondsIn(w, during) / covered
		}
	}
	e.Fit.Measured, e.Fit.Explained = e.Fit.Measured+measured/1e6, e.Fit.Explained+explained/1e6
	if process == apiserver {
		e.Fit.Covered = covered
	} else {
		e.Fit.EtcdCovered = covered
	}
}

// markCalibrated goes by the apiserver, which uses most of the CPU.
func (hs *Habits) markCalibrated(e *Estimate) {
	// A window counts for the quarter-hours at both its ends, for the measured ones and against the others.
	type span struct{ first, last, sign int }
	spans := make([]span, hs.windows)
	for w := range spans {
		window := hs.meter.Interval(w)
		if spans[w] = (span{hs.quarterOf(window.From), hs.quarterOf(window.To - 1), -1}); hs.measures(apiserver, w) {
			spans[w].sign = 1
		}
	}
	balance := make([]int, len(e.Unexplained))
	for i := range e.habits {
		clear(balance)
		for w, count := range hs.countsOf(Habit(i)) {
			for quarter := spans[w].first; quarter <= spans[w].last; quarter++ {
				balance[quarter] += spans[w].sign * int(count)
			}
		}
		for quarter, measured := range balance {
			if measured > 0 {
				e.habits[i].calibrated |= 1 << quarter
			}
		}
	}
}
