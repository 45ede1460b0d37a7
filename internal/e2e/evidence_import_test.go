package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

func TestDamagedEvidenceIsNamedAndTheNextBestIsUsed(t *testing.T) {
	cli := onServer(testbed.Kubetoll(t), testbed.ClickHouse(t))
	scrapes := filepath.Join(cli.Dir, "scrapes")
	if err := os.CopyFS(scrapes, os.DirFS(recordings.Path("metadata", "metrics"))); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(filepath.Join(scrapes, "20261225T042542.837Z.prom.gz"), 2000); err != nil {
		t.Fatal(err)
	}
	traces := cli.File("traces.otlp", "\x00\x00\x10\x00cut off")

	result := cli.Attempt("import", "--metrics", scrapes, "--traces", traces, recordings.Path("metadata", "audit.log.gz"))
	for _, want := range []string{
		`20261225T042542\.837Z\.prom\.gz: line \d+: the scrape is cut off`, `\.prom\.gz: apiserver_resource_objects.* read -1 for "`,
		`traces\.otlp: export 1: the file is cut off`,
	} {
		if result.ExitCode != 0 || !regexp.MustCompile("warning: .*"+want).MatchString(result.Stderr) {
			t.Errorf("no warning like %s in %+v", want, result)
		}
	}
	if best := cli.Run("sql", "--format", "tsv", "SELECT evidence FROM usage_hourly GROUP BY evidence ORDER BY sum(response_bytes) DESC LIMIT 1"); best != "calibrated\n" {
		t.Errorf("most bytes are %s", best)
	}

	strict := cli.File("strict.yaml", "health: {thresholds: {apiserver_p99_seconds: 0.001}}")
	if health := cli.Run("health", "--config", strict); !regexp.MustCompile(`(?s)etcd .* unknown.*BREACHED.*Breach: apiserver request p99.*replicaset-controller .* create pods`).MatchString(health) {
		t.Errorf("health printed:\n%s", health)
	}
	size := runForJSON[model.Size](t, cli, "size")
	if nodes := size.Inputs[0]; nodes.Amount.Value != 12 || len(size.Teams) == 0 || size.Components[0].Memory.Actual == nil {
		t.Errorf("size gave %+v", size)
	}
	for _, args := range [][]string{
		{"health", "--cluster", "other"}, {"size", "--pods", "-1"}, {"import", "--prometheus", "localhost"}, {"gate", "config", "--url", "http://gate"},
	} {
		if result := cli.Attempt(args...); result.ExitCode != 2 {
			t.Errorf("%q: %+v", args, result)
		}
	}
}

func TestCPUIsModelledUntilItsCountersArriveAndThenAddsUpToThem(t *testing.T) {
	t.Parallel()
	cli := onServer(testbed.Kubetoll(t), testbed.ClickHouse(t))
	ask := func(query string) string { return strings.TrimSpace(cli.Run("sql", "--format", "tsv", query)) }
	const bestKnown = "SELECT evidence FROM usage_hourly GROUP BY evidence ORDER BY sum(cpu_seconds) DESC LIMIT 1"
	hidden := cli.File("hidden/20261226T094200Z.prom", "apiserver_request_total{verb=\"GET\"} 1\nprocess_start_time_seconds 1798277000\n")
	result := cli.Attempt("import", "--cluster", "managed", "--metrics", hidden, recordings.Path("cpu-cache", "audit.log.gz"))
	if !strings.Contains(result.Stderr, "process_cpu_seconds_total of the apiserver is missing") || ask(bestKnown) != "modelled" {
		t.Errorf("most CPU is %s after %+v", ask(bestKnown), result)
	}

	cli.Run("import", recordings.Path("cpu-cache", "audit.log.gz"))
	cli.Run("import", "--metrics", recordings.Path("cpu-cache", "metrics"))
	// The recording's own clock read 80.2 s.
	const calibrated = "SELECT round(sum(cpu_seconds), -1), sumIf(cpu_seconds, component = '(background)') BETWEEN 2 AND 16 " +
		"FROM usage_hourly WHERE cluster = 'default' AND evidence = 'calibrated'"
	if got := ask(calibrated); got != "80\t1" {
		t.Errorf("the calibrated CPU, and whether the background's is about the idle one, read %q", got)
	}
}

func TestAPlannedClusterGetsHelmValuesWithoutAStore(t *testing.T) {
	cli := testbed.Kubetoll(t)
	var values struct {
		ControlPlane map[string]struct{ Resources map[string]map[string]string } `yaml:"controlPlane"`
	}
	if err := yaml.Unmarshal([]byte(cli.Run("size", "--pods", "500", "--nodes", "50", "--format", "helm")), &values); err != nil {
		t.Fatal(err)
	}
	for component, want := range map[string]string{
		"apiServer": "1 2Gi 2 4Gi", "scheduler": "0.5 1Gi 1 2Gi", "controllerManager": "0.5 1.5Gi 1 3Gi", "etcd": "1 4Gi 2 8Gi",
	} {
		r := values.ControlPlane[component].Resources
		if got := strings.Join([]string{r["requests"]["cpu"], r["requests"]["memory"], r["limits"]["cpu"], r["limits"]["memory"]}, " "); got != want {
			t.Errorf("%s gets %s, want %s", component, got, want)
		}
	}
	if _, err := os.Stat(cli.Data); err == nil {
		t.Error("a store was made")
	}
}

func TestTheAlertRulesHoldTheObjectives(t *testing.T) {
	rules := filepath.Join(testbed.Root(t), "deploy", "helm", "kubetoll", "files", "control-plane.rules.yaml")
	testbed.Output(t, exec.Command(testbed.Tool(t, "promtool"), "check", "rules", "--lint-fatal", rules))
	testbed.Output(t, exec.Command(testbed.Tool(t, "promtool"), "test", "rules", filepath.Join("testdata", "control-plane.rules.test.yaml")))

	text, err := os.ReadFile(rules)
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Groups []struct {
			Rules []struct {
				Expr   string
				Labels map[string]string
			}
		}
	}
	if err := yaml.Unmarshal(text, &file); err != nil {
		t.Fatal(err)
	}
	thresholds := map[model.ObjectiveID]float64{}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			if limit := regexp.MustCompile(`(?m)>= ([\d.e]+)$`).FindStringSubmatch(rule.Expr); limit != nil {
				thresholds[model.ObjectiveID(rule.Labels["objective"])], _ = strconv.ParseFloat(limit[1], 64)
			}
		}
	}
	for _, objective := range new(model.HealthSettings).Objectives() {
		if got := thresholds[objective.ID]; got != objective.Threshold.Value {
			t.Errorf("the rule for %s fires at %g, want %g", objective.ID, got, objective.Threshold.Value)
		}
	}
}
