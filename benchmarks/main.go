// Command benchmarks measures kubetoll beside its peers, on real processes. It needs Linux and a
// quiet machine. docs/benchmarks.md explains each figure.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

type suite struct {
	name string
	run  func(*bench)
}

func suites() []suite {
	return []suite{
		{"decode", decodeSuite}, {"webhook", webhookSuite}, {"import", importSuite},
		{"bucket", bucketSuite}, {"bucket-poll", bucketPollSuite},
		{"live", liveSuite}, {"scale", scaleSuite}, {"day", daySuite}, {"month", monthSuite},
		{"fleet", fleetSuite}, {"fleet-idle", fleetIdleSuite}, {"fleet-live", fleetLiveSuite},
		{"api", apiSuite}, {"bills", billsSuite}, {"cpu", cpuSuite}, {"components", componentsSuite},
	}
}

func main() {
	var names []string
	for _, s := range suites() {
		names = append(names, s.name)
	}
	var chosen settings
	flag.Float64Var(&chosen.size, "size", 1, "share of the full amount of data")
	flag.IntVar(&chosen.rounds, "rounds", 3, "how often the contestants take turns")
	flag.StringVar(&chosen.monthStore, "month-store", "", "absolute path of a folder in which the month's store is kept for the next run")
	flag.StringVar(&chosen.fleetStore, "fleet-store", "", "the same for the fleet's store")
	flag.StringVar(&chosen.costsFile, "costs-file", "", "where the cpu suite writes its table; the product is built with attribute/internal/cpu/measured.go")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "Usage: go run ./benchmarks [flags] [%s]...\n", strings.Join(names, "|"))
		flag.PrintDefaults()
	}
	flag.Parse()
	if chosen.rounds < 1 || chosen.size <= 0 || slices.ContainsFunc(flag.Args(), func(name string) bool { return !slices.Contains(names, name) }) {
		flag.Usage()
		os.Exit(2)
	}
	for _, s := range suites() {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), s.name) {
			continue
		}
		fmt.Printf("\n## %s\n\n", s.name)
		if err := testbed.Run(func(t testbed.T) { s.run(&bench{T: t, settings: chosen}) }); err != nil {
			log.Fatalf("%s: %v", s.name, err)
		}
	}
}
