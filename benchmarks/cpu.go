package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/load"
)

// probe is a call that does one part of an apiserver's work, beside parts that earlier probes have measured.
type probe struct {
	part string
	// units is how much of the part one call does, and beside how much of the others.
	units  float64
	beside parts
	load.Habit
}

type parts map[string]float64

// costTable is the cost of one unit of each part, in the order of measurement.
type costTable struct {
	names []string
	costs map[string]load.Cost
}

// cpuSuite measures the constants of the CPU model, one kind of call at a time.
func cpuSuite(b *bench) {
	table := costTable{costs: map[string]load.Cost{}}
	b.apart(func(b *bench) {
		p := newProber(b, testbed.ControlPlaneOptions{})
		idle := table.measure(b, p.cluster, p.callProbes(), p.readProbes(), p.writeProbes(), p.watchProbes())
		table.set("idle", load.Cost{CPU: idle})
	})
	b.apart(func(b *bench) {
		p := newProber(b, testbed.ControlPlaneOptions{OldEtcd: true})
		table.measure(b, p.cluster, p.etcdListProbes())
	})
	if b.costsFile != "" {
		b.must(os.WriteFile(b.costsFile, []byte(table.json()), 0o644))
	}
}

func (c *costTable) measure(b *bench, cluster *testbed.Cluster, sets ...[]probe) (idle load.CPU) {
	const fullTurnMillis = 2500
	var probes []probe
	var habits []load.Habit
	for _, set := range sets {
		for _, p := range set {
			probes, habits = append(probes, p), append(habits, p.Habit)
		}
	}
	turn := time.Duration(b.sized(fullTurnMillis)) * time.Millisecond
	b.Logf("%d kinds of call take turns for about %s", len(probes), (time.Duration(b.rounds*len(probes)) * turn).Round(time.Second))
	calls, idle := load.Alone(b, cluster, habits, b.rounds, turn)
	for i, p := range probes {
		call := calls[i]
		own := call
		for part, units := range p.beside {
			known, measured := c.costs[part]
			if !measured {
				b.Fatalf("%s rests on %s, which is not measured before it", p.part, part)
			}
			own = load.Cost{CPU: own.Plus(-units, known.CPU), Quick: own.Quick - units*known.Quick}
		}
		// A part that costs less than the noise is free.
		each := func(cost float64) float64 { return max(0, cost/p.units) }
		c.set(p.part, load.Cost{CPU: load.CPU{APIServer: each(own.APIServer), Etcd: each(own.Etcd)}, Quick: each(own.Quick)})
		show(p.part, "%8.1f µs of apiserver and %7.1f of etcd for each of %4.0f units; the call %6.2f ms and %5.2f, answered in %6.2f",
			c.costs[p.part].APIServer*1e6, c.costs[p.part].Etcd*1e6, p.units, call.APIServer*1e3, call.Etcd*1e3, call.Quick*1e3)
	}
	return idle
}

func (c *costTable) set(part string, cost load.Cost) {
	c.names, c.costs[part] = append(c.names, part), cost
}

// json has a line for each part, in microseconds.
func (c *costTable) json() string {
	micros := func(seconds float64) float64 { return math.Round(seconds*1e8) / 100 }
	var lines []string
	for _, part := range c.names {
		cost := c.costs[part]
		lines = append(lines, fmt.Sprintf(`  %q: {"apiserver": %g, "etcd": %g, "took": %g}`, part, micros(cost.APIServer), micros(cost.Etcd), micros(cost.Quick)))
	}
	return "{\n" + strings.Join(lines, ",\n") + "\n}\n"
}
