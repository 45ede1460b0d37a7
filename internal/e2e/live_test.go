package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// auditHook posts as an apiserver does, with the files from webhook-config.
type auditHook struct {
	dir, addr, cluster, token string
	tls                       *tls.Config
	client                    *http.Client
}

func newAuditHook(t *testing.T, cli *testbed.CLI, cluster, addr string, flags ...string) *auditHook {
	t.Helper()
	h := &auditHook{dir: t.TempDir(), addr: addr, cluster: cluster, tls: &tls.Config{RootCAs: x509.NewCertPool()}}
	cli.Run(append([]string{"webhook-config", "--cluster", cluster, "--url", "https://" + addr, "--out", h.dir}, flags...)...)
	kubeconfig, err := os.ReadFile(h.kubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	field := func(key string) string {
		return string(regexp.MustCompile(key + `: (\S+)`).FindSubmatch(kubeconfig)[1])
	}
	authority, err := base64.StdEncoding.DecodeString(field("certificate-authority-data"))
	if err != nil || !h.tls.RootCAs.AppendCertsFromPEM(authority) {
		t.Fatalf("the kubeconfig holds no authority: %v", err)
	}
	h.token = field("token")
	h.client = &http.Client{Transport: &http.Transport{TLSClientConfig: h.tls, ForceAttemptHTTP2: true}, Timeout: time.Minute}
	t.Cleanup(h.client.CloseIdleConnections)
	return h
}

func (h *auditHook) kubeconfig() string { return filepath.Join(h.dir, "webhook.kubeconfig") }
func (h *auditHook) policy() string     { return filepath.Join(h.dir, "audit-policy.yaml") }

// hookAnswer has the status 0 if the connection failed.
type hookAnswer struct {
	status           int
	retryAfter, body string
}

func (h *auditHook) post(body []byte) hookAnswer { return h.postTo(h.addr, h.token, body) }

func (h *auditHook) postTo(addr, token string, body []byte) hookAnswer {
	request, _ := http.NewRequest(http.MethodPost, "https://"+addr+"/audit/"+h.cluster+"?timeout=30s", bytes.NewReader(body))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return answerOf(h.client.Do(request))
}

func (h *auditHook) get(path string) hookAnswer {
	return answerOf(h.client.Get("https://" + h.addr + path))
}

func answerOf(response *http.Response, err error) hookAnswer {
	if err != nil {
		return hookAnswer{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return hookAnswer{response.StatusCode, response.Header.Get("Retry-After"), string(body)}
}

func (a hookAnswer) is(status int) error {
	if a.status != status {
		return fmt.Errorf("got status %d, want %d: %s", a.status, status, a.body)
	}
	return nil
}

func (a hookAnswer) must(t *testing.T, status int) hookAnswer {
	t.Helper()
	if err := a.is(status); err != nil {
		t.Fatal(err)
	}
	return a
}

// auditEvent is a finished request. more holds further members, each with a comma before it.
func auditEvent(user string, n int, more string) string {
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"00000000-0000-4000-8000-%012d",`+
		`"stage":"ResponseComplete","requestURI":"/api/v1/namespaces/web/pods","verb":"list","user":{"username":%q},`+
		`"objectRef":{"resource":"pods","namespace":"web","apiVersion":"v1"},"responseStatus":{"code":200}%s,`+
		`"requestReceivedTimestamp":"2025-03-04T05:06:07.000000Z","stageTimestamp":"2025-03-04T05:06:07.100000Z"}`, n, user, more)
}

func auditList(events ...string) []byte {
	return []byte(`{"kind":"EventList","apiVersion":"audit.k8s.io/v1","items":[` + strings.Join(events, ",") + "]}")
}

func auditBatch(user string, size int) []byte {
	events := make([]string, size)
	for i := range events {
		events[i] = auditEvent(user, i, "")
	}
	return auditList(events...)
}

func gzipOf(content []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(content)
	_ = writer.Close()
	return packed.Bytes()
}

// awaitBilled waits until report shows exactly these requests by user.
func awaitBilled(t *testing.T, cli *testbed.CLI, want map[string]float64) {
	t.Helper()
	testbed.Eventually(t, "the requests in the report", func() error {
		got := billedByUser(t, cli)
		if fmt.Sprint(got) != fmt.Sprint(want) {
			time.Sleep(200 * time.Millisecond)
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return nil
	})
}

func billedByUser(t *testing.T, cli *testbed.CLI) map[string]float64 {
	t.Helper()
	var report struct {
		Rows []struct {
			User     string
			Requests float64
		}
	}
	if err := json.Unmarshal([]byte(cli.Run("report", "--by", "user", "--format", "json")), &report); err != nil {
		t.Fatal(err)
	}
	counts := map[string]float64{}
	for _, row := range report.Rows {
		if row.Requests > 0 {
			counts[row.User] = row.Requests
		}
	}
	return counts
}

type listedReject struct {
	Cluster, Place, Reason string
	Event                  json.RawMessage
}

func awaitRejects(t *testing.T, cli *testbed.CLI, want int) []listedReject {
	t.Helper()
	var list struct{ Rows []listedReject }
	testbed.Eventually(t, "the rejects", func() error {
		list.Rows = nil
		if err := json.Unmarshal([]byte(cli.Run("rejects", "list", "--format", "json")), &list); err != nil {
			t.Fatal(err)
		}
		if len(list.Rows) != want {
			return fmt.Errorf("got %d, want %d: %+v", len(list.Rows), want, list.Rows)
		}
		return nil
	})
	return list.Rows
}

// metricSum adds up the series of a metrics page whose names and labels start with prefix.
func metricSum(page, prefix string) (sum float64) {
	for line := range strings.Lines(page) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			value, _ := strconv.ParseFloat(fields[len(fields)-1], 64)
			sum += value
		}
	}
	return sum
}

// onServer makes a CLI use a database of a ClickHouse server.
func onServer(cli *testbed.CLI, dsn string) *testbed.CLI {
	cli.Env = append(cli.Env, "KUBETOLL_CLICKHOUSE="+dsn, "KUBETOLL_FLUSH_INTERVAL=100ms", "KUBETOLL_PARTITIONS=4")
	return cli
}

func startListening(t *testing.T, cli *testbed.CLI, command, addr string, flags ...string) *testbed.Process {
	t.Helper()
	process := cli.Start(append([]string{command, "--listen", addr}, flags...)...)
	process.WaitForPort(t, addr)
	return process
}

func stopCleanly(t *testing.T, process *testbed.Process) {
	t.Helper()
	if state := process.Stop(t); !state.Success() {
		t.Fatalf("%s ended with %s", process, state)
	}
}
