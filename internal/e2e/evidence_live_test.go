package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// observedCluster is a real control plane with two apiservers, which kubetoll and Prometheus both scrape.
type observedCluster struct {
	*testbed.Cluster
	cli        *testbed.CLI
	dsn        string
	serve      *testbed.Process
	prometheus *livePrometheus
	// config has the cluster's section.
	config string
}

const collectorRole = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: collector}
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], resourceNames: [kubernetes], verbs: [get]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps, nodes, pods], verbs: [list]}
`

func startObservedCluster(t *testing.T) *observedCluster {
	t.Helper()
	c := &observedCluster{dsn: testbed.ClickHouse(t)}
	c.cli = onServer(testbed.Kubetoll(t), c.dsn)
	addr, otlp := testbed.FreeAddr(t), testbed.FreeAddr(t)
	// So few requests are sampled that only those of a caller who asks for it are traced.
	hook := newAuditHook(t, c.cli, "prod", addr, "--tracing-endpoint", otlp, "--tracing-rate", "1")
	c.serve = startListening(t, c.cli, "serve", addr, "--otlp", otlp, "--scrape-interval", "2s")
	environment, err := os.ReadFile(filepath.Join(hook.dir, "tracing.env"))
	if err != nil {
		t.Fatal(err)
	}
	c.Cluster = testbed.ControlPlane(t, testbed.ControlPlaneOptions{
		APIServers: 2, Scheduler: true, ControllerManager: true, Nodes: 1, Fsync: true,
		AuditPolicy: hook.policy(), AuditWebhook: hook.kubeconfig(), Users: []string{"collector", "traced,system:monitoring"},
		Flags: []string{"--tracing-config-file=" + filepath.Join(hook.dir, "tracing.yaml")},
		Env:   append(strings.Split(strings.TrimSpace(string(environment)), "\n"), "OTEL_BSP_SCHEDULE_DELAY=200"),
	})
	c.prometheus = startPrometheus(t, c.Cluster)
	c.Apply(t, collectorRole)
	c.Grant(t, "collector", "collector")
	c.Grant(t, "traced", "collector")
	for _, namespace := range []string{"big", "small"} {
		c.Admin().Do(t, http.MethodPost, "/api/v1/namespaces", fmt.Sprintf(`{"metadata": {"name": %q, "labels": {"team": "first"}}}`, namespace))
		size := map[string]int{"big": 40_000, "small": 100}[namespace]
		for i := range 3 {
			c.Admin().Do(t, http.MethodPost, "/api/v1/namespaces/"+namespace+"/configmaps",
				fmt.Sprintf(`{"metadata": {"name": "c%d"}, "data": {"text": %q}}`, i, strings.Repeat("x", size)))
		}
	}
	c.config = fmt.Sprintf(`owners: {label: team}
clusters:
  prod:
    kubeconfig: %q
    apiservers: [%q, %q]
    scrape: {etcd: {urls: [%q]}, scheduler: {urls: [%q]}, controller_manager: {urls: [%q]}}
`, c.Kubeconfig(t, c.Token(t, "collector")), c.APIServers[0].URL, c.APIServers[1].URL, c.EtcdURL, c.Scheduler.URL, c.ControllerManager.URL)
	// serve follows the stored configuration.
	c.cli.Run("recompute", "--config", c.cli.File("kubetoll.yaml", c.config))
	c.awaitSQL(t, "SELECT uniqExact(component, instance) FROM scrapes", "5")
	return c
}

func (c *observedCluster) awaitSQL(t *testing.T, query, want string) {
	t.Helper()
	c.await(t, query, func() error {
		if got := strings.TrimSpace(c.cli.Run("sql", "--format", "tsv", query)); got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

// await polls slowly, since each check starts a process.
func (c *observedCluster) await(t *testing.T, what string, check func() error) {
	t.Helper()
	c.serve.WaitUntil(t, what, func() error {
		err := check()
		if err != nil {
			time.Sleep(300 * time.Millisecond)
		}
		return err
	})
}

func runForJSON[T any](t *testing.T, cli *testbed.CLI, args ...string) (result T) {
	t.Helper()
	if err := json.Unmarshal([]byte(cli.Run(append(args, "--format", "json")...)), &result); err != nil {
		t.Fatal(err)
	}
	return result
}

func TestARealControlPlaneIsObserved(t *testing.T) {
	t.Parallel()
	c := startObservedCluster(t)
	standby := onServer(testbed.Kubetoll(t), c.dsn)
	standbyAddr, standbyStatus := testbed.FreeAddr(t), testbed.FreeAddr(t)
	startListening(t, standby, "serve", standbyAddr, "--scrape-interval", "2s", "--recompute=false", "--status-listen", standbyStatus)

	// These mostly wait for scrapes, so they wait together.
	var together sync.WaitGroup
	together.Go(func() { t.Run("scrapes and traces reach the report", c.testSizes) })
	together.Go(func() { t.Run("the inventory and labels are followed", c.testInventory) })
	together.Go(func() { t.Run("the gate warns, denies and recovers", c.testGate) })
	together.Go(func() { t.Run("a backfill agrees with histogram_quantile", c.testBackfill) })
	together.Wait()
	t.Run("CPU is fitted to the counters", c.testCPU)
	t.Run("all four components are scored", c.testHealth)
	t.Run("a second process stands by, then takes over", func(t *testing.T) {
		scraped := func() float64 {
			return metricSum(answerOf(http.Get("http://"+standbyStatus+"/metrics")).body, `kubetoll_scrapes_total{cluster="prod",component="apiserver",result="ok"}`)
		}
		var stored float64
		_, _ = fmt.Sscan(c.cli.Run("sql", "--format", "tsv", `SELECT count() / 2 / (1 + (max(at) - min(at)) / 2e6) FROM scrapes WHERE cluster = 'prod' AND component = 'apiserver'`), &stored)
		if stored == 0 || stored > 1.3 {
			t.Errorf("each replica was scraped %.2f times an interval", stored)
		}
		before := scraped()
		stopCleanly(t, c.serve)
		testbed.Eventually(t, "the second process to scrape", func() error {
			if scraped() == before {
				return errors.New("it has not")
			}
			return nil
		})
	})
}

// awaitWindow lets a whole scrape window pass, which keeps the requests before it apart from those after. One scrape
// of each replica would not do: on a busy machine a request may be logged on one side of it and counted on the other.
func (c *observedCluster) awaitWindow(t *testing.T) {
	t.Helper()
	c.awaitSQL(t, fmt.Sprintf(`SELECT countIf(later > 1) FROM (
		SELECT uniqExact(at) AS later FROM scrapes WHERE component = 'apiserver' AND at > %d GROUP BY instance)`, time.Now().UnixMicro()), "2")
}

func (c *observedCluster) testSizes(t *testing.T) {
	proxy := c.CountingProxy(t)
	traced := c.ClientAt(proxy.URL, c.Token(t, "traced"))
	traced.Header.Set("Traceparent", "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01")
	traced.Header.Set("Accept-Encoding", "gzip")
	big, small := c.ServiceAccount(t, "big", "poller", "collector"), c.ServiceAccount(t, "small", "poller", "collector")
	truth := map[string]float64{}
	list := func(user string, client *testbed.APIClient, path string) {
		var answer testbed.Answer
		testbed.Eventually(t, "the right to list", func() error {
			answer = client.Try(http.MethodGet, path, "")
			// What does not pass the proxy is not compressed.
			counted, proxied := proxy.Bytes()[answer.AuditID]
			if !proxied {
				counted = int64(len(answer.Body))
			}
			truth[user] += float64(counted)
			return answer.Err
		})
	}
	c.awaitWindow(t)
	for range 10 {
		list("traced", traced, "/api/v1/configmaps")
		list("system:serviceaccount:big:poller", c.ClientAt(proxy.URL, big), "/api/v1/namespaces/big/configmaps")
		list("system:serviceaccount:big:poller", c.ClientAt(c.APIServers[1].URL, big), "/api/v1/namespaces/big/configmaps")
	}
	c.awaitWindow(t)
	for range 20 {
		list("system:serviceaccount:small:poller", c.ClientAt(proxy.URL, small), "/api/v1/namespaces/small/configmaps")
	}
	c.await(t, "the true sizes in the report", func() error {
		report := runForJSON[struct {
			Rows []struct {
				User, Evidence string
				Bytes          float64 `json:"response_bytes"`
			}
		}](t, c.cli, "report", "--by", "user,evidence")
		got := map[[2]string]float64{}
		for _, row := range report.Rows {
			got[[2]string{row.User, row.Evidence}] = row.Bytes
		}
		for user, want := range truth {
			evidence, tolerance := "calibrated", 0.01*truth["system:serviceaccount:big:poller"]
			if user == "traced" {
				evidence, tolerance = "measured", 0
			}
			if bytes := got[[2]string{user, evidence}]; bytes == 0 || math.Abs(bytes-want) > tolerance {
				return fmt.Errorf("%s has %.0f %s bytes, want %.0f, in %v", user, bytes, evidence, want, got)
			}
		}
		return nil
	})
}

func (c *observedCluster) testInventory(t *testing.T) {
	// Each namespace also gets the cluster's authority as a config map. Secrets are not in the collector's role.
	c.awaitSQL(t, `SELECT countIf(resource = 'configmaps' AND namespace = 'big' AND number IN (3, 4)),
		countIf(resource = 'nodes' AND number = 1), countIf(resource = 'secrets')
		FROM object_counts ARRAY JOIN resources AS resource, namespaces AS namespace, objects AS number`, "1\t1\t0")
	c.awaitSQL(t, "SELECT count() FROM requests WHERE user = 'collector' AND verb = 'list' AND page_limit NOT IN (1, 500)", "0")

	c.Admin().Do(t, http.MethodPatch, "/api/v1/namespaces/big", `{"metadata": {"labels": {"team": "second"}}}`)
	c.awaitSQL(t, "SELECT labels['team'] FROM namespace_labels WHERE namespace = 'big' ORDER BY at", "first\nsecond")
}

const instancesWithCPU = "SELECT uniqExact(component, instance) FROM scrapes WHERE readings[indexOf(signals, 'cpu_seconds')] > 0"

func (c *observedCluster) testCPU(t *testing.T) {
	c.awaitSQL(t, instancesWithCPU, "5")
	c.awaitSQL(t, "SELECT sumIf(cpu_seconds, evidence = 'calibrated') > 0 FROM usage_hourly WHERE namespace = 'big'", "1")
	c.awaitSQL(t, "SELECT max(JSONExtractFloat(cpu_fit, 'etcd_covered')) > 0 FROM current_runs", "1")
}
