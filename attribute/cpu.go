package attribute

import (
	"math"

	"github.com/kubetoll/kubetoll/attribute/internal/cpu"
	"github.com/kubetoll/kubetoll/internal/model"
)

// backgroundComponent has the CPU that was measured and that no request explains.
const backgroundComponent = "(background)"

func (s *series) call() cpu.Call {
	return cpu.Call{
		Op: &s.op.Operation, Outcome: s.key.outcome, Selection: s.key.selection,
		Opens: s.key.phase != ending, Ends: s.key.phase != opening,
	}
}

// answered is when the apiserver had done the entry's work.
func (e *entry) answered() model.Micros {
	if e.phase == opening {
		return e.request.Received
	}
	return e.request.Ended
}

// estimateCPU prices each series as a load, at the sizes of the last estimate.
func (r *Run) estimateCPU(learned *cpu.Learned) *cpu.Estimate {
	requests := make([]int64, r.groups.series.Len())
	for _, g := range r.groups.all.All() {
		requests[g.series] += g.unmeasured + int64(g.measured)
	}
	return r.groups.cpu.Estimate(func(yield func(*cpu.Load) bool) {
		var load cpu.Load
		for id, s := range r.groups.series.All() {
			if load = (cpu.Load{Call: s.call(), Habit: s.habit, Requests: requests[id]}); s.shape != nil {
				load.Work, load.Durations = s.shape.Work(), s.shape.Durations()
			}
			if !yield(&load) {
				return
			}
		}
	}, learned)
}

// cpuDealer rounds CPU to whole microseconds, and carries each fraction over to the next amount.
type cpuDealer struct {
	*cpu.Estimate
	carry float64
}

func (d *cpuDealer) round(micros float64) int64 {
	// The bound is about a year, and keeps sums far from overflow.
	if micros = min(micros, 1<<45); !(micros > 0) {
		return 0
	}
	whole := max(0, math.Round(micros+d.carry))
	d.carry += micros - whole
	return int64(whole)
}

func (d *cpuDealer) charge(p *piece, g *group) {
	p.CPUMicros, p.cpuCalibrated = d.round(float64(p.count)*d.Each(int(g.series))), d.Calibrated(p.habit, int(g.quarter))
}

// background gives the platform a quarter-hour's unexplained CPU, and reports whether more rows are wanted.
func (r *Run) background(d *cpuDealer, quarter uint32, yield func(*model.UsageRow) bool) bool {
	if int(quarter) >= len(d.Unexplained) || d.Unexplained[quarter] < 1 {
		return true
	}
	return yield(&model.UsageRow{
		Quarter: r.quarterStart(quarter), Namespace: r.texts.Of(model.Platform), Component: r.texts.Of(backgroundComponent),
		Evidence: r.texts.Of(string(model.Calibrated)), Quantities: model.Quantities{CPUMicros: d.round(d.Unexplained[quarter])},
	})
}
