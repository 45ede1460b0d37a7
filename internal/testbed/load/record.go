package load

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// Trial is a run of tenants that are drawn at random.
type Trial struct {
	Seed    uint64
	Tenants int
	// Each tenant has a few turns alone, and then all run together.
	Turn, Together time.Duration
	testbed.ControlPlaneOptions
}

// Truth is a recording's cpu.json.
type Truth struct {
	Namespaces map[string]*TenantTruth `json:"namespaces"`
	// Used is what was measured while all ran together, and Idle what they would have used with no tenants.
	Used    CPU     `json:"used"`
	Idle    CPU     `json:"idle"`
	Seconds float64 `json:"seconds"`
}

// TenantTruth is what a tenant's calls cost, at the price of one that was measured alone.
type TenantTruth struct {
	Habit         string `json:"habit"`
	Calls         int    `json:"calls"`
	ResponseBytes int64  `json:"response_bytes"`
	ACall         CPU    `json:"cpu_seconds_a_call"`
	CPU           CPU    `json:"cpu_seconds"`
}

// responseSizes collects the true sizes of responses, while truth is set.
type responseSizes struct {
	mu    sync.Mutex
	truth *Truth
	lines bytes.Buffer
}

func (s *responseSizes) add(tenant, auditID string, size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.truth != nil {
		s.truth.Namespaces[tenant].ResponseBytes += size
		fmt.Fprintf(&s.lines, "{\"auditID\":%q,\"wireBytes\":%d}\n", auditID, size)
	}
}

func (s *responseSizes) collectIn(truth *Truth) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.truth = truth
}

// Record runs a trial, and leaves its recording in a folder. internal/recordings/README.md describes the files.
func (trial Trial) Record(t testbed.T, folder string) {
	const rounds = 4
	w := &town{t: t, cluster: Start(t, trial.ControlPlaneOptions), random: rand.New(rand.NewPCG(trial.Seed, 14)), sizes: &responseSizes{}}
	w.fill()
	tenants := w.drawTenants(trial.Tenants)
	habits := make([]Habit, len(tenants))
	for i, n := range tenants {
		habits[i] = n.Habit
	}
	t.Logf("measuring %d tenants alone, for about %s", len(tenants), time.Duration(rounds*(len(tenants)+2))*trial.Turn)
	costs, idle := Alone(t, w.cluster, habits, rounds, trial.Turn)

	truth := &Truth{Namespaces: map[string]*TenantTruth{}}
	for i, n := range tenants {
		truth.Namespaces[n.name] = &TenantTruth{Habit: n.does, ACall: costs[i].CPU}
	}
	t.Logf("running them together for %s", trial.Together)
	logBefore := len(w.auditLog())
	w.sizes.collectIn(truth)
	before, began := Used(t, w.cluster), time.Now()
	w.runTogether(tenants, truth, trial.Together, filepath.Join(folder, "metrics"))
	w.sizes.collectIn(nil)
	truth.Used, truth.Seconds = Used(t, w.cluster).Plus(-1, before), time.Since(began).Seconds()
	truth.Idle = CPU{}.Plus(truth.Seconds, idle)
	for _, own := range truth.Namespaces {
		own.CPU = CPU{}.Plus(float64(own.Calls), own.ACall)
	}

	text, err := json.MarshalIndent(truth, "", " ")
	w.must(err)
	testbed.WriteFile(t, filepath.Join(folder, "cpu.json"), string(text))
	w.writeGzip(filepath.Join(folder, "audit.log.gz"), w.auditLog()[logBefore:])
	w.writeGzip(filepath.Join(folder, "truth.jsonl.gz"), w.sizes.lines.Bytes())
}

func (w *town) runTogether(tenants []*tenant, truth *Truth, length time.Duration, metrics string) {
	const scrapeInterval, watchesEnding = 10 * time.Second, 500 * time.Millisecond
	scrape := func() {
		name := time.Now().UTC().Format("20060102T150405.000Z") + ".prom.gz"
		etcd := w.cluster.ClientAt(w.cluster.EtcdURL, "").Do(w.t, http.MethodGet, "/metrics", "").Body
		w.writeGzip(filepath.Join(metrics, "apiserver", name), []byte(w.cluster.APIServers[0].Metrics(w.t)))
		w.writeGzip(filepath.Join(metrics, "etcd", name), []byte(etcd))
	}
	scrape()
	ctx, cancel := context.WithTimeout(context.Background(), length)
	defer cancel()
	var running errgroup.Group
	for _, n := range tenants {
		if n.Beside != nil {
			n.Beside(ctx)
		}
		own, cores, random := truth.Namespaces[n.name], w.between(0.008, 0.03), rand.New(rand.NewPCG(w.random.Uint64(), 0))
		running.Go(func() error { return n.repeat(ctx, own, cores, random) })
	}
	for ticks := time.Tick(scrapeInterval); ctx.Err() == nil; {
		select {
		case <-ticks:
			scrape()
		case <-ctx.Done():
		}
	}
	w.must(running.Wait())
	time.Sleep(watchesEnding)
	scrape()
}

// repeat uses about so many cores, at a rate that keeps changing.
func (n *tenant) repeat(ctx context.Context, own *TenantTruth, cores float64, random *rand.Rand) error {
	const leastCost = 0.0005
	var pause float64
	for changeAt := time.Now(); ; own.Calls++ {
		if time.Now().After(changeAt) {
			pause = max(leastCost, own.ACall.APIServer+own.ACall.Etcd) / cores * math.Exp(0.7*random.NormFloat64())
			changeAt = time.Now().Add(time.Duration(5+random.IntN(30)) * time.Second)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Duration(pause * (0.5 + random.Float64()) * float64(time.Second))):
		}
		if err := n.Call(); err != nil {
			return fmt.Errorf("%s, which %s: %w", n.name, n.does, err)
		}
	}
}

// auditLog returns the log's whole lines.
func (w *town) auditLog() []byte {
	log, err := os.ReadFile(w.cluster.APIServers[0].AuditLog)
	w.must(err)
	return log[:bytes.LastIndexByte(log, '\n')+1]
}

func (w *town) writeGzip(path string, text []byte) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(text) // A buffer takes everything.
	w.must(writer.Close())
	testbed.WriteFile(w.t, path, packed.String())
}

func (w *town) must(err error) {
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}
