package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/recordings"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// readmeBlock returns the first code block of a language under a heading of the README.
func readmeBlock(t *testing.T, heading, language string) string {
	t.Helper()
	readme, err := os.ReadFile(filepath.Join(testbed.Root(t), "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	block := regexp.MustCompile("(?s)" + heading + "\n.*?```" + language + "\n(.*?)```").FindSubmatch(readme)
	if block == nil {
		t.Fatalf("the README has no %s block under %q", language, heading)
	}
	return string(block[1])
}

func TestTheDemoPrintsWhatTheREADMEShows(t *testing.T) {
	t.Parallel()
	cli := testbed.Kubetoll(t)
	if got, shown := cli.Run("demo"), readmeBlock(t, "# kubetoll", "text"); !strings.Contains(got, shown) {
		t.Errorf("the demo prints\n%s\nand the README shows\n%s", got, shown)
	}
	if _, err := os.Stat(cli.Data); err == nil {
		t.Error("the demo touched the user's data folder")
	}
}

func TestTheQuickStartRuns(t *testing.T) {
	t.Parallel()
	cli := testbed.Kubetoll(t)
	script := strings.ReplaceAll(readmeBlock(t, "## Your own cluster", "sh"), "/var/log/kubernetes/audit/", recordings.Path("mixed", "audit.log.gz"))
	shell := exec.Command("sh", "-ec", script)
	shell.Dir, shell.Env = cli.Dir, append(cli.Env, "PATH="+filepath.Dir(cli.Path)+":"+os.Getenv("PATH"))
	output := testbed.Output(t, shell)
	for _, want := range []string{"1,873.20", "job-poller", "--audit-webhook-config-file"} {
		if !strings.Contains(output, want) {
			t.Errorf("the output lacks %q:\n%s", want, output)
		}
	}
}

func TestEveryPageOfTheDemoHasSomethingToShow(t *testing.T) {
	t.Parallel()
	address := testbed.FreeAddr(t)
	demo := testbed.Kubetoll(t).Start("demo", "--console", address)
	demo.WaitForOutput(t, "token=")
	site, token := &consoleSite{url: "http://" + address}, regexp.MustCompile(`token=(\w+)`).FindStringSubmatch(demo.Output())[1]
	_, first := site.get(t, token, "/")
	lastMonth := regexp.MustCompile(`<option value="(\d{4}-\d\d)">`).FindStringSubmatch(first)[1]
	for path, want := range map[string]string{
		"/": `id="total">$1,873.20`, "/statements": `class="total">$1,873.20`, "/statements?month=" + lastMonth: `chip ok">closed`,
		"/explain?team=ml": `id="bill"`, "/explain?month=" + lastMonth: `id="own"`, "/budgets": "storefront", "/findings": "job-poller", "/live": "job-poller",
		"/health": `id="score"`, "/size": "controlPlane:", "/pipeline": "Newest request",
	} {
		if status, page := site.get(t, token, path); status != 200 || !strings.Contains(page, want) || !strings.Contains(page, "This is a demo") {
			t.Errorf("%s answers %d, and lacks %q or the label:\n%.3000s", path, status, want, page)
		}
	}
	stopCleanly(t, demo)
}
