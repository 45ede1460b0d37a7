package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/store"
)

var saveStore = flag.Bool("save-store", false, "write the fixture of the current schema version to testdata/stores")

const (
	savedStores  = "testdata/stores"
	savedFolder  = "data.tar.gz"
	savedBackup  = "store.backup"
	savedAnswers = "answers.json"
)

// lastingQuestions have answers that no later release may change.
func lastingQuestions() []string {
	return []string{
		"SELECT user, verb, resource, target_namespace, count() FROM requests GROUP BY ALL ORDER BY ALL",
		"SELECT namespace, evidence, sum(requests), sum(response_bytes) FROM usage_hourly WHERE hour < '2025-04-01' GROUP BY ALL ORDER BY ALL",
		"SELECT month, team, cost_center, namespace, driver, quantity, unit_price, cost, amends, currency, digest FROM statements ORDER BY ALL",
	}
}

func TestSavedStoresStillOpenAndRestore(t *testing.T) {
	t.Parallel()
	if *saveStore {
		writeSavedStore(t)
	}
	fixtures, _ := filepath.Glob(filepath.Join(savedStores, "schema-*"))
	if len(fixtures) == 0 {
		t.Fatal("there is no saved store")
	}
	for _, fixture := range fixtures {
		fixture, _ = filepath.Abs(fixture)
		t.Run(filepath.Base(fixture)+" in place", func(t *testing.T) {
			cli := testbed.Kubetoll(t)
			runTar(t, cli.Data, "-xzf", filepath.Join(fixture, savedFolder))
			checkSavedStore(t, cli, fixture)
		})
		t.Run(filepath.Base(fixture)+" restored", func(t *testing.T) {
			cli := onServer(testbed.Kubetoll(t), testbed.ClickHouse(t))
			cli.Run("restore", filepath.Join(fixture, savedBackup))
			checkSavedStore(t, cli, fixture)
		})
	}
}

func checkSavedStore(t *testing.T, cli *testbed.CLI, fixture string) {
	var answers map[string]string
	text, err := os.ReadFile(filepath.Join(fixture, savedAnswers))
	if err == nil {
		err = json.Unmarshal(text, &answers)
	}
	if err != nil || len(answers) == 0 {
		t.Fatal("no saved answers: ", err)
	}
	for query, want := range answers {
		if diff := cmp.Diff(want, cli.Run("sql", query)); diff != "" {
			t.Errorf("%s\n%s", query, diff)
		}
	}
	// New facts make it read the saved evidence and summaries. Closing reads the saved statements and the waiting transfer.
	cli.Run("import", cli.File("late.json", strings.ReplaceAll(string(auditBatch("late", 5)), "2025-03-04T05:06", "2025-04-04T05:30")))
	cli.Run("close", "2025-05", "--force")
	requireAnswer(t, cli, "SELECT kind, sum(cost) FROM statements WHERE month = '2025-05' GROUP BY kind ORDER BY kind", "adjustment\t0\ncharge\t1873.2\ncorrection\t0")
	requireAnswer(t, cli, "SELECT DISTINCT method FROM statements WHERE kind != 'adjustment'", strings.TrimSpace(cli.Run("sql", "SELECT any(method) FROM statements WHERE month = '2025-03'")))
	requireAnswer(t, cli, "SELECT evidence, sum(response_bytes) FROM usage_hourly WHERE user = 'bob' AND toMonth(hour) = 4 AND response_bytes > 0 GROUP BY ALL", "measured\t4000")
	requireAnswer(t, cli, "SELECT sum(response_bytes) FROM usage_hourly WHERE evidence = 'calibrated' AND toMonth(hour) = 4", "96000")
}

func runTar(t *testing.T, dir string, args ...string) {
	t.Helper()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if result := testbed.Attempt(t, exec.Command("tar", append([]string{"-C", dir}, args...)...)); result.ExitCode != 0 {
		t.Fatal(result.Stderr)
	}
}

// writeSavedStore saves a sealed March, an April that corrects it and keeps its evidence, and a transfer that waits.
func writeSavedStore(t *testing.T) {
	const config = `{currency: EUR, clusters: {default: {bill: {per_month: "1873.20"}}}, teams: {shop: {cost_center: "4100"}},
  owners: {rules: [{user: ann, team: shop}, {user: late, team: 支付}, {namespace: web, split: {shop: 70, growth: 30}}]}`
	cli := testbed.Kubetoll(t)
	cli.Run("recompute", "--config", cli.File("kubetoll.yaml", config+"}"))
	importEvidenced(cli, "2025-03-04")
	cli.Run("close", "2025-03", "--force")
	importMarch(cli, "late", 2)
	cli.Run("close", "2025-03", "--config", cli.File("sealing.yaml", config+", finance: {seal_after_days: 0}}"))
	importEvidenced(cli, "2025-04-04")
	// Its requests must outlast any date on which the test runs.
	cli.Run("close", "2025-04", "--force", "--config", cli.File("keeping.yaml", config+", finance: {seal_after_days: 36500}}"))
	cli.Run("adjust", "--from", "shop", "--to", "growth", "--amount", "12.50", "--reason", "agreed")

	version, err := store.SchemaVersion()
	if err != nil {
		t.Fatal(err)
	}
	fixture, _ := filepath.Abs(filepath.Join(savedStores, fmt.Sprintf("schema-%04d", version)))
	answers := map[string]string{}
	for _, query := range lastingQuestions() {
		answers[query] = cli.Run("sql", query)
	}
	text, _ := json.MarshalIndent(answers, "", "  ")
	testbed.WriteFile(t, filepath.Join(fixture, savedAnswers), string(text)+"\n")
	cli.Run("backup", filepath.Join(fixture, savedBackup))
	// The rest of the folder is this machine's ports and password.
	runTar(t, cli.Data, "-czf", filepath.Join(fixture, savedFolder), "engine/clickhouse/metadata", "engine/clickhouse/data", "engine/clickhouse/store")
}

// importEvidenced imports 4 lists by bob that spans measure at 1,000 bytes, and 12 by ann that two scrapes bring to 100,000 in all.
func importEvidenced(cli *testbed.CLI, day string) {
	at, _ := time.Parse(time.DateTime, day+" 05:06:07")
	var events, spans []string
	for n := range 16 {
		user := "ann"
		if n < 4 {
			user = "bob"
			spans = append(spans, fmt.Sprintf(`{"kind":2,"startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":[`+
				`{"key":"audit-id","value":{"stringValue":"00000000-0000-4000-8000-%012d"}},{"key":"http.response.body.size","value":{"intValue":"1000"}}]}`,
				at.UnixNano(), at.Add(100*time.Millisecond).UnixNano(), 100+n))
		}
		events = append(events, strings.ReplaceAll(auditEvent(user, 100+n, ""), "2025-03-04", day))
	}
	const cell = `{component="apiserver",group="",resource="pods",scope="namespace",subresource="",verb="LIST",version="v1"}`
	var scrape string
	for i, offset := range []time.Duration{-5 * time.Second, 10 * time.Second} {
		scrape = cli.File(filepath.Join(day, at.Add(offset).Format("20060102T150405.000Z")+".prom"), fmt.Sprintf(
			"apiserver_request_total%[1]s %[2]d\napiserver_response_sizes_sum%[1]s %[3]d\napiserver_response_sizes_count%[1]s %[2]d\nprocess_start_time_seconds %[4]d\n",
			cell, 1+16*i, 500+100_000*i, at.Add(-time.Hour).Unix()))
	}
	cli.Run("import", "--metrics", filepath.Dir(scrape), cli.File("audit.json", string(auditList(events...))),
		"--traces", cli.File("traces.json", `{"resourceSpans":[{"scopeSpans":[{"spans":[`+strings.Join(spans, ",")+`]}]}]}`))
}
