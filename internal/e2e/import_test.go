package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// loggedEvent is the nth request of a user, as logged so many microseconds late.
func loggedEvent(user, verb, group string, n, late int) string {
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Request","auditID":"00000000-0000-4000-8000-%012d",`+
		`"stage":"ResponseComplete","requestURI":"/","verb":%q,"user":{"username":%q},"objectRef":{"resource":"things","apiGroup":%q,"apiVersion":"v1"},`+
		`"responseStatus":{"code":200},"requestObject":{"spec":{}},"requestReceivedTimestamp":"2026-01-05T10:00:00.%06dZ"}`+"\n", n, verb, user, group, 1000*n+late)
}

func loggedEvents(user, verb, group string, from, to, late int) (text string) {
	for n := from; n < to; n++ {
		text += loggedEvent(user, verb, group, n, late)
	}
	return text
}

func TestImportChargesEachRequestOnce(t *testing.T) {
	t.Parallel()
	cli := onServer(testbed.Kubetoll(t), testbed.ClickHouse(t))
	expect := func(exitCode int, path string, texts ...string) {
		t.Helper()
		result := cli.Attempt("import", path)
		for _, text := range texts {
			if result.ExitCode != exitCode || !strings.Contains(result.Stdout+result.Stderr, text) {
				t.Errorf("want exit %d and %q, got %+v", exitCode, text, result)
			}
		}
	}
	cutShort := func(n int) string {
		start, _, _ := strings.Cut(loggedEvent("cut", "get", "", n, 0), "spec")
		return fmt.Sprintf(`{"timestamp":1767607205000,"message":%q}`+"\n", start+"[Truncated...]")
	}
	expect(0, cli.File("audit.log", loggedEvents("ana", "update", "", 0, 20, 0)+"garbage\n"), "20 events", "audit.log:21", "no reads")
	expect(0, cli.File("cloudwatch.json", cutShort(1)+cutShort(2)), "2 events cut short")

	for name, content := range map[string]string{
		"kube-apiserver/audit-2026-01-05T10-00-01.000.log.gz": string(gzipOf([]byte(loggedEvents("ana", "update", "", 0, 25, 0)))),
		"kube-apiserver/audit.log":                            loggedEvents("ana", "update", "", 23, 30, 0) + loggedEvent("cut", "get", "", 1, 0),
		"kube-apiserver/master-1-audit.log":                   loggedEvents("proxied", "get", "route.openshift.io", 0, 3, 0),
		"openshift-apiserver/master-1-audit.log":              loggedEvents("proxied", "get", "route.openshift.io", 0, 4, 7),
		"all-nodes.log":                                       loggedEvents("joined", "get", "image.openshift.io", 0, 5, 0) + loggedEvents("joined", "get", "image.openshift.io", 0, 5, 7),
		"notes.txt":                                           "hello",
	} {
		if err := os.MkdirAll(filepath.Join(cli.Dir, "logs", filepath.Dir(name)), 0o700); err != nil {
			t.Fatal(err)
		}
		cli.File(filepath.Join("logs", name), content)
	}
	expect(0, "logs", "notes.txt: not a Kubernetes audit log", "41 now stored")
	expect(1, "logs/notes.txt", "not a Kubernetes audit log")
	packed := gzipOf([]byte(loggedEvents("damaged", "get", "", 0, 6, 0)))
	expect(1, cli.File("cut.gz", string(packed[:len(packed)-4])), "cut.gz: damaged: it is cut off")

	want := map[string]float64{"ana": 30, "cut": 2, "proxied": 4, "joined": 5, "damaged": 6}
	if got := billedByUser(t, cli); !maps.Equal(got, want) {
		t.Errorf("the report has %v, not %v", got, want)
	}
	if result := cli.Attempt("import", "--config", cli.File("two.yaml", "clusters: {a: {}, b: {}}"), "audit.log"); result.ExitCode != 2 {
		t.Errorf("with two clusters and none named: %+v", result)
	}
}

func TestImportFollowsThroughRotationAndAKill(t *testing.T) {
	t.Parallel()
	for _, destination := range []string{"store", "receiver"} {
		t.Run(destination, func(t *testing.T) {
			t.Parallel()
			cli := onServer(testbed.Kubetoll(t), testbed.ClickHouse(t))
			args := []string{"import", "--follow", "audit.log"}
			if destination == "receiver" {
				addr := testbed.FreeAddr(t)
				args = append(args, "--to", newAuditHook(t, cli, "prod", addr).kubeconfig())
				startListening(t, cli, "serve", addr)
			}
			cli.File("audit.log", loggedEvents("ana", "get", "", 0, 5, 0))
			follower := cli.Start(args...)
			awaitBilled(t, cli, map[string]float64{"ana": 5})
			follower.Kill()

			cli.File("audit-2026-01-05T10-00-01.000.log.gz", string(gzipOf([]byte(loggedEvents("ana", "get", "", 0, 8, 0)))))
			cli.File("audit.log", loggedEvents("ana", "get", "", 8, 12, 0))
			follower = cli.Start(args...)
			awaitBilled(t, cli, map[string]float64{"ana": 12})
			stopCleanly(t, follower)
		})
	}
}
