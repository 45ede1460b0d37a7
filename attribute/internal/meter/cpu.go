package meter

import (
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// CPU is what all instances of a component spent in each window.
type CPU struct {
	// Seconds holds only where Known does: where every instance's counter ran throughout the window.
	Seconds []float64
	Known   []bool
	// Blurred is set if the scrapes fell between the windows' edges, so that each window has some of its neighbours' CPU.
	Blurred   bool
	Instances int
	Faults    []model.CPUFault
}

// Any reports whether any window is known.
func (c *CPU) Any() bool { return slices.Contains(c.Known, true) }

// cpuOf reads the counters of a component's processes.
func (m *Meter) cpuOf(processes []*process, slot model.Interval) CPU {
	cpu := CPU{Seconds: make([]float64, len(m.Covered)), Known: make([]bool, len(m.Covered))}
	for w := 1; w < len(m.edges) && len(processes) > 0; w++ {
		window := m.Interval(w)
		cpu.Known[w] = window.To > slot.From && window.From < slot.To && covers(processes, window)
	}
	var instances []string
	for _, p := range processes {
		if slices.Contains(instances, p.instance) && slot.Contains(p.start) {
			cpu.note(model.CPUReset)
		}
		instances = append(instances, p.instance)
		m.addCPU(&cpu, p, slot)
	}
	slices.Sort(instances)
	cpu.Instances = len(slices.Compact(instances))
	slices.Sort(cpu.Faults)
	return cpu
}

func (m *Meter) addCPU(cpu *CPU, p *process, slot model.Interval) {
	fail := func(fault model.CPUFault, span model.Interval) {
		m.overlap(span, func(w int, _ float64) { cpu.Known[w] = false })
		if span.To > slot.From && span.From < slot.To {
			cpu.note(fault)
		}
	}
	// still is the time for which the counter has not moved.
	var still model.Interval
	for i, after := range p.readings[1:] {
		before := p.readings[i]
		span := spanOf(before, after)
		then, had := before.cpuSeconds()
		now, has := after.cpuSeconds()
		if had && has && now == then {
			if still.To != span.From {
				still.From = span.From
			}
			still.To = span.To
		}
		switch {
		case !had || !has:
			fail(model.CPUMissing, span)
		case now < then:
			fail(model.CPUReset, span)
		case still.To >= span.From && still.To-still.From >= model.CPUStall:
			// The step that ends a stall may or may not hold what was used during it.
			fail(model.CPUStalled, model.Interval{From: still.From, To: span.To})
		default:
			m.overlap(span, func(w int, share float64) { cpu.Seconds[w] += share * (now - then) })
		}
	}
}

func (c *CPU) note(fault model.CPUFault) {
	if !slices.Contains(c.Faults, fault) {
		c.Faults = append(c.Faults, fault)
	}
}

func (r *reading) cpuSeconds() (seconds float64, found bool) {
	if r.At == 0 { // It is no scrape, but the process's start.
		return 0, true
	}
	return r.Total(model.CPUSeconds)
}

// etcdCPU reads etcd's counters in the apiservers' windows.
func (m *Meter) etcdCPU(slot model.Interval, scrapes []model.Scrape, apiservers []*process) CPU {
	processes, readings := processesOf(slot, scrapes, model.Etcd)
	// Where one process is both, as in k3s, the apiserver's counter has etcd's CPU too.
	if slices.ContainsFunc(processes, func(etcd *process) bool { return slices.ContainsFunc(apiservers, etcd.isAlso) }) {
		m.EtcdInside, processes, readings = true, nil, nil
	}
	between := 0
	for _, r := range readings {
		w := m.Window(r.at + simultaneous)
		if edge := m.Interval(w).From; w > 0 && r.at-edge <= simultaneous {
			r.at = edge
		} else {
			between++
		}
	}
	cpu := m.cpuOf(processes, slot)
	// Scrapes that are more frequent than the edges blur nothing.
	cpu.Blurred = between > len(readings)/2 && len(readings) < 2*len(processes)*len(m.edges)
	return cpu
}

// isAlso reports whether two processes began at once and have used about the same CPU.
func (p *process) isAlso(other *process) bool {
	own, _ := p.last().cpuSeconds()
	others, _ := other.last().cpuSeconds()
	return p.start == other.start && own > 0.9*others && own < 1.1*others
}
