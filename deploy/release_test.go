package deploy_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/recordings"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// expectMainJob has an installed binary bill a log, away from the checkout and with no other program at hand.
func expectMainJob(t *testing.T, binary string) *testbed.CLI {
	t.Helper()
	kubetoll := testbed.KubetollAt(t, binary)
	kubetoll.Env = append(kubetoll.Env, "PATH="+t.TempDir())
	kubetoll.Run("import", kubetoll.File("audit.log.gz", readFile(t, recordings.Path("mixed", "audit.log.gz"))))
	report := decode[struct {
		Rows  []any
		Total struct{ Cost string }
	}](t, kubetoll.Run("report", "--by=namespace", "--bill=1873.20", "--format=json"))
	if len(report.Rows) < 2 || report.Total.Cost != "1873.20" {
		t.Errorf("the report is %+v", report)
	}
	if demo := kubetoll.Run("demo"); !strings.Contains(demo, "(platform)") {
		t.Errorf("the demo printed:\n%s", demo)
	}
	return kubetoll
}

func TestTheReleaseArchiveRunsOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	goreleaser := func(args ...string) {
		command := exec.Command(testbed.Tool(t, "goreleaser"), args...)
		command.Dir = testbed.Root(t)
		testbed.Output(t, command)
	}
	// Another target, or -trimpath, would compile every dependency again.
	dist := filepath.Join(t.TempDir(), "dist")
	config := decode[map[string]any](t, readFile(t, "../.goreleaser.yaml"))
	build := config["builds"].([]any)[0].(map[string]any)
	config["dist"], build["targets"], build["flags"] = dist, []string{runtime.GOOS + "_" + runtime.GOARCH}, []string{"-buildvcs=false"}
	goreleaser("release", "--snapshot", "--config", testbed.WriteFile(t, filepath.Join(t.TempDir(), "goreleaser.yaml"), encode(t, config)))

	sum, name, _ := strings.Cut(strings.TrimSpace(readFile(t, filepath.Join(dist, "checksums.txt"))), "  ")
	archive := filepath.Join(dist, name)
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(readFile(t, archive)))); got != sum {
		t.Errorf("%s has the checksum %s, and checksums.txt says %s", name, got, sum)
	}
	unpacked := t.TempDir()
	testbed.Output(t, exec.Command("tar", "-xzf", archive, "-C", unpacked, "--strip-components=1"))
	for _, file := range []string{"LICENSE", "docs/install.md", "deploy/systemd/kubetoll.service", "deploy/helm/kubetoll/templates/_pod.tpl"} {
		_, err := os.Stat(filepath.Join(unpacked, file))
		must(t, err)
	}
	version := expectMainJob(t, filepath.Join(unpacked, "kubetoll")).Run("version")
	if !strings.HasPrefix(name, "kubetoll_"+strings.Fields(version)[1]+"_") {
		t.Errorf("%s holds %s", name, version)
	}
}
