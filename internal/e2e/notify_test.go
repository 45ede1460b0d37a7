package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// inbox keeps what is posted to it, by path.
type inbox struct {
	*httptest.Server
	mutex  sync.Mutex
	bodies map[string][][]byte
}

func newInbox(t *testing.T) *inbox {
	t.Helper()
	i := &inbox{bodies: map[string][][]byte{}}
	i.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		i.mutex.Lock()
		defer i.mutex.Unlock()
		if i.bodies[r.URL.Path] = append(i.bodies[r.URL.Path], body); strings.HasSuffix(r.URL.Path, "/gone") {
			http.Error(w, "no such path: "+r.URL.Path, http.StatusNotFound)
		}
	}))
	t.Cleanup(i.Close)
	return i
}

// holding returns a path's posts that hold a text.
func (i *inbox) holding(path, text string) [][]byte {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(i.bodies[path]), func(body []byte) bool { return !bytes.Contains(body, []byte(text)) })
}

func (i *inbox) await(t *testing.T, path, text string) []byte {
	t.Helper()
	testbed.Eventually(t, text+" at "+path, func() error {
		if len(i.holding(path, text)) == 0 {
			return fmt.Errorf("got %q", i.holding(path, ""))
		}
		return nil
	})
	return i.holding(path, text)[0]
}

// startAlertmanager passes each alert on to a URL, when it fires and when it resolves.
func startAlertmanager(t *testing.T, receiver string) string {
	t.Helper()
	dir, addr := t.TempDir(), testbed.FreeAddr(t)
	config := testbed.WriteFile(t, filepath.Join(dir, "alertmanager.yaml"), fmt.Sprintf(`
route: {receiver: test, group_by: ["..."], group_wait: 0s, group_interval: 1s}
receivers: [{name: test, webhook_configs: [{url: %q, send_resolved: true}]}]`, receiver))
	testbed.StartProcess(t, exec.Command(testbed.Alertmanager(t),
		"--config.file="+config, "--storage.path="+dir, "--web.listen-address="+addr, "--cluster.listen-address=")).WaitForPort(t, addr)
	return "http://" + addr
}

func TestTwoWorkersTellOfABudgetOnceAndAlertmanagerResolvesIt(t *testing.T) {
	t.Parallel()
	const team, secret = `shop "<!here>" 支付`, "/s3cret"
	cli, posts := onServer(testbed.Kubetoll(t), testbed.ClickHouseHTTP(t)), newInbox(t)
	alertmanager := startAlertmanager(t, posts.URL+"/routed")
	cli.File("portal.url", posts.URL+secret+"/portal\n")
	cli.Env = append(cli.Env, "CHAT="+posts.URL+secret+"/chat", "GONE="+posts.URL+secret+"/gone")
	withBudget := func(amount int) string {
		return cli.File("kubetoll.yaml", fmt.Sprintf(`
clusters: {default: {rates: {api_requests: 1}}}
owners: {rules: [{user: ann, team: %[1]q}]}
teams: {%[1]q: {budget: %d}}
notify:
  - {webhook_file: portal.url, on: [Budgets]}
  - {slack_env: CHAT, team: %[1]q}
  - {alertmanager: %[3]q}
  - {webhook_env: GONE}`, team, amount, alertmanager))
	}
	today := bytes.ReplaceAll(auditBatch("ann", 3), []byte("2025-03-04T05:06:07"), []byte(time.Now().UTC().Format("2006-01-02T00:00:00")))
	cli.Run("import", "--config", withBudget(2), cli.File("audit.json", string(today)))

	trial := cli.Attempt("notify", "test")
	if said := trial.Stdout + trial.Stderr; trial.ExitCode != 1 || strings.Count(said, ": accepted") != 3 || !strings.Contains(said, "GONE, for all teams: FAILED: it answered 404") {
		t.Errorf("notify test says:\n%s", said)
	}
	posts.await(t, "/routed", "KubetollTest")

	said := trial.Stdout + trial.Stderr
	serve := func(workers int, until string) []byte {
		var processes []*testbed.Process
		for range workers {
			processes = append(processes, cli.Start("serve", "--listen", testbed.FreeAddr(t), "--data", t.TempDir(), "--log-level", "debug"))
		}
		routed := posts.await(t, "/routed", until)
		for _, process := range processes {
			process.WaitForOutput(t, "the store is open")
			stopCleanly(t, process)
			said += process.Output()
		}
		return routed
	}
	var fired struct {
		Status string
		Alerts []struct{ Labels map[string]string }
	}
	if err := json.Unmarshal(serve(2, "is over its budget of 2.00 USD"), &fired); err != nil || fired.Status != "firing" || fired.Alerts[0].Labels["team"] != team {
		t.Fatalf("Alertmanager routed %+v, %v", fired, err)
	}
	cli.Run("recompute", "--config", withBudget(1_000_000))
	if resolved := serve(1, `"status":"resolved"`); !bytes.Contains(resolved, []byte(fired.Alerts[0].Labels["id"])) {
		t.Errorf("Alertmanager resolved %s", resolved)
	}
	for _, path := range []string{"/portal", "/chat"} {
		if told := posts.holding(secret+path, "budget of"); len(told) != 1 {
			t.Errorf("%s was told %q", path, told)
		}
	}
	if !strings.Contains(said, "could not notify") {
		t.Error("the target that fails drew no warning")
	}
	if said += cli.Run("sql", "--format", "tsv", "SELECT config FROM configs UNION ALL SELECT alert FROM alerts"); strings.Contains(said, secret) {
		t.Errorf("an address got out:\n%s", said)
	}
}
