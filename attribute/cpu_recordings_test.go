package attribute_test

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/ingest/metrics"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
)

func readCPURecording(t *testing.T, folder string) *world {
	t.Helper()
	copies, err := logfile.ReadFile(filepath.Join(folder, "audit.log.gz"))
	must(t, err)
	w := &world{requests: deduplicated(copies)}
	must(t, metrics.ReadDir(filepath.Join(folder, "metrics"),
		func(scrape model.Scrape) error { w.scrapes = append(w.scrapes, scrape); return nil }, func(model.Reject) {}))
	return w
}

// cpuScores are the percentages of the tenants' CPU that land on the wrong one.
type cpuScores struct{ logAlone, cpuHidden, withMetrics float64 }

// scoreCPU also returns the tenants' CPU with metrics over the true one, and logs each tenant's share over its true one.
func scoreCPU(t *testing.T, folder string) (scores cpuScores, scale float64) {
	t.Helper()
	var truth struct {
		Namespaces map[string]struct {
			Habit string
			CPU   struct{ APIServer, Etcd float64 } `json:"cpu_seconds"`
		}
	}
	text, err := os.ReadFile(filepath.Join(folder, "cpu.json"))
	must(t, err)
	must(t, json.Unmarshal(text, &truth))
	full := readCPURecording(t, folder)
	hidden := &world{requests: full.requests}
	for _, scrape := range full.scrapes {
		if scrape.Readings = nil; scrape.Component == model.APIServer {
			hidden.scrapes = append(hidden.scrapes, scrape)
		}
	}

	tenants := slices.Sorted(maps.Keys(truth.Namespaces))
	sharesOf := func(seconds func(tenant string) float64) (shares []float64, total float64) {
		for _, tenant := range tenants {
			shares, total = append(shares, seconds(tenant)), total+seconds(tenant)
		}
		for i := range shares {
			shares[i] /= total
		}
		return shares, total
	}
	want, trueTotal := sharesOf(func(tenant string) float64 {
		return truth.Namespaces[tenant].CPU.APIServer + truth.Namespaces[tenant].CPU.Etcd
	})
	var ratios [][]float64
	score := func(w *world) (misplaced float64) {
		sums := sumBy(w.usage(), byNamespace)
		got, total := sharesOf(func(tenant string) float64 { return float64(sums[tenant].CPUMicros) / 1e6 })
		for i := range got {
			misplaced, got[i] = misplaced+50*math.Abs(got[i]-want[i]), got[i]/want[i]
		}
		ratios, scale = append(ratios, got), total/trueTotal
		return misplaced
	}
	scores = cpuScores{score(&world{requests: full.requests}), score(hidden), score(full)}
	for i, tenant := range tenants {
		t.Logf("%-10s %4.1f%% of the CPU, charged %.2f, %.2f and %.2f times that: %s",
			tenant, 100*want[i], ratios[0][i], ratios[1][i], ratios[2][i], truth.Namespaces[tenant].Habit)
	}
	t.Logf("misplaced: %.1f%% with the log alone, %.1f%% with metrics but no CPU counter, %.1f%% with all (%.2f of the true total)",
		scores.logAlone, scores.cpuHidden, scores.withMetrics, scale)
	return scores, scale
}

func expectCPUScores(t *testing.T, folder string, most cpuScores) {
	t.Helper()
	got, scale := scoreCPU(t, folder)
	if got.logAlone > most.logAlone || got.cpuHidden > most.cpuHidden || got.withMetrics > most.withMetrics || math.Abs(math.Log(scale)) > 0.3 {
		t.Errorf("want at most %+v, and the true total within a third", most)
	}
}

func TestCPUThatNoRequestCausesIsThePlatforms(t *testing.T) {
	t.Parallel()
	w := readCPURecording(t, recordings.Path("cpu-cache"))
	tenants := func() int64 {
		usage := w.usage()
		return total(usage).CPUMicros - sumBy(usage, byNamespace)[model.Platform].CPUMicros
	}
	before := tenants()
	// That is four times what the tenants use.
	const cores = 1
	for _, scrape := range w.scrapes {
		for i, reading := range scrape.Readings {
			if reading.Signal == model.CPUSeconds && scrape.Component == model.APIServer {
				scrape.Readings[i].Value += cores * float64(scrape.At-scrape.ProcessStart) / float64(model.Second)
			}
		}
	}
	near(t, "the tenants' CPU beside a busy background", tenants(), before, 0.25)
}

// TestCPUAccuracy prints the figures of docs/attribution.md with -v.
func TestCPUAccuracy(t *testing.T) {
	t.Parallel()
	for name, most := range map[string]cpuScores{"cpu-cache": {18, 11, 10}, "cpu-etcd": {18, 13, 12}} {
		t.Run(name, func(t *testing.T) { expectCPUScores(t, recordings.Path(name), most) })
	}
}
