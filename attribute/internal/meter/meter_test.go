package meter

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	noon  = model.Micros(1767614400) * model.Second
	round = 15 * model.Second
	// absent stands for a scrape without a CPU counter, and unknown for a window that has no total.
	absent, unknown = -1, -1
)

func hour() model.Interval { return model.Interval{From: noon, To: noon + model.Hour} }

func getPods() model.Cell { return model.Cell{Verb: "GET", Resource: "pods"} }

// scrapesOf makes one scrape a round, which counts ten requests and one list of 100 pods for each second of CPU.
func scrapesOf(component model.Component, instance string, start, first model.Micros, cpu ...float64) (scrapes []model.Scrape) {
	for i, seconds := range cpu {
		scrape := model.Scrape{Component: component, Instance: instance, At: first + model.Micros(i)*round, ProcessStart: start}
		if seconds != absent {
			n := int64(seconds)
			scrape.Readings = []model.Reading{{Signal: model.CPUSeconds, Value: seconds}}
			scrape.Cells = []model.CellTotals{{Cell: getPods(), Requests: 10 * n}}
			scrape.Resources = []model.ResourceTotals{{Resource: "pods", Cache: model.ListTotals{Lists: n, Scanned: 100 * n}}}
		}
		scrapes = append(scrapes, scrape)
	}
	return scrapes
}

func replica(instance string, cpu ...float64) []model.Scrape {
	return scrapesOf(model.APIServer, instance, noon-model.Day, noon, cpu...)
}

// known leaves out the windows before the first scrape and after the last.
func known(cpu CPU) (seconds []float64) {
	for w := 1; w < len(cpu.Known)-1; w++ {
		if seconds = append(seconds, unknown); cpu.Known[w] {
			seconds[w-1] = cpu.Seconds[w]
		}
	}
	return seconds
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-9), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestReplicasAreSummedInEachWindow(t *testing.T) {
	m := New(hour(), append(replica("a", 100, 101, 104), replica("b", 7, 9, 10)...))
	expect(t, "covered", m.Covered, []bool{false, true, true, false})
	expect(t, "requests", m.Cell(getPods()).Windows, []Delta{{}, {Requests: 30}, {Requests: 40}, {}})
	expect(t, "lists", m.Lists("pods")[2], Lists{Cache: Listed{Lists: 4, Scanned: 400}})
	expect(t, "CPU", known(m.APIServer), []float64{3, 4})
	expect(t, "the window of an edge", m.Window(noon+round), 2)
	expect(t, "etcd is known", m.Etcd.Any(), false)
}

func TestAFaultyCPUCounterCostsOnlyItsOwnWindows(t *testing.T) {
	restarted := append(replica("a", 10, 11, 12), scrapesOf(model.APIServer, "a", noon+3*round, noon+4*round, 5, 6)...)
	for name, c := range map[string]struct {
		scrapes []model.Scrape
		seconds []float64
		fault   model.CPUFault
	}{
		"it falls":              {replica("a", 10, 11, 2, 4), []float64{1, unknown, 2}, model.CPUReset},
		"the process restarts":  {restarted, []float64{1, 1, unknown, 5, 1}, model.CPUReset},
		"it stalls and jumps":   {replica("a", 10, 11, 11, 11, 14, 16), []float64{1, unknown, unknown, unknown, 2}, model.CPUStalled},
		"one scrape lacks it":   {replica("a", 10, 11, absent, 13, 15), []float64{1, unknown, unknown, 2}, model.CPUMissing},
		"a second one hides it": {append(replica("a", 1, 2, 3), replica("b", absent, absent, absent)...), []float64{unknown, unknown}, model.CPUMissing},
	} {
		cpu := New(hour(), c.scrapes).APIServer
		expect(t, name, known(cpu), c.seconds)
		expect(t, name, cpu.Faults, []model.CPUFault{c.fault})
	}
}

func TestEtcdIsReadInTheAPIServersWindows(t *testing.T) {
	apiserver := replica("a", 10, 20, 30, 40)
	etcd := func(start, first model.Micros, cpu ...float64) *Meter {
		return New(hour(), append(scrapesOf(model.Etcd, "etcd", start, first, cpu...), apiserver...))
	}
	together := etcd(noon-model.Hour, noon-model.Second/5, 1, 2, 4, 7).Etcd
	expect(t, "scraped together", known(together), []float64{1, 2, 3})
	expect(t, "blurred", together.Blurred, false)

	apart := etcd(noon-model.Hour, noon+round/2, 1, 2, 4, 7).Etcd
	expect(t, "scraped apart", known(apart), []float64{unknown, 1.5, 2.5})
	expect(t, "blurred", apart.Blurred, true)

	inside := etcd(noon-model.Day, noon, 10, 20, 30, 40)
	expect(t, "one process that is both", []bool{inside.EtcdInside, inside.Etcd.Any()}, []bool{true, false})
}

func TestWindowsHoldAllTheCPUThatWasCounted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var scrapes []model.Scrape
		counted := 0.0
		for _, instance := range []string{"a", "b", "c"}[:rapid.IntRange(1, 3).Draw(t, "replicas")] {
			cpu := []float64{0}
			for _, step := range rapid.SliceOfN(rapid.Float64Range(0.01, 50), 1, 40).Draw(t, "steps") {
				cpu = append(cpu, cpu[len(cpu)-1]+step)
			}
			first := noon + model.Micros(rapid.Int64Range(0, int64(round)).Draw(t, "offset"))
			scrapes, counted = append(scrapes, scrapesOf(model.APIServer, instance, noon-model.Day, first, cpu...)...), counted+cpu[len(cpu)-1]
		}
		spread := 0.0
		for _, seconds := range New(hour(), scrapes).APIServer.Seconds {
			if spread += seconds; seconds < 0 {
				t.Fatalf("a window has %g seconds", seconds)
			}
		}
		if math.Abs(spread-counted) > 1e-6 {
			t.Fatalf("the windows hold %g of %g seconds", spread, counted)
		}
	})
}
