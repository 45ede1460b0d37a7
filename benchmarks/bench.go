package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/benchmarks/internal/fleet"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

const cluster = "fleet"

// bench is what a suite works with.
type bench struct {
	testbed.T
	settings
}

type settings struct {
	size       float64
	rounds     int
	monthStore string
	fleetStore string
	costsFile  string
}

// apart runs work, then stops all that it started, so that contestants do not disturb each other.
func (b *bench) apart(work func(*bench)) {
	b.must(testbed.Run(func(t testbed.T) { work(&bench{T: t, settings: b.settings}) }))
}

// contestant is one of those that a suite compares. Each run gives a figure, and remarks on it.
type contestant struct {
	name string
	run  func(*bench) (figure float64, remarks string)
}

// result is a contestant's median round, and the range of its figures.
type result struct {
	name, remarks       string
	figure, least, most float64
}

// compete lets the contestants take turns, so that a slow spell of the machine falls on all of them.
func (b *bench) compete(contestants ...contestant) (results []result) {
	rounds := make([][]result, len(contestants))
	for range b.rounds {
		for i, c := range contestants {
			b.apart(func(b *bench) {
				figure, remarks := c.run(b)
				rounds[i] = append(rounds[i], result{name: c.name, remarks: remarks, figure: figure})
			})
		}
	}
	for _, own := range rounds {
		slices.SortFunc(own, func(a, b result) int { return cmp.Compare(a.figure, b.figure) })
		median := own[len(own)/2]
		median.least, median.most = own[0].figure, own[len(own)-1].figure
		results = append(results, median)
	}
	return results
}

func (b *bench) must(err error) {
	if err != nil {
		b.Fatalf("%v", err)
	}
}

func (b *bench) sized(full int) int { return int(float64(full) * b.size) }

// show prints one line of results.
func show(label, format string, args ...any) {
	fmt.Printf("%-52s %s\n", label, fmt.Sprintf(format, args...))
}

// monthStart begins the month of all made-up data but the live suite's.
func monthStart() time.Time { return time.Date(2025, time.March, 1, 0, 0, 0, 0, time.UTC) }

// ownPolicy is a fleet as kubetoll's audit policy logs it: every event is a request, which is the costliest case.
func ownPolicy(shape fleet.Shape) fleet.Shape {
	shape.BodiesOneIn, shape.LastStageOnly = 0, true
	return shape
}

func (b *bench) generator(shape fleet.Shape) *fleet.Generator {
	generator, err := fleet.New(shape)
	b.must(err)
	return generator
}

func (b *bench) peerFile(name string) string {
	return filepath.Join(testbed.Root(b), "benchmarks", "peers", name)
}

func (b *bench) peerSQL(name string) string {
	text, err := os.ReadFile(b.peerFile(name))
	b.must(err)
	return string(text)
}

func (b *bench) buildPeer(name string) string {
	binary := filepath.Join(b.TempDir(), name)
	build := exec.Command("go", "build", "-o", binary, ".")
	build.Dir = b.peerFile(name)
	testbed.Output(b, build)
	return binary
}

func (b *bench) number(text string) float64 {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	b.must(err)
	return number
}

const billedRequests = "SELECT sum(request_millionths) / 1e6 FROM current_payer_usage"

// expectRequests fails unless the bill holds exactly the requests that were sent.
func (b *bench) expectRequests(cli *testbed.CLI, want int) {
	if got := b.number(cli.Run("sql", "--format", "tsv", billedRequests)); got != float64(want) {
		b.Fatalf("the bill holds %.6f requests, not %d", got, want)
	}
}
