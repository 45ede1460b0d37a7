package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

type livePrometheus struct{ url string }

func startPrometheus(t *testing.T, cluster *testbed.Cluster) *livePrometheus {
	t.Helper()
	dir, addr := t.TempDir(), testbed.FreeAddr(t)
	config := "global: {scrape_interval: 3s}\nscrape_configs:\n"
	for job, urls := range map[string][]string{
		"apiserver": {cluster.APIServers[0].URL, cluster.APIServers[1].URL}, "kube-etcd": {cluster.EtcdURL},
		"kube-scheduler": {cluster.Scheduler.URL}, "kube-controller-manager": {cluster.ControllerManager.URL},
	} {
		scheme, _, _ := strings.Cut(urls[0], "://")
		config += fmt.Sprintf("- {job_name: %s, scheme: %s, authorization: {credentials: %q}, tls_config: {ca_file: %q}, static_configs: [{targets: [\"%s\"]}]}\n",
			job, scheme, cluster.Token(t, testbed.Admin), cluster.CA.CertFile, strings.ReplaceAll(strings.Join(urls, `", "`), scheme+"://", ""))
	}
	testbed.StartProcess(t, exec.Command(testbed.Tool(t, "prometheus"), "--web.listen-address="+addr, "--storage.tsdb.path="+dir,
		"--config.file="+testbed.WriteFile(t, filepath.Join(dir, "prometheus.yaml"), config))).WaitForPort(t, addr)
	return &livePrometheus{"http://" + addr}
}

// value is that of a query's only series, or NaN.
func (p *livePrometheus) value(t *testing.T, query string, at time.Time) float64 {
	t.Helper()
	var result struct {
		Data struct{ Result []struct{ Value [2]any } }
	}
	form := url.Values{"query": {query}, "time": {at.Format(time.RFC3339Nano)}}
	if err := json.Unmarshal([]byte(answerOf(http.PostForm(p.url+"/api/v1/query", form)).must(t, http.StatusOK).body), &result); err != nil {
		t.Fatal(err)
	}
	if len(result.Data.Result) != 1 {
		return math.NaN()
	}
	value, _ := strconv.ParseFloat(fmt.Sprint(result.Data.Result[0].Value[1]), 64)
	return value
}

func latencyBuckets() map[model.ObjectiveID]string {
	return map[model.ObjectiveID]string{
		model.EtcdWriteP99:  `etcd_disk_wal_fsync_duration_seconds_bucket`,
		model.APIServerP99:  `apiserver_request_duration_seconds_bucket{verb!~"WATCH|CONNECT"}`,
		model.SchedulerP99:  `scheduler_scheduling_attempt_duration_seconds_bucket`,
		model.ControllerP99: `workqueue_work_duration_seconds_bucket{job="kube-controller-manager"}`,
	}
}

func objectivesOf(health model.Health) map[model.ObjectiveID]model.ObjectiveResult {
	results := map[model.ObjectiveID]model.ObjectiveResult{}
	for _, component := range health.Components {
		for _, result := range component.Objectives {
			results[result.ID] = result
		}
	}
	return results
}

const samplePod = `{"metadata": {"generateName": "p-"}, "spec": {"containers": [{"name": "c", "image": "none"}]}}`

// failingWebhook makes each new pod template a 500, by asking a closed port.
const failingWebhook = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: failing}
webhooks:
  - name: failing.example.org
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: "https://%s"}
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [podtemplates]}]
`

func (c *observedCluster) testGate(t *testing.T) {
	addr := testbed.FreeAddr(t)
	c.Apply(t, c.cli.Run("gate", "config", "--url", "https://"+addr)+"---"+fmt.Sprintf(failingWebhook, testbed.FreeAddr(t)))
	startGate := func(mode string) *testbed.Process {
		// Only errors may close it, however slow the machine is.
		settings := fmt.Sprintf(`health: {window: 4s, thresholds: {etcd_write_p99_seconds: 100}}
gate: {mode: %s, apiserver_p99_seconds: 100, min_score: 0, close_after: 200ms, reopen_after: 500ms}`, mode)
		return startListening(t, c.cli, "gate", addr, "--check-interval", "200ms", "--config", c.cli.File(mode+".yaml", c.config+settings))
	}
	strain, relieve := context.WithCancel(t.Context())
	defer relieve()
	go func() {
		for ; strain.Err() == nil; time.Sleep(100 * time.Millisecond) {
			c.Admin().Try(http.MethodPost, "/api/v1/namespaces/small/podtemplates", `{"metadata": {"generateName": "t-"}, "template": `+samplePod+"}")
		}
	}()
	awaitAnswer := func(status int, want string) {
		c.await(t, want, func() error {
			response, err := c.Admin().Open(t.Context(), http.MethodPost, "/api/v1/namespaces/big/pods?dryRun=All", samplePod)
			answer := answerOf(response, err)
			if err == nil && !strings.Contains(response.Header.Get("Warning")+answer.body, want) {
				return fmt.Errorf("got %+v", answer)
			}
			return answer.is(status)
		})
	}
	const reason = "the control plane is under strain (apiserver 5xx responses at"

	warning := startGate("warn")
	awaitAnswer(http.StatusCreated, reason)
	stopCleanly(t, warning)
	c.Admin().Do(t, http.MethodPost, "/api/v1/namespaces/big/pods", samplePod)

	denying := startGate("deny")
	awaitAnswer(http.StatusTooManyRequests, "denied the request: "+reason)
	c.Admin().Do(t, http.MethodPost, "/api/v1/namespaces/kube-system/pods", samplePod)
	c.Admin().Do(t, http.MethodDelete, "/api/v1/namespaces/big/pods", "")

	relieve()
	c.await(t, "the gate to reopen", func() error {
		if _, after, _ := strings.Cut(denying.Output(), "the gate is closed"); !strings.Contains(after, "the gate is open") {
			return errors.New(denying.Output())
		}
		return c.Admin().Try(http.MethodPost, "/api/v1/namespaces/big/pods", samplePod).Err
	})
}

func (c *observedCluster) testHealth(t *testing.T) {
	var health model.Health
	c.await(t, "every objective to have a value, and the errors their callers", func() error {
		health = runForJSON[model.Health](t, c.cli, "health")
		for id, result := range objectivesOf(health) {
			if result.Observed == nil {
				return fmt.Errorf("%s is %s", id, result.ObservedText())
			}
		}
		if !slices.ContainsFunc(health.Breaches, func(b model.Breach) bool { return b.ID == model.APIServerErrors && len(b.Callers) > 0 }) {
			return fmt.Errorf("the breaches are %+v", health.Breaches)
		}
		return nil
	})
	if instances := health.Components[1].Instances; instances != 2 || *health.Score >= 100 {
		t.Errorf("%d apiservers and a score of %g", instances, *health.Score)
	}
	if loops := objectivesOf(health)[model.ControllerErrorLoops]; loops.Status != model.StatusOK {
		t.Errorf("ordinary controllers are in error loops: %s", loops.Detail)
	}
	for _, component := range runForJSON[model.Size](t, c.cli, "size").Components {
		if component.CPU.Actual == nil || component.Memory.Actual == nil {
			t.Errorf("the %s's use is not shown", component.Component)
		}
	}
}

func (c *observedCluster) testBackfill(t *testing.T) {
	// The window below reaches a few seconds back, and must begin after each target's first scrape.
	c.await(t, "Prometheus to scrape each target", func() error {
		if least := c.prometheus.value(t, "count(sum_over_time(up[1h] offset 8s) >= 1)", time.Now()); least != 5 {
			return fmt.Errorf("%g targets have an early scrape", least)
		}
		return nil
	})
	begun := time.Now()
	c.await(t, "Prometheus to see a pod scheduled", func() error {
		// One pod may only bring the series into being, which is no change.
		c.Admin().Try(http.MethodPost, "/api/v1/namespaces/kube-system/pods", samplePod)
		since := time.Since(begun).Milliseconds()
		query := fmt.Sprintf("count(sum_over_time(up[%dms]) >= 1) + (sum(changes(scheduler_schedule_attempts_total[%dms])) > bool 0)", since, since+3000)
		if seen := c.prometheus.value(t, query, time.Now()); seen != 6 {
			return fmt.Errorf("got %g", seen)
		}
		return nil
	})
	// Later samples may not have been committed yet.
	end := time.Now().Truncate(time.Second).Add(time.Second)
	c.await(t, "Prometheus to pass the end", func() error {
		if oldest := c.prometheus.value(t, "min(timestamp(up))", time.Now()); !(oldest > float64(end.Unix())) {
			return errors.New("it has not")
		}
		return nil
	})
	window := end.Sub(begun).Truncate(time.Second) + 3*time.Second
	backfilled := onServer(testbed.Kubetoll(t), testbed.ClickHouse(t))
	backfilled.Run("import", "--prometheus", c.prometheus.url, "--prometheus-selector", `job!="other"`, "--prometheus-to", end.Format(time.RFC3339))
	c.compareP99(t, backfilled, window, false)
	// A window of little more than one scrape interval rests on the scrape before it.
	c.compareP99(t, backfilled, 4*time.Second, true)
	if replicas := backfilled.Run("sql", "--format", "tsv", "SELECT max(replicas), min(length(cell_values)) > 0 FROM scrapes WHERE component = 'apiserver'"); replicas != "2\t1\n" {
		t.Errorf("the apiserver's replicas and cells read %q", replicas)
	}
	if instances := backfilled.Run("sql", "--format", "tsv", instancesWithCPU); instances != "5\n" {
		t.Errorf("the CPU of %q instances was read", instances)
	}
}

func (c *observedCluster) compareP99(t *testing.T, backfilled *testbed.CLI, window time.Duration, mayBeIdle bool) {
	health := runForJSON[model.Health](t, backfilled, "health", "--config", backfilled.File("kubetoll.yaml", fmt.Sprintf("health: {window: %s}", window)))
	for id, buckets := range latencyBuckets() {
		now := fmt.Sprintf("sum by (le) (last_over_time(%s[5m]))", buckets)
		before := fmt.Sprintf("sum by (le) (last_over_time(%s[5m] offset %dms))", buckets, window.Milliseconds())
		want := c.prometheus.value(t, fmt.Sprintf("histogram_quantile(0.99, %s - (%s or 0 * %[1]s))", now, before), health.At)
		got := objectivesOf(health)[id].Observed
		if got == nil && mayBeIdle && math.IsNaN(want) {
			continue
		}
		if got == nil || !(math.Abs(got.Value-want) < 1e-9) {
			t.Errorf("over %s, %s is %v, and %g by Prometheus", window, id, got, want)
		}
	}
}
