package deploy_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/provider"
)

const chart = "helm/kubetoll"

func helm(t *testing.T, values string, args ...string) *exec.Cmd {
	t.Helper()
	dir := t.TempDir()
	command := exec.Command(testbed.Tool(t, "helm"), append(args, "--values", testbed.WriteFile(t, filepath.Join(dir, "values.yaml"), values))...)
	command.Env = []string{"HOME=" + dir}
	return command
}

func (n namespace) install(t *testing.T, values string) {
	t.Helper()
	testbed.Output(t, helm(t, values, "lint", "--strict", chart))
	testbed.Output(t, helm(t, values, "upgrade", "--install", "kubetoll", chart, "--namespace", n.name,
		"--kubeconfig", n.cluster.Kubeconfig(t, n.cluster.Token(t, testbed.Admin))))
}

func TestTheChartRefusesValuesThatCannotWork(t *testing.T) {
	for values, complaint := range map[string]string{
		"mode: both":            "mode",
		"replicas: 3":           "replicas",
		"cluster: a/b":          "cluster",
		"worker: {replicas: 0}": "replicas",
		"kafka: {brokers: [k]}": "brokers",
		"console: {url: 'https://a', signOn: {settings: {issuer: b}}}":  "needs console.signOn.existingSecret",
		"console: {signOn: {settings: {issuer: b}, existingSecret: s}}": "needs console.url",
		"sources: [{s3: a}]":                             "sources",
		"mode: distributed":                              "needs kafka.brokers",
		"{mode: distributed, kafka: {brokers: ['k:1']}}": "needs clickhouse.existingSecret",
		"{mode: distributed, kafka: {brokers: ['k:1']}, clickhouse: {existingSecret: s}}": "needs credentials.existingSecret",
		"kafka: {brokers: ['k:1'], sasl: {mechanism: plain}}":                             "needs kafka.sasl.existingSecret",
	} {
		if result := testbed.Attempt(t, helm(t, values, "template", chart)); result.ExitCode == 0 || !strings.Contains(result.Stderr, complaint) {
			t.Errorf("%s: got %q, want a complaint of %q", values, result.Stderr, complaint)
		}
	}
}

func TestTheChartInARealCluster(t *testing.T) {
	t.Parallel()
	cluster := testbed.ControlPlane(t, testbed.ControlPlaneOptions{})
	t.Run("single", func(t *testing.T) { testSingle(t, restrictedNamespace(t, cluster, "single")) })
	t.Run("distributed", func(t *testing.T) { testDistributed(t, restrictedNamespace(t, cluster, "distributed")) })
	t.Run("sources", func(t *testing.T) { testSources(t, restrictedNamespace(t, cluster, "sources")) })
}

// testSources installs workers that have sources, an identity at Azure, and no Kafka.
func testSources(t *testing.T, n namespace) {
	cloud := provider.Start(t, time.Now)
	cloud.Objects.Append("aks/PT1H.json", provider.Lines(provider.AKSEntry("east"), 0, 7, time.Now()))
	cloud.Objects.Put("gke/a.json", provider.Lines(provider.GKEEntry("shop", "west"), 0, 2, time.Now()))
	var env []map[string]string
	for _, setting := range cloud.Env {
		// A pod has a home of its own, and no path outside its volumes.
		if name, value, _ := strings.Cut(setting, "="); !strings.HasPrefix(value, "/") {
			env = append(env, map[string]string{"name": name, "value": value})
		}
	}
	n.createSecret(t, "credentials", map[string]string{"tokens.json": "{}"})
	n.createSecret(t, "clickhouse", map[string]string{"dsn": testbed.ClickHouse(t)})
	n.install(t, fmt.Sprintf(`
mode: distributed
credentials: {existingSecret: credentials}
clickhouse: {existingSecret: clickhouse}
scrape: {enabled: false}
sources: [{bucket: %q}]
config: {sources: [{bucket: %q}]}
serviceAccount: {annotations: {azure.workload.identity/client-id: ab12}}
pod: {extraEnv: %s}
`, provider.Blob+"aks/", provider.GCS+"gke/", encode(t, env)))

	worker := n.startPod(t, "deployments/kubetoll-worker")
	worker.awaitCount(t, "SELECT count() FROM requests WHERE cluster IN ('east', 'west')", 9)
	worker.stop(t)
	workloads := "/apis/apps/v1/namespaces/" + n.name
	for component, want := range map[string]bool{"worker": true, "console": false} {
		if strings.Contains(n.get(t, workloads+"/deployments/kubetoll-"+component), `"azure.workload.identity/use":"true"`) != want {
			t.Errorf("whether the %s gets the identity must be %t", component, want)
		}
	}
	if strings.Contains(n.get(t, workloads+"/statefulsets"), "receiver") {
		t.Error("there are receivers, and no Kafka for them")
	}
}

// testSingle follows the chart's notes, from the installation to a report.
func testSingle(t *testing.T, n namespace) {
	const values = `{cluster: prod, gate: {enabled: true}, config: {owners: {label: team}, clusters: {prod: {bill: {per_hour: "0.60"}}}}}`
	n.install(t, values)
	certificate := n.secret(t, "kubetoll-gate")
	n.install(t, values)
	if !cmp.Equal(certificate, n.secret(t, "kubetoll-gate")) {
		t.Error("an upgrade replaced the gate's certificate")
	}
	server := n.startPod(t, "statefulsets/kubetoll-server")

	hook := []string{"webhook-config", "--cluster=prod", "--url=https://" + n.behind(t, "kubetoll", "webhook", server), "--out=-"}
	server.File("audit/webhook.kubeconfig", server.Run(hook...))
	server.File("audit/audit-policy.yaml", server.Run(append(hook, "--print=policy")...))
	var flags []string
	for _, flag := range kubeadmFlags(t, readFile(t, "apiserver/kubeadm.yaml")) {
		flags = append(flags, strings.Replace(flag, installDir, filepath.Join(server.Dir, "audit"), 1))
	}
	audited := n.cluster.AddAPIServer(t, flags...)
	tenant := n.cluster.ClientAt(audited.URL, n.cluster.ServiceAccount(t, n.name, "poller"))
	for range 7 {
		tenant.Try(http.MethodGet, n.path("pods"), "")
	}
	audited.Process.Stop(t)

	// The team comes from the namespace's label, which only the service account can have read.
	server.awaitCount(t, "SELECT toUInt64(sum(requests)) FROM team_usage_hourly WHERE component = 'poller' AND team = 'sre'", 7)
	server.awaitPage(t, "http://"+n.behind(t, "kubetoll-console", "console", server)+"/", server.Run("token", "create", "--admin"))
	n.expectScraping(t, server)
	n.expectLeastPrivilege(t)
	n.expectGate(t, server)
	server.stop(t)
}

func testDistributed(t *testing.T, n namespace) {
	kafka, laptop := testbed.Kafka(t, testbed.KafkaOptions{Secure: true}), testbed.Kubetoll(t)
	kubeconfig := laptop.Run("webhook-config", "--credentials=credentials", "--cluster=prod", "--url=https://127.0.0.1:8443", "--out=-")
	admin := laptop.Run("token", "create", "--credentials=credentials", "--admin")
	files := map[string]string{}
	for _, name := range []string{"tls.crt", "tls.key", "tokens.json"} {
		files[name] = readFile(t, filepath.Join(laptop.Dir, "credentials", name))
	}
	client := kafka.CA.Issue(t, "kubetoll")
	n.createSecret(t, "credentials", files)
	provider, err := mockoidc.Run()
	must(t, err)
	defer provider.Server.Close()
	n.createSecret(t, "sign-on", map[string]string{"client-secret": provider.ClientSecret, "session-key": strings.Repeat("k", 64)})
	n.createSecret(t, "clickhouse", map[string]string{"dsn": testbed.ClickHouse(t)})
	n.createSecret(t, "kafka", map[string]string{
		"ca.crt": kafka.CA.CertPEM, "tls.crt": client.CertPEM, "tls.key": client.KeyPEM, "username": kafka.User, "password": kafka.Password,
	})
	n.install(t, fmt.Sprintf(`
mode: distributed
cluster: prod
credentials: {existingSecret: credentials}
clickhouse: {existingSecret: clickhouse}
kafka:
  brokers: [%q]
  partitions: 2
  tls: {enabled: true, caSecret: kafka, clientSecret: kafka}
  sasl: {mechanism: scram-sha-512, existingSecret: kafka}
console:
  url: https://portal.example.com/costs
  signOn: {existingSecret: sign-on, settings: {issuer: %q, client_id: kubetoll, viewers: [finops]}}
otlp: {enabled: true}
gate: {enabled: true}
service: {type: NodePort, nodePort: 30443}
networkPolicy:
  apiserversFrom: [{ipBlock: {cidr: 192.0.2.0/24}}]
  egress: [{ports: [{port: 9093}]}]
pod: {tolerations: [{operator: Exists}], extraEnv: [{name: KUBETOLL_LOG_LEVEL, value: debug}]}
`, kafka.SASLAddr, provider.Issuer()))

	receiver, worker := n.startPod(t, "statefulsets/kubetoll-receiver"), n.startPod(t, "deployments/kubetoll-worker")
	sent := postRecording(t, strings.Replace(kubeconfig, "127.0.0.1:8443", n.behind(t, "kubetoll", "webhook", receiver), 1))
	worker.awaitCount(t, "SELECT count() FROM requests WHERE cluster = 'prod'", sent)
	n.behind(t, "kubetoll", "otlp", receiver)
	n.expectScraping(t, worker)
	console := n.startPod(t, "deployments/kubetoll-console")
	console.awaitPage(t, "http://"+n.behind(t, "kubetoll-console", "console", console)+"/", admin)
	bearer, err := provider.Keypair.SignJWT(jwt.MapClaims{
		"iss": provider.Issuer(), "aud": "kubetoll", "sub": "7", "exp": time.Now().Add(time.Hour).Unix(), "groups": []string{"finops"},
	})
	must(t, err)
	console.awaitPage(t, "http://"+n.behind(t, "kubetoll-console", "console", console)+"/costs/api/v1/metrics", bearer)
	gate := n.startPod(t, "deployments/kubetoll-gate")
	n.expectGate(t, gate)
	for _, component := range []string{"receiver", "worker", "gate"} {
		n.get(t, "/apis/policy/v1/namespaces/"+n.name+"/poddisruptionbudgets/kubetoll-"+component)
	}
	for _, p := range []runningPod{gate, console, receiver, worker} {
		p.stop(t)
	}
}

func (n namespace) expectScraping(t *testing.T, p runningPod) {
	t.Helper()
	p.awaitPage(t, "http://"+n.behind(t, "kubetoll-metrics", "status", p)+"/metrics", "")
	p.awaitCount(t, "SELECT count() > 0 FROM scrapes WHERE cluster = 'prod'", 1)
	p.awaitCount(t, "SELECT count() > 0 FROM object_counts WHERE cluster = 'prod'", 1)
	if log := p.process.Output(); strings.Contains(log, "403 Forbidden") {
		t.Errorf("the service account lacks a right:\n%s", log)
	}
}

func (n namespace) expectLeastPrivilege(t *testing.T) {
	t.Helper()
	account := n.cluster.Client(n.cluster.ServiceAccount(t, n.name, "kubetoll"))
	for _, request := range [][2]string{
		{http.MethodGet, "/api/v1/secrets"}, {http.MethodGet, "/api/v1/configmaps"}, {http.MethodGet, n.path("secrets/kubetoll-gate")},
		{http.MethodGet, n.path("pods/kubetoll-server/log")}, {http.MethodPost, n.path("pods")}, {http.MethodDelete, n.path("pods/kubetoll-server")},
	} {
		if answer := account.Try(request[0], request[1], "{}"); answer.Status != http.StatusForbidden {
			t.Errorf("the service account got %d for %s", answer.Status, request)
		}
	}
}

// expectGate compares the registration with the product's own, and connects as the apiserver would by it.
func (n namespace) expectGate(t *testing.T, p runningPod) {
	t.Helper()
	const registrations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
	type registration struct{ Webhooks []any }
	authority := n.secret(t, "kubetoll-gate")["ca.crt"]
	printed := p.Run("gate", "config", "--service=kubetoll-gate:8444", "--namespace="+n.name, "--ca", p.File("gate-ca.crt", authority))
	want := n.cluster.Admin().Do(t, http.MethodPost, registrations+"?dryRun=All", encode(t, decode[any](t, printed))).Body
	if diff := cmp.Diff(decode[registration](t, want), decode[registration](t, n.get(t, registrations+"/kubetoll."+n.name))); diff != "" {
		t.Errorf("`gate config` (-) and the chart (+) differ:\n%s", diff)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(authority))
	conn, err := tls.Dial("tcp", n.behind(t, "kubetoll-gate", "gate", p), &tls.Config{RootCAs: roots, ServerName: "kubetoll-gate." + n.name + ".svc"})
	must(t, err)
	must(t, conn.Close())
}

func TestTheAlertRulesAreValidAndNameRealMetrics(t *testing.T) {
	rendered := strings.Split(testbed.Output(t, helm(t, "{serviceMonitor: {enabled: true, costsTokenSecret: s}, prometheusRule: {enabled: true}}",
		"template", chart, "--show-only=templates/monitoring.yaml")), "\n---\n")
	rules := decode[struct{ Spec any }](t, rendered[slices.IndexFunc(rendered, func(s string) bool { return strings.Contains(s, "kind: PrometheusRule") })])
	promtool := testbed.Tool(t, "promtool")
	testbed.Output(t, exec.Command(promtool, "check", "rules", testbed.WriteFile(t, filepath.Join(t.TempDir(), "rules.json"), encode(t, rules.Spec))))
	if !strings.Contains(encode(t, rules), "etcd_") || !strings.Contains(encode(t, rules), "kubetoll_budget") {
		t.Error("the control plane's or the costs' rules are missing")
	}
	testbed.Output(t, exec.Command(promtool, "test", "rules", "testdata/alerts.yaml"))

	binary := readFile(t, testbed.Binary(t))
	for _, metric := range regexp.MustCompile(`kubetoll_\w+`).FindAllString(readFile(t, chart+"/files/kubetoll.rules.yaml"), -1) {
		if !strings.Contains(binary, metric) {
			t.Errorf("kubetoll has no metric %s", metric)
		}
	}
}
