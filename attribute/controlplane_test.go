//go:build long

package attribute_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

var (
	workloadSeed = flag.Uint64("workload-seed", 1, "draws the sizes, rates and encodings of the control plane test's tenants")
	keepIn       = flag.String("keep-in", "", "a folder in which the control plane test leaves its recording")
)

const (
	workloadLength = 3 * time.Minute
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
	widgetDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`
)

// TestFreshWorkload scores attribution on a workload that is drawn at random and run against a real control plane.
func TestFreshWorkload(t *testing.T) {
	folder := *keepIn
	if folder == "" {
		folder = t.TempDir()
	}
	hiddenRequests := recordWorkload(t, folder)
	r := readRecording(t, folder)

	logOnly := (&world{requests: r.requests}).usage()
	withMetrics := r.usage()
	modelled, _ := misplaced(logOnly, r.ResourceBytes)
	calibrated, scale := misplaced(withMetrics, r.ResourceBytes)
	traced := tracedBindings(logOnly, r.BindingsByAuthor)
	unlogged := sumBy(withMetrics, byUser)[model.Unlogged].Requests / model.OneRequest
	t.Logf("misplaced: %.1f%% with the log alone, %.1f%% with metrics (%.2f of the true total); %.0f%% of bindings traced; %d of %d hidden requests found",
		modelled, calibrated, scale, traced, unlogged, hiddenRequests)
	// The floors hold on a starved machine too, where timings say nothing and scrapes are late.
	if modelled > 60 || calibrated > 30 || traced < 95 {
		t.Error("attribution fell short")
	}
	if unlogged < hiddenRequests*7/10 || unlogged > hiddenRequests*21/20 {
		t.Error("the unlogged requests are not those that the policy left out")
	}
}

// workload drives tenants through a counting proxy.
type workload struct {
	t       *testing.T
	cluster *testbed.Cluster
	proxy   *testbed.CountingProxy
	random  *rand.Rand
	loops   []func(context.Context)
	users   map[string]bool
}

func recordWorkload(t *testing.T, folder string) (hiddenRequests int64) {
	policy := testbed.WriteFile(t, filepath.Join(t.TempDir(), "policy.yaml"), auditPolicy)
	cluster := testbed.ControlPlane(t, testbed.ControlPlaneOptions{AuditPolicy: policy, Scheduler: true, ControllerManager: true, Nodes: 4})
	w := &workload{t: t, cluster: cluster, proxy: cluster.CountingProxy(t), random: rand.New(rand.NewPCG(*workloadSeed, 0)), users: map[string]bool{}}
	cluster.Apply(t, widgetDefinition)
	namespaces := []string{"north", "south", "east"}
	authors := []*testbed.APIClient{w.client("ops", "author-0"), w.client("ops", "author-1")}
	for _, namespace := range namespaces {
		w.addTenants(namespace)
		w.addWorkloads(namespace, authors)
	}
	w.addClusterReaders()
	hidden := cluster.ClientAt(w.proxy.URL, cluster.ServiceAccount(t, "ops", "hidden", "cluster-admin"))
	w.every(time.Second, func(*rand.Rand) {
		hidden.Try("GET", "/api/v1/namespaces/north/configmaps/object-0", "")
		hiddenRequests++
	})

	must(t, os.MkdirAll(filepath.Join(folder, "metrics"), 0o755))
	scrape := func() {
		name := time.Now().UTC().Format("20060102T150405.000Z") + ".prom"
		must(t, os.WriteFile(filepath.Join(folder, "metrics", name), []byte(cluster.APIServers[0].Metrics(t)), 0o644))
	}
	scrape()
	ctx, cancel := context.WithTimeout(t.Context(), workloadLength)
	defer cancel()
	var running sync.WaitGroup
	for _, loop := range w.loops {
		running.Go(func() { loop(ctx) })
	}
	for ctx.Err() == nil {
		time.Sleep(15 * time.Second)
		scrape()
	}
	running.Wait()
	time.Sleep(2 * time.Second)
	scrape()
	w.writeRecording(folder)
	return hiddenRequests
}

// client draws a library, which decides the user agent and hints at the encoding.
func (w *workload) client(namespace, name string) *testbed.APIClient {
	w.users["system:serviceaccount:"+namespace+":"+name] = true
	client := w.cluster.ClientAt(w.proxy.URL, w.cluster.ServiceAccount(w.t, namespace, name, "cluster-admin"))
	agent, accept, encoding := name+"/v1.0.0 (linux/amd64) kubernetes/$Format", "application/json", "gzip"
	switch w.random.IntN(5) {
	case 0:
		accept = "application/vnd.kubernetes.protobuf, application/json"
	case 1:
		agent, encoding = "OpenAPI-Generator/33.1.0/python", "identity"
	case 2:
		agent = name + "/1.0"
	case 3:
		agent, encoding = name+"/1.0", "identity"
	}
	client.Header.Set("User-Agent", agent)
	client.Header.Set("Accept", accept)
	client.Header.Set("Accept-Encoding", encoding)
	return client
}

// every repeats a step with jitter.
func (w *workload) every(period time.Duration, step func(*rand.Rand)) {
	random := rand.New(rand.NewPCG(w.random.Uint64(), 0))
	w.loops = append(w.loops, func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Duration(float64(period) * (0.5 + random.Float64()))):
				step(random)
			}
		}
	})
}

func (w *workload) period(shortest, longest time.Duration) time.Duration {
	return shortest + time.Duration(w.random.Int64N(int64(longest-shortest)))
}

func (w *workload) text(bytes int) string {
	var text strings.Builder
	for text.Len() < bytes {
		fmt.Fprintf(&text, "setting.%d=%x;", w.random.IntN(500), w.random.Uint32())
	}
	return text.String()
}

// addTenants fills a namespace with objects from 500 bytes to 128 kB, and gives each resource a reader and a writer.
func (w *workload) addTenants(namespace string) {
	for resource, format := range []struct{ name, prefix, body string }{
		{"configmaps", "/api/v1", `{"metadata":{"name":%q},"data":{"text":%q}}`},
		{"secrets", "/api/v1", `{"metadata":{"name":%q},"data":{"text":%q}}`},
		{"widgets", "/apis/example.com/v1", `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":%q},"spec":{"text":%q}}`},
	} {
		path := format.prefix + "/namespaces/" + namespace + "/" + format.name
		reader, writer := w.client(namespace, format.name+"-reader"), w.client(namespace, format.name+"-writer")
		objects, scale := 2+w.random.IntN(8), 500<<w.random.IntN(7)
		for i := range objects {
			text := w.text(scale << w.random.IntN(3))
			if resource == 1 {
				text = base64.StdEncoding.EncodeToString([]byte(text))
			}
			writer.Do(w.t, "POST", path, fmt.Sprintf(format.body, fmt.Sprint("object-", i), text))
		}
		w.every(w.period(700*time.Millisecond, 4*time.Second), func(random *rand.Rand) {
			if random.IntN(8) == 0 {
				reader.Try("GET", path, "")
			} else {
				reader.Try("GET", fmt.Sprint(path, "/object-", random.IntN(objects)), "")
			}
		})
		w.every(w.period(3*time.Second, 20*time.Second), func(random *rand.Rand) {
			writer.Try("PATCH", fmt.Sprint(path, "/object-", random.IntN(objects)), fmt.Sprintf(`{"metadata":{"labels":{"round":"%d"}}}`, random.Uint32()))
		})
	}
	poller := w.client(namespace, "pod-poller")
	w.every(w.period(2*time.Second, 8*time.Second), func(random *rand.Rand) {
		poller.Try("GET", fmt.Sprintf("/api/v1/namespaces/%s/pods?labelSelector=owner%%3Dauthor-%d", namespace, random.IntN(2)), "")
	})
}

// addWorkloads gives each author a workload to keep changing. Some names are long enough to be cut in their pods'.
func (w *workload) addWorkloads(namespace string, authors []*testbed.APIClient) {
	for i, author := range authors {
		kind := []string{"deployments", "statefulsets", "daemonsets"}[w.random.IntN(3)]
		name := fmt.Sprintf("by-%d-%s", i, strings.Repeat("x", 1+w.random.IntN(46)))
		labels := fmt.Sprintf(`{"owner":"author-%d"}`, i)
		replicas := fmt.Sprintf(`"replicas":%d,`, 2+w.random.IntN(5))
		if kind == "daemonsets" {
			replicas = ""
		}
		path := "/apis/apps/v1/namespaces/" + namespace + "/" + kind
		body := fmt.Sprintf(`{"metadata":{"name":%q},"spec":{%s"selector":{"matchLabels":%s},"template":{"metadata":{"labels":%[3]s},
			"spec":{"containers":[{"name":"app","image":"app","env":[{"name":"SETTINGS","value":%q}]}]}}}}`,
			name, replicas, labels, w.text(200<<w.random.IntN(6)))
		created := false
		w.every(w.period(20*time.Second, 50*time.Second), func(random *rand.Rand) {
			if !created {
				created = author.Try("POST", path, body).Err == nil
				return
			}
			author.Try("PATCH", path+"/"+name, fmt.Sprintf(`{"spec":{"template":{"metadata":{"annotations":{"round":"%d"}}}}}`, random.Uint32()))
		})
	}
}

func (w *workload) addClusterReaders() {
	for i, path := range []string{"/api/v1/pods", "/api/v1/configmaps", "/api/v1/secrets", "/apis/example.com/v1/widgets"} {
		lister, watcher := w.client("ops", fmt.Sprint("lister-", i)), w.client("ops", fmt.Sprint("watcher-", i))
		w.every(w.period(8*time.Second, 40*time.Second), func(*rand.Rand) { lister.Try("GET", path, "") })
		w.every(time.Second, func(random *rand.Rand) {
			response, err := watcher.Open(context.Background(), "GET", fmt.Sprint(path, "?watch=true&timeoutSeconds=", 20+random.IntN(20)), "")
			if err == nil {
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
			}
		})
	}
}

// writeRecording lays the folder out like those of internal/recordings.
func (w *workload) writeRecording(folder string) {
	log, err := os.ReadFile(w.cluster.APIServers[0].AuditLog)
	must(w.t, err)
	log = log[:strings.LastIndexByte(string(log), '\n')+1]
	must(w.t, os.WriteFile(filepath.Join(folder, "audit.log.gz"), log, 0o644))
	copies, err := logfile.ReadFile(filepath.Join(folder, "audit.log.gz"))
	must(w.t, err)

	counted := map[model.AuditID]int64{}
	for id, bytes := range w.proxy.Bytes() {
		counted[model.ParseAuditID([]byte(id))] = bytes
	}
	truth := recording{ResourceBytes: map[string]float64{}, BindingsByAuthor: map[string]map[string]int64{}}
	for _, request := range deduplicated(copies) {
		if w.users[request.Caller.User] {
			truth.ResourceBytes[request.Caller.User] += float64(counted[request.ID])
		}
		if request.Call.Subresource == "binding" && request.Code == 201 {
			author := "system:serviceaccount:ops:author-" + request.Name[len("by-"):][:1]
			if truth.BindingsByAuthor[author] == nil {
				truth.BindingsByAuthor[author] = map[string]int64{}
			}
			truth.BindingsByAuthor[author][request.Namespace]++
		}
	}
	expected, err := json.Marshal(truth)
	must(w.t, err)
	must(w.t, os.WriteFile(filepath.Join(folder, "expected.json"), expected, 0o644))
}
