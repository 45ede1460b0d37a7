package main

import (
	"time"

	"github.com/kubetoll/kubetoll/benchmarks/internal/fleet"
)

// scaleSuite imports one hour, then the same with ten times the requests, the callers or the namespaces.
func scaleSuite(b *bench) {
	small := ownPolicy(fleet.Shape{Nodes: 500, Namespaces: 200, Accounts: 1500})
	manyCallers, manyNamespaces := small, small
	manyCallers.Nodes, manyCallers.Accounts, manyNamespaces.Namespaces = 5000, 15000, 2000
	requests := b.sized(1_500_000)
	var first float64
	for _, step := range []struct {
		name     string
		shape    fleet.Shape
		requests int
	}{
		{"2,000 callers, 200 namespaces", small, requests},
		{"ten times the requests", small, 10 * requests},
		{"ten times the callers", manyCallers, requests},
		{"ten times the namespaces", manyNamespaces, requests},
		{"ten times all three", ownPolicy(fleet.Large()), 10 * requests},
	} {
		b.apart(func(b *bench) {
			e := b.startEngine()
			cli := e.kubetoll()
			e.startCounting()
			used := b.importGenerated(cli, step.shape, step.requests, monthStart(), time.Hour)
			cpu := used.cpu + e.cpuWhenIdle()
			b.expectRequests(cli, step.requests)
			if first == 0 {
				first = cpu
			}
			show(step.name, "%6.1f CPU-s, %5.2f × the first; own memory %.0f MB", cpu, cpu/first, used.peakMB)
		})
	}
}
