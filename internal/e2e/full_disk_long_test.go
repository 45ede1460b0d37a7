//go:build long && linux

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// onSmallDisk mounts a disk of 64 MiB at dir. For that the test runs again with mounts of its own,
// and false tells the first run that there is nothing left to do.
func onSmallDisk(t *testing.T, dir string) bool {
	const inside = "KUBETOLL_TEST_OWN_MOUNTS"
	if os.Getenv(inside) == "" {
		again := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--mount", os.Args[0], "-test.run", "^"+t.Name()+"$")
		again.Env = append(os.Environ(), inside+"=1")
		if output, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return false
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mount("small", dir, "tmpfs", 0, "size=64m"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return true
}

func TestAFullDisk(t *testing.T) {
	cli, addr := testbed.Kubetoll(t), testbed.FreeAddr(t)
	if !onSmallDisk(t, cli.Data) {
		return
	}
	filler := filepath.Join(cli.Data, "filler")
	fill := func() {
		file, err := os.OpenFile(filler, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if _, err := file.Write(make([]byte, 64<<20)); err == nil {
			t.Fatal("the disk is not full")
		}
	}
	hook := newAuditHook(t, cli, "prod", addr)
	cli.Run("recompute", "--config", cli.File("kubetoll.yaml", "clusters: {prod: {bill: {per_hour: 1}}}"))
	serve := startListening(t, cli, "serve", addr)
	ready := func(status int) {
		t.Helper()
		testbed.Eventually(t, fmt.Sprint("/readyz to answer ", status), func() error { return hook.get("/readyz").is(status) })
	}
	hook.post(auditBatch("alice", 2)).must(t, http.StatusOK)
	awaitBilled(t, cli, map[string]float64{"alice": 2})

	fill()
	ready(http.StatusServiceUnavailable)
	hook.post(auditBatch("bob", 3)).must(t, http.StatusServiceUnavailable)
	hook.get("/healthz").must(t, http.StatusOK)
	serve.Kill()

	backup := filepath.Join(t.TempDir(), "backup")
	for _, step := range []struct{ command, want string }{
		{"report --by user", "alice"}, {"explain alice", "alice"}, {"findings", ""}, {"sql SELECT(count())FROM`requests`", "2"}, {"backup " + backup, ""},
	} {
		fill()
		if got := cli.Run(strings.Fields(step.command)...); !strings.Contains(got, step.want) {
			t.Errorf("%s gives %s", step.command, got)
		}
	}
	restored := testbed.Kubetoll(t)
	restored.Run("restore", backup)
	awaitBilled(t, restored, map[string]float64{"alice": 2})

	fill()
	serve = startListening(t, cli, "serve", addr)
	serve.WaitForOutput(t, "the store is open")
	hook.get("/readyz").must(t, http.StatusServiceUnavailable)
	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	ready(http.StatusOK)
	hook.post(auditBatch("bob", 3)).must(t, http.StatusOK)
	awaitBilled(t, cli, map[string]float64{"alice": 2, "bob": 3})
	stopCleanly(t, serve)
}
