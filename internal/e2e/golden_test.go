package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

var (
	updateGolden = flag.Bool("update", false, "rewrite testdata/golden from what the commands print")
	goldenBinary = flag.String("golden-binary", "", "check this kubetoll against testdata/golden, in place of building one")
)

const goldenConfig = `
currency: EUR
weights: {api_requests: 50, api_bytes: 30, etcd_writes: 20, etcd_storage: 0}
clusters: {default: {bill: {per_month: "1873.20"}}}
teams: {shop: {cost_center: "4100"}}
owners: {rules: [{namespace: web, split: {shop: 70, "=growth": 30}}, {user: ann, team: 支付}]}
`

// Scripts depend on these outputs. A change to a golden file may add to JSON or CSV, and never take away.
func TestCommandsPrintWhatTheGoldenFilesHold(t *testing.T) {
	t.Parallel()
	binary := *goldenBinary
	if binary == "" {
		binary = testbed.Binary(t)
	}
	cli := onServer(testbed.KubetollAt(t, binary), testbed.ClickHouseHTTP(t))
	cli.Env = append(cli.Env, "KUBETOLL_CONFIG="+cli.File("kubetoll.yaml", goldenConfig))
	pin := func(name, line string, formats ...string) {
		for _, format := range formats {
			output := cli.Attempt(append(strings.Fields(line), "--format", format)...)
			if output.ExitCode != 0 {
				t.Fatalf("%s: %+v", line, output)
			}
			checkGolden(t, name+"."+format, strings.ReplaceAll(output.Stdout, cli.Dir, "HOME"))
		}
	}
	importGoldenDay(cli, "2025-03-04", 120)
	cli.Run("close", "2025-03", "--force")
	importGoldenDay(cli, "2025-04-04", 150)
	cli.Run("adjust", "--from", "shop", "--to", "支付", "--amount", "12.50", "--reason", "agreed")
	pin("close", "close 2025-04 --force", "json", "table")
	pin("amend", "close --amend 2025-03 --dry-run", "json")
	pin("statements", "statements", "json", "table")
	pin("statement", "statements 2025-03", "json")
	pin("adjust", "adjust --list", "json", "table")
	pin("export", "export 2025-04", "csv")
	pin("report", "report --month 2025-04", "json", "csv", "table")
	pin("report-drivers", "report --bill 100 --by driver,user,evidence", "json", "csv", "table")
	pin("report-empty", "report --team nobody", "json", "csv")
	pin("explain", "explain shop --month 2025-04", "json", "table")
	pin("findings", "findings --bill 1000", "json", "table")
	pin("health", "health --month 2025-04", "json", "table")
	pin("size", "size", "json", "table")
	pin("size-planned", "size --nodes 50 --pods 500", "json", "helm")
	pin("rejects", "rejects list", "json")
	for _, format := range []string{"json", "csv", "tsv", "table"} {
		checkGolden(t, "sql."+format, cli.Run("sql", "--format", format, `SELECT user, count() AS n, toDecimal64(1.5, 2) AS amount, [1, NULL] AS list,
			toDate(min(received_at)) AS day, '=a\tb' AS text FROM requests GROUP BY user ORDER BY user`))
	}
	cli.Run("token", "create", "--team", "shop")
	pin("token", "token list", "json")

	// What doctor finds depends on the machine, so only its first row is pinned.
	doctor := cli.Attempt("doctor", "--format", "json").Stdout
	checkGolden(t, "doctor.json", strings.ReplaceAll(doctor[:strings.Index(doctor, "}")+1], cli.Dir, "HOME")+"\n")
}

// checkGolden first masks what differs from run to run: the present time, digests and random IDs.
func checkGolden(t *testing.T, name, got string) {
	t.Helper()
	for pattern, mask := range map[string]string{
		`20(2[6-9]|[3-9]\d)-\d\d-\d\d([T ][\d:.]+(Z| UTC))?`: "NOW",
		`\b[0-9a-f]{64}\b|\b[0-9a-f]{12}\b`:                  "DIGEST",
		`"id": "[0-9A-Za-z]+"`:                               `"id": "ID"`,
	} {
		got = regexp.MustCompile(pattern).ReplaceAllString(got, mask)
	}
	path := filepath.Join("testdata", "golden", name)
	if *updateGolden {
		testbed.WriteFile(t, path, got)
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
		t.Errorf("%s differs (%v); if it should, run go test ./internal/e2e -run Golden -update:\n%s", path, err, diff)
	}
}

// importGoldenDay imports a poller, a writer and an unreadable event. Spans measure every response, so that no
// estimate of a size shows, and the scrapes hold enough failures for a breach.
func importGoldenDay(cli *testbed.CLI, day string, polls int) {
	start, _ := time.Parse(time.DateTime, day+" 05:00:00")
	events, spans := []string{`{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"x","verb":"get","stage":"Unheard"}`}, []string{}
	request := func(second int, user, verb, resource string, bytes int) {
		at := start.Add(time.Duration(second) * time.Second)
		id, end := fmt.Sprintf("00000000-0000-4000-8000-%04d%08d", start.Month(), len(events)), at.Add(100*time.Millisecond)
		events = append(events, fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":%q,"stage":"ResponseComplete",`+
			`"requestURI":"/api/v1/namespaces/web/%s","verb":%q,"user":{"username":%q},"userAgent":"poller/v1",`+
			`"objectRef":{"resource":%[2]q,"namespace":"web","apiVersion":"v1"},"responseStatus":{"code":200},"requestReceivedTimestamp":%[5]q,"stageTimestamp":%[6]q}`,
			id, resource, verb, user, at.Format(time.RFC3339Nano), end.Format(time.RFC3339Nano)))
		spans = append(spans, fmt.Sprintf(`{"kind":2,"startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":[`+
			`{"key":"audit-id","value":{"stringValue":%q}},{"key":"http.response.body.size","value":{"intValue":"%d"}}]}`, at.UnixNano(), end.UnixNano(), id, bytes))
	}
	for n := range polls {
		request(2*n, "system:serviceaccount:web:poller", "list", "pods", 50_000)
	}
	for n := range 7 {
		request(31*n, "ann", "create", "configmaps", 900)
	}
	var scrape string
	for minute := range 6 {
		scrape = cli.File(filepath.Join(day, start.Add(time.Duration(minute)*time.Minute).Format("20060102T150405.000Z")+".prom"), fmt.Sprintf(
			"apiserver_request_total{code=\"200\",%[1]s} %[2]d\napiserver_request_total{code=\"500\",%[1]s} %[3]d\nprocess_start_time_seconds %[4]d\n",
			`component="apiserver",group="",resource="pods",scope="namespace",subresource="",verb="LIST",version="v1"`, 20*minute, 4*minute, start.Add(-time.Hour).Unix()))
	}
	cli.Run("import", "--metrics", filepath.Dir(scrape), cli.File(day+".log", strings.Join(events, "\n")+"\n"),
		"--traces", cli.File("traces.json", `{"resourceSpans":[{"scopeSpans":[{"spans":[`+strings.Join(spans, ",")+`]}]}]}`))
}
