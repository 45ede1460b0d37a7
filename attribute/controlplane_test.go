//go:build long

package attribute_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/intake/dumps"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

var (
	workloadSeed = flag.Uint64("workload-seed", 1, "draws the control plane test's cluster and clients")
	keepIn       = flag.String("keep-in", "", "a folder in which the control plane test leaves its recording")
)

const (
	logLength = 2 * time.Minute
	// The policy leaves out this account, which reads from the same cell as the logged ones.
	hiddenAccount = "system:serviceaccount:ops:hidden"
	auditPolicy   = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: ["` + hiddenAccount + `"]}
- {level: Metadata}
`
)

// TestFreshWorkload scores attribution on real clients, drawn at random, in a cluster that was full before its log began.
func TestFreshWorkload(t *testing.T) {
	folder := *keepIn
	if folder == "" {
		folder = t.TempDir()
	}
	hiddenRequests, dumped := recordWorkload(t, folder)
	r := readRecording(t, folder)

	logOnly := (&world{requests: r.requests}).usage()
	withMetrics := r.usage()
	modelled, modelledScale := misplaced(logOnly, r.ResourceBytes)
	calibrated, scale := misplaced(withMetrics, r.ResourceBytes)
	traced := tracedBindings(logOnly, r.BindingsByAuthor)
	unlogged := sumBy(withMetrics, byUser)[model.Unlogged].Requests / model.OneRequest
	t.Logf("misplaced: %.1f%% with the log alone (%.2f of the true total), %.1f%% with metrics (%.2f); %.0f%% of bindings traced; %d of %d hidden requests found",
		modelled, modelledScale, calibrated, scale, traced, unlogged, hiddenRequests)
	withDump, dumpScale := misplaced((&world{requests: r.requests, inventory: dumped}).usage(), r.ResourceBytes)
	t.Logf("misplaced: %.1f%% with the log and a dump (%.2f)", withDump, dumpScale)
	// The floors hold on a starved machine too, where timings say little and scrapes are late.
	if modelled > 40 || withDump > 30 || calibrated > 15 || traced < 95 {
		t.Error("attribution fell short")
	}
	if unlogged < hiddenRequests*7/10 || unlogged > hiddenRequests*21/20 {
		t.Error("the unlogged requests are not those that the policy left out")
	}
}

func recordWorkload(t *testing.T, folder string) (hiddenRequests int64, dumped *model.Inventory) {
	policy := testbed.WriteFile(t, filepath.Join(t.TempDir(), "policy.yaml"), auditPolicy)
	cluster := testbed.ControlPlane(t, testbed.ControlPlaneOptions{AuditPolicy: policy, Scheduler: true, ControllerManager: true, Nodes: 12})
	w := &workload{t: t, cluster: cluster, proxy: cluster.CountingProxy(t), random: rand.New(rand.NewPCG(*workloadSeed, 0)), users: map[string]bool{}}
	cluster.Apply(t, widgetDefinition)
	w.fill()
	w.addKubectl()
	w.addHelm()
	w.addPrometheus()
	w.addPython()
	w.addInformers()
	w.addScripts()
	w.addAuthors()
	hidden := cluster.ClientAt(w.proxy.URL, cluster.ServiceAccount(t, "ops", "hidden", "cluster-admin"))
	w.every(time.Second, func(context.Context, *rand.Rand) {
		hidden.Try("GET", collection(w.teams[0].namespace, "configmaps")+"/object-0", "")
		hiddenRequests++
	})

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	early := runAll(ctx, w.early)
	var dump dumps.Dump
	must(t, dump.Read(strings.NewReader(testbed.Output(t, cluster.Kubectl(t, "get", "namespaces,nodes,crds,all,configmaps,secrets,widgets",
		"--all-namespaces", "--output", "json", "--show-managed-fields")))))
	time.Sleep(5 * time.Second)
	dumped = new(dump.Inventory())
	dumped.At = model.Micros(time.Now().UnixMicro())
	must(t, os.MkdirAll(filepath.Join(folder, "metrics"), 0o755))
	before, err := os.ReadFile(cluster.APIServers[0].AuditLog)
	must(t, err)
	w.scrape(folder)
	running := runAll(ctx, w.loops)
	for end := time.Now().Add(logLength); time.Now().Before(end); {
		time.Sleep(15 * time.Second)
		w.scrape(folder)
	}
	stop()
	early.Wait()
	running.Wait()
	time.Sleep(2 * time.Second)
	w.scrape(folder)
	log, err := os.ReadFile(cluster.APIServers[0].AuditLog)
	must(t, err)
	writeGzip(t, filepath.Join(folder, "audit.log.gz"), log[bytes.LastIndexByte(before, '\n')+1:bytes.LastIndexByte(log, '\n')+1])
	w.writeTruth(folder)
	return hiddenRequests, dumped
}

// scrape keeps the series that attribution reads.
func (w *workload) scrape(folder string) {
	name := time.Now().UTC().Format("20060102T150405.000Z") + ".prom.gz"
	kept := regexp.MustCompile(`^(apiserver_(response_sizes|request_total|resource_|storage_objects|watch_events_(total|sizes_(sum|count)))|process_|kubernetes_build_info)`)
	var page []byte
	for line := range strings.Lines(w.cluster.APIServers[0].Metrics(w.t)) {
		if kept.MatchString(line) {
			page = append(page, line...)
		}
	}
	writeGzip(w.t, filepath.Join(folder, "metrics", name), page)
}

func writeGzip(t *testing.T, path string, text []byte) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(text)
	must(t, err)
	must(t, packer.Close())
	must(t, os.WriteFile(path, packed.Bytes(), 0o644))
}

// writeTruth lays the folder out like those of internal/recordings, and adds each response's size.
func (w *workload) writeTruth(folder string) {
	copies, err := logfile.ReadFile(filepath.Join(folder, "audit.log.gz"))
	must(w.t, err)
	var responses []byte
	counted := map[model.AuditID]int64{}
	for id, size := range w.proxy.Bytes() {
		counted[model.ParseAuditID([]byte(id))] = size
		responses = fmt.Appendf(responses, `{"auditID":%q,"wireBytes":%d}`+"\n", id, size)
	}
	writeGzip(w.t, filepath.Join(folder, "truth.jsonl.gz"), responses)

	truth := recording{Requests: map[string]int64{}, ResourceBytes: map[string]float64{}, BindingsByAuthor: map[string]map[string]int64{}}
	for _, request := range deduplicated(copies) {
		truth.Requests[request.Caller.User]++
		if w.users[request.Caller.User] && request.Call.Resource != "" {
			truth.ResourceBytes[request.Caller.User] += float64(counted[request.ID])
		}
		if name, authored := strings.CutPrefix(request.Name, "by-"); authored && request.Call.Subresource == "binding" && request.Code == 201 {
			author := account("ops", "author-"+name[:1])
			if truth.BindingsByAuthor[author] == nil {
				truth.BindingsByAuthor[author] = map[string]int64{}
			}
			truth.BindingsByAuthor[author][request.Namespace]++
		}
	}
	for user := range w.users {
		if truth.ResourceBytes[user] == 0 {
			w.t.Errorf("%s read nothing, so its client did not run", user)
		}
	}
	expected, err := json.Marshal(truth)
	must(w.t, err)
	must(w.t, os.WriteFile(filepath.Join(folder, "expected.json"), expected, 0o644))
}
