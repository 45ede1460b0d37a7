package report_test

import (
	"encoding/json"
	"flag"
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
	"github.com/kubetoll/kubetoll/internal/services/report"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
)

var moreRecordings = flag.String("recordings", "", "a glob of more folders with a cpu.json, for TestTheTrueCostLiesInTheRange")

type cpuSeconds struct{ APIServer, Etcd float64 }

type cpuTruth struct {
	Idle       cpuSeconds
	Namespaces map[string]struct {
		CPU   cpuSeconds `json:"cpu_seconds"`
		Bytes float64    `json:"response_bytes"`
	}
}

// trueShares gives each tenant's part of the pools whose truth was recorded.
// The idle CPU is in the pool only where it was measured.
func (truth *cpuTruth) trueShares(tenant string, measured bool) map[model.Driver]float64 {
	var cpu, bytes float64
	if measured {
		cpu = truth.Idle.APIServer + truth.Idle.Etcd
	}
	for _, other := range truth.Namespaces {
		cpu, bytes = cpu+other.CPU.APIServer+other.CPU.Etcd, bytes+other.Bytes
	}
	own := truth.Namespaces[tenant]
	return map[model.Driver]float64{model.CPUDriver: (own.CPU.APIServer + own.CPU.Etcd) / cpu, model.BytesDriver: own.Bytes / bytes}
}

// With -v, this prints the figures of docs/cost-method.md.
func TestTheTrueCostLiesInTheRange(t *testing.T) {
	t.Parallel()
	more, _ := filepath.Glob(*moreRecordings)
	folders := append(more, recordings.Path("cpu-cache"), recordings.Path("cpu-etcd"))
	r := servicetest.New(t, model.LatestTime)
	r.Config.Set(&model.Config{Method: model.MeasuredMethod})
	truths := map[string]*cpuTruth{}
	for _, folder := range folders {
		text, err := os.ReadFile(filepath.Join(folder, "cpu.json"))
		r.Must(err)
		truths[folder] = &cpuTruth{}
		r.Must(json.Unmarshal(text, truths[folder]))
	}
	for _, way := range []struct {
		name    string
		metrics bool
		// widest bounds the median of each range's high end over its low end.
		widest float64
	}{{"log", false, 3}, {"metrics", true, 2.5}} {
		var held int
		var widths []float64
		for _, folder := range folders {
			cluster := filepath.Base(folder) + "-" + way.name
			importRecording(r, cluster, folder, way.metrics)
			for _, tenant := range slices.Sorted(maps.Keys(truths[folder].Namespaces)) {
				e, err := r.Reports.Explain(t.Context(), report.ExplainQuery{ReportQuery: model.ReportQuery{
					Bill: new(model.Money(1e7)), Filter: model.Filter{model.DimCluster: {cluster}, model.DimNamespace: {tenant}},
				}})
				r.Must(err)
				cost, shares := float64(e.Total.Cost), truths[folder].trueShares(tenant, way.metrics)
				for _, pool := range e.Pools {
					if share, known := shares[pool.Driver]; known {
						cost += share*float64(pool.PoolCost) - float64(pool.Cost)
					}
				}
				low, high := float64(e.Range.Low), float64(e.Range.High)
				if widths = append(widths, high/low); low <= cost && cost <= high {
					held++
				}
				t.Logf("%s %-10s charged %7d, range %7.0f to %7.0f, true %7.0f", cluster, tenant, e.Total.Cost, low, high, cost)
				if measured := e.CPU.Fit.Measured; (measured > 0) != way.metrics || way.metrics && math.Abs(float64(e.CPU.All)/1e6/measured-1) > 0.05 {
					t.Errorf("%s: everyone's CPU is %d µs beside %g s measured", cluster, e.CPU.All, measured)
				}
			}
		}
		slices.Sort(widths)
		median := widths[len(widths)/2]
		t.Logf("%s: the range holds for %d of %d tenants, and its median high end is %.2f times its low end", way.name, held, len(widths), median)
		if float64(held) < 0.8*float64(len(widths)) || median > way.widest {
			t.Errorf("%s: want it to hold for about nine in ten, within a factor of %g", way.name, way.widest)
		}
	}
}

func importRecording(r *servicetest.Rig, cluster, folder string, withMetrics bool) {
	ctx := r.T.Context()
	sources, err := logfile.PathSources(filepath.Join(folder, "audit.log.gz"))
	r.Must(err)
	_, err = r.Writer.ImportLogs(ctx, cluster, sources, nil)
	r.Must(err)
	if withMetrics {
		_, err = r.Writer.ImportScrapes(ctx, cluster, func(emit func(model.Scrape) error) error {
			return metrics.ReadDir(filepath.Join(folder, "metrics"), emit, func(model.Reject) {})
		})
		r.Must(err)
	}
	r.Settle()
}
