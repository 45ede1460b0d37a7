package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

const (
	awkwardUser = "=cmd|' \x1b[2J\u009b\"数?"
	// The bills come to 1.00 an hour. March has 743 hours in Berlin.
	reportConfig = `
timezone: Europe/Berlin
clusters: {default: {bill: {per_hour: 1}}}
owners:
  rules:
    - {namespace: web, split: {checkout: 70, growth: 30}, until: 2025-03-20}
    - {namespace: web, team: growth}
    - {group: sre, team: "=1+1"}
teams: {checkout: {cost_center: "0410"}, chekout: {}}
`
)

// reportLog writes count requests of one kind.
func reportLog(at, user, verb, namespace string, count int) string {
	name, _ := json.Marshal(user)
	groups := `["system:authenticated"]`
	if !strings.HasPrefix(user, "system:") {
		groups = `["sre"]`
	}
	var log strings.Builder
	for i := range count {
		fmt.Fprintf(&log, `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"%s-%s-%d","stage":"ResponseComplete",`+
			`"requestURI":"/api/v1/namespaces/%[2]s/configmaps/c","verb":"%[1]s","user":{"username":%[4]s,"groups":%[5]s},`+
			`"objectRef":{"resource":"configmaps","namespace":"%[2]s","name":"c","apiVersion":"v1"},"responseStatus":{"code":200},`+
			`"requestReceivedTimestamp":"%[6]s:00.000000Z","stageTimestamp":"%[6]s:00.001000Z"}`+"\n", verb, namespace, i, name, groups, at)
	}
	return log.String()
}

type reportRows struct {
	Rows  []map[string]any
	Total map[string]any
	Notes []string
}

func decodeOutput[T any](t *testing.T, cli *testbed.CLI, args ...string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(cli.Run(append(args, "--format", "json")...)), &value); err != nil {
		t.Fatalf("%v: %v", args, err)
	}
	return value
}

// costsBy sums the rows' costs by some of their fields, and leaves out those that are free.
func costsBy(rows []map[string]any, fields ...string) map[string]string {
	sums, texts := map[string]decimal.Decimal{}, map[string]string{}
	for _, row := range rows {
		var key []string
		for _, field := range fields {
			key = append(key, fmt.Sprint(row[field]))
		}
		name := strings.Join(key, " ")
		if sums[name] = sums[name].Add(decimal.RequireFromString(row["cost"].(string))); !sums[name].IsZero() {
			texts[name] = sums[name].StringFixed(2)
		}
	}
	return texts
}

func expectSame(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestReportsViewsAndExplanations(t *testing.T) {
	server := testbed.StartClickHouse(t, "")
	// The views are also read as another client would read them.
	cli, dsn := onServer(testbed.Kubetoll(t), server.DSN("kubetoll")), server.HTTPDSN("kubetoll")
	expectSame(t, "an empty store's rows", []map[string]any{}, decodeOutput[reportRows](t, cli, "report").Rows)

	const web, operator = "system:serviceaccount:web:app", "system:serviceaccount:certs:manager"
	weights := "weights: {api_requests: 1, api_bytes: 0, etcd_writes: 0, etcd_storage: 0, schedulings: 0, reconciles: 0}"
	cli.Run("import", "--config", cli.File("kubetoll.yaml", reportConfig+weights), cli.File("audit.log",
		reportLog("2025-03-14T10:00", web, "get", "web", 10)+reportLog("2025-03-25T10:00", web, "get", "web", 5)+
			reportLog("2025-03-25T10:00", awkwardUser, "get", "web", 5)+
			// This is April in Berlin.
			reportLog("2025-03-31T22:30", web, "get", "web", 2)+
			reportLog("2025-03-31T22:30", operator, "update", "web", 1)+reportLog("2025-03-31T22:30", operator, "update", "db", 1)))

	march := map[string]string{"checkout": "0.70", "growth": "0.80", "=1+1": "0.50", model.Unmetered: "741.00"}
	t.Run("agreement", func(t *testing.T) { testReportsAgree(t, cli, dsn, march) })
	t.Run("text stays text", func(t *testing.T) { testNamesStayText(t, cli) })
	t.Run("wrong usage", func(t *testing.T) { testReportsRefuse(t, cli) })
	t.Run("manual", func(t *testing.T) { testSQLManual(t, cli, dsn) })
	t.Run("doctor", func(t *testing.T) { testDoctor(t, cli, operator) })
	t.Run("closed month", func(t *testing.T) { testClosedMonthStays(t, cli, dsn, march) })
	t.Run("running month", func(t *testing.T) { testRunningMonth(t, cli) })
}

func testReportsAgree(t *testing.T, cli *testbed.CLI, dsn string, march map[string]string) {
	for _, by := range []string{"team", "team,user,day"} {
		expectSame(t, "March by "+by, march, costsBy(decodeOutput[reportRows](t, cli, "report", "--month", "2025-03", "--by", by).Rows, "team"))
	}
	expectSame(t, "part of March", map[string]string{"growth": "0.50"},
		costsBy(decodeOutput[reportRows](t, cli, "report", "--from", "2025-03-20", "--to", "2025-03-26", "--team", "growth").Rows, "team"))
	expectSame(t, "one bill over two months", map[string]string{"2025-03": "20.00", "2025-04": "4.00"},
		costsBy(decodeOutput[reportRows](t, cli, "report", "--bill", "24", "--by", "month").Rows, "month"))

	line := []string{"cluster", "month", "team", "cost_center", "namespace", "driver"}
	expectSame(t, "the charges view", costsBy(decodeOutput[reportRows](t, cli, "report", "--by", strings.Join(line, ",")).Rows, line...),
		costsBy(decodeOutput[reportRows](t, cli, "sql", "SELECT * FROM charges").Rows, line...))
	owned, err := testbed.QueryHTTP(dsn, "SELECT team, cost_center, sum(requests) FROM team_usage_hourly GROUP BY ALL ORDER BY team")
	expectSame(t, fmt.Sprint("usage by team; error ", err), "(unassigned)\t\t2\n=1+1\t\t5\ncheckout\t0410\t7\ngrowth\t\t10", owned)
}

func testNamesStayText(t *testing.T, cli *testbed.CLI) {
	const byUser = "SELECT DISTINCT user FROM requests WHERE user LIKE '=%'"
	for _, args := range [][]string{
		{"report", "--by", "user"}, {"report", "--by", "user", "--format", "json"}, {"explain", "--user", awkwardUser},
		{"sql", byUser}, {"sql", byUser, "--format", "table"}, {"sql", byUser, "--format", "json"},
	} {
		if out := cli.Run(args...); strings.ContainsAny(out, "\x1b\u009b") || !strings.Contains(out, "数") {
			t.Errorf("%q prints %q", args, out)
		}
	}
	expectSame(t, "JSON", map[string]string{awkwardUser: "0.50"}, costsBy(decodeOutput[reportRows](t, cli, "report", "--by", "user", "--user", awkwardUser).Rows, "user"))
	records, err := csv.NewReader(strings.NewReader(cli.Run("report", "--by", "team,user", "--team", "=1+1", "--format", "csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	expectSame(t, "CSV", []string{"'=1+1", "'" + awkwardUser}, records[1][:2])
	expectSame(t, "SQL as CSV", "a,b,c\n'=x,-1,\n", cli.Run("sql", "--format", "csv", "SELECT '=x' AS a, -1 AS b, NULL AS c;"))
	expectSame(t, "SQL as TSV", "1\ta\\tb\t[\"x\"]\n\\N\ta\\tb\t[\"x\"]\n", cli.Run("sql", "SELECT arrayJoin([1, NULL]), 'a\\tb', ['x']"))
}

func testReportsRefuse(t *testing.T, cli *testbed.CLI) {
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"report", "--by", "teem"}, 2, `unknown dimension "teem"`},
		{[]string{"report", "--month", "2025-13"}, 2, `"2025-13" is not a month`},
		{[]string{"report", "--bill", "1,873"}, 2, `"1,873" is ambiguous`},
		{[]string{"report", "--bill", "0.001"}, 2, "too many decimals"},
		{[]string{"report", "--from", "2025-03-02", "--to", "2025-03-02"}, 2, "is not after"},
		{[]string{"explain"}, 2, "whose cost"},
		{[]string{"explain", "nobody"}, 1, `called "nobody"`},
		{[]string{"sql", "--report", "nope"}, 2, "by-team"},
		{[]string{"sql", "SELECT 1 FORMAT JSON"}, 2, "use --format"},
		{[]string{"sql", "TRUNCATE TABLE usage"}, 1, "only queries that read"},
		{[]string{"sql", "SELECT 1 SETTINGS readonly = 0"}, 1, "only queries that read"},
		{[]string{"sql", "SELECT nope FROM charges"}, 1, "nope"},
	} {
		if result := cli.Attempt(c.args...); result.ExitCode != c.code || !strings.Contains(result.Stderr, c.want) || result.Stdout != "" {
			t.Errorf("%q gives %+v, want exit %d and %q", c.args, result, c.code, c.want)
		}
	}
}

// testSQLManual holds docs/sql.md to the views' columns, and runs each named report in another client.
func testSQLManual(t *testing.T, cli *testbed.CLI, dsn string) {
	manual, err := os.ReadFile(filepath.Join(testbed.Root(t), "docs", "sql.md"))
	if err != nil {
		t.Fatal(err)
	}
	named := map[string][]string{}
	for section := range strings.SplitSeq(string(manual), "\n## ") {
		title, body, _ := strings.Cut(section, "\n")
		for _, row := range regexp.MustCompile("(?m)^\\| `([^|]+)` \\|").FindAllStringSubmatch(body, -1) {
			named[title] = append(named[title], strings.Split(row[1], "`, `")...)
		}
	}
	named["`team_usage_hourly`"] = append(named["`team_usage_hourly`"], named["`usage_hourly`"]...)
	for _, view := range []string{"requests", "usage_hourly", "team_usage_hourly", "charges", "statements"} {
		columns, err := testbed.QueryHTTP(dsn, "SELECT name FROM system.columns WHERE database = currentDatabase() AND table = '"+view+"' ORDER BY name")
		expectSame(t, fmt.Sprint(view, "; error ", err), strings.Fields(columns), slices.Sorted(slices.Values(named["`"+view+"`"])))
	}
	expectSame(t, "the number of reports", len(named["Named reports"]), strings.Count(cli.Run("sql", "--list"), "\n")-1)
	for _, report := range named["Named reports"] {
		if rows, err := testbed.QueryHTTP(dsn, cli.Run("sql", "--report", report, "--show")); err != nil || rows == "" {
			t.Errorf("report %s gives %q, %v", report, rows, err)
		}
	}
	if out := cli.Run("sql", "--report", "month-on-month"); !strings.Contains(out, "2025-04\tcheckout\t0\t0.7\t-0.7\tUSD\t-100\n") {
		t.Errorf("month-on-month gives\n%s", out)
	}
}

func testDoctor(t *testing.T, cli *testbed.CLI, operator string) {
	run := func(wantCode int, args ...string) map[string]model.Check {
		result := cli.Attempt(append([]string{"doctor", "--format", "json"}, args...)...)
		var output struct{ Rows []model.Check }
		if err := json.Unmarshal([]byte(result.Stdout), &output); err != nil || result.ExitCode != wantCode {
			t.Fatalf("doctor %q gives %+v: %v", args, result, err)
		}
		checks := map[string]model.Check{}
		for _, check := range output.Rows {
			if checks[check.Name] = check; (check.Level == model.CheckOK) != (check.Advice == "") {
				t.Errorf("%+v: advice belongs to every problem and to nothing else", check)
			}
		}
		return checks
	}
	expect := func(check model.Check, level model.CheckLevel, text string) {
		t.Helper()
		if check.Level != level || !strings.Contains(check.Detail+check.Advice, text) {
			t.Errorf("got %+v, want %s and %q", check, level, text)
		}
	}
	checks := run(0, "--config", "kubetoll.yaml")
	expect(checks["configuration"], model.CheckOK, "is the stored one")
	expect(checks["teams"], model.CheckWarn, "chekout")
	expect(checks["bill"], model.CheckOK, "720.00 USD for 2025-04")
	expect(checks["owners"], model.CheckWarn, "no team owns certs")
	expect(checks["requests"], model.CheckWarn, "ago")
	expect(checks["operators"], model.CheckWarn, `shared: ["`+operator+`"]`)

	checks = run(1, "--config", cli.File("other.yaml", "shared: [x]\nclusters: {new: {kubeconfig: missing}}"))
	expect(checks["configuration"], model.CheckWarn, "recompute")
	expect(checks["usage"], model.CheckWarn, "recompute")
	expect(checks["apiserver metrics"], model.CheckFail, "missing")

	checks = run(1, "--config", cli.File("broken.yaml", "currency: 5"), "--clickhouse", "clickhouse://"+testbed.FreeAddr(t))
	expect(checks["configuration"], model.CheckFail, "broken.yaml:1: currency")
	expect(checks["clickhouse"], model.CheckFail, "--clickhouse")
	expect(checks["spool"], model.CheckOK, "")
}

func testClosedMonthStays(t *testing.T, cli *testbed.CLI, dsn string, march map[string]string) {
	cli.Run("adjust", "--from", "checkout", "--to", "growth", "--amount", "0.25", "--reason", "a load test")
	cli.Run("close", "2025-03", "--force")
	cli.Run("import", "--config", cli.File("later.yaml", "timezone: Asia/Tokyo\nclusters: {default: {bill: {per_hour: 9}}}"),
		cli.File("late.log", reportLog("2025-03-14T10:00", "system:serviceaccount:db:late", "get", "db", 50)))

	report := decodeOutput[reportRows](t, cli, "report", "--month", "2025-03", "--by", "team,user")
	expectSame(t, "March after late events and new settings", march, costsBy(report.Rows, "team"))
	if notes := strings.Join(report.Notes, " "); !strings.Contains(notes, "usage has changed since") {
		t.Errorf("notes: %s", notes)
	}
	expectSame(t, "each request once, across the change of time zone", 74.0, decodeOutput[reportRows](t, cli, "report").Total["requests"])
	explained := decodeOutput[struct{ Cost, Posted string }](t, cli, "explain", "growth", "--month", "2025-03")
	expectSame(t, "explain", "0.80 1.05", explained.Cost+" "+explained.Posted)
	posted, err := testbed.QueryHTTP(dsn, `SELECT (SELECT sum(cost) FROM charges WHERE closed AND team = 'growth'), (SELECT sum(cost) FROM statements WHERE team = 'growth')`)
	expectSame(t, fmt.Sprint("the views; error ", err), "0.8\t1.05", posted)
}

func testRunningMonth(t *testing.T, cli *testbed.CLI) {
	this := model.MonthOf(model.MicrosOf(time.Now()), time.UTC)
	cli.Run("import", "--cluster", "live", "--config", cli.File("live.yaml", "clusters: {live: {bill: {per_month: 100000}}}\nweights: {etcd_storage: 0}"), cli.File("live.log",
		reportLog(string(this)+"-01T00:00", "ann", "get", "new", 1)+reportLog(string(this.Add(-1))+"-01T00:00", "ann", "get", "gone", 1)))
	report := decodeOutput[reportRows](t, cli, "report", "--cluster", "live", "--month", string(this))
	expectSame(t, "the total's cost, forecast and change", []any{"100000.00", "100000.00", "0.00"}, []any{report.Total["cost"], report.Total["forecast"], report.Total["change"]})
	gone := report.Rows[len(report.Rows)-1]
	expectSame(t, "a namespace that has gone", []any{"gone", "-" + gone["previous"].(string)}, []any{gone["namespace"], gone["change"]})
}
