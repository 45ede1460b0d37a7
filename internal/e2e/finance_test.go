package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// A request costs a dollar. Everything in "web" is the team =1+1's.
const dollarConfig = `
clusters: {default: {rates: {api_requests: 1}}}
owners: {rules: [{namespace: web, team: "=1+1"}, {user: ann, team: 支付}]}
`

// importMarch imports requests by a user on 4 March 2025.
func importMarch(cli *testbed.CLI, user string, requests int) testbed.Result {
	return cli.Attempt("import", cli.File("march.json", string(auditBatch(user, requests))))
}

func billingByTheDollar(t *testing.T, dsn, more string) *testbed.CLI {
	t.Helper()
	cli := onServer(testbed.Kubetoll(t), dsn)
	cli.Env = append(cli.Env, "KUBETOLL_CONFIG="+cli.File("kubetoll.yaml", dollarConfig+more))
	if result := importMarch(cli, "bob", 10); result.ExitCode != 0 {
		t.Fatal(result.Stderr)
	}
	return cli
}

func requireAnswer(t *testing.T, cli *testbed.CLI, query, want string) {
	t.Helper()
	if got := strings.TrimSpace(cli.Run("sql", query)); got != want {
		t.Fatalf("%s gives %q, want %q", query, got, want)
	}
}

func TestKilledAndRivalClosesBookEverythingOnce(t *testing.T) {
	t.Parallel()
	dsn := testbed.ClickHouseHTTP(t)
	cli := billingByTheDollar(t, dsn, "")
	cli.Run("close", "2025-03", "--force")
	march := cli.Run("export", "2025-03")
	importMarch(cli, "ann", 3)
	cli.Run("adjust", "--from", "=1+1", "--to", "支付", "--amount", "2.50", "--reason", "agreed")

	votes := func() string {
		count, _ := testbed.QueryHTTP(dsn, "SELECT count() FROM statement_votes")
		return count
	}
	both := func() []*testbed.Process {
		return []*testbed.Process{cli.Start("close", "2025-05", "--force"), cli.Start("close", "2025-04", "--force")}
	}
	for range 3 {
		before, closers := votes(), both()
		// Without a pause between looks, the signal falls among the votes.
		for votes() == before && (closers[0].Running() || closers[1].Running()) {
			continue
		}
		closers[0].Kill()
		closers[1].Kill()
	}
	for _, closer := range append(both(), both()...) {
		if !closer.Wait(t).Success() {
			t.Fatal(closer.Output())
		}
	}
	requireAnswer(t, cli, "SELECT count(), uniqExact(month) FROM closed_statements", "3\t3")
	requireAnswer(t, cli, "SELECT kind, team, sum(cost) FROM statements WHERE month > '2025-03' AND cost != 0 GROUP BY ALL ORDER BY ALL",
		"adjustment\t=1+1\t-2.5\nadjustment\t支付\t2.5\ncorrection\t支付\t3")
	if cli.Run("export", "2025-03") != march {
		t.Error("March's export changed")
	}
	if explained := cli.Run("explain", "--team", "=1+1", "--month", "2025-03", "--format", "json"); !strings.Contains(explained, `"cost": "10.00"`) {
		t.Errorf("explain does not give the posted figure:\n%s", explained)
	}
}

func TestServeExportsAndSealsAndAnImportSaysSo(t *testing.T) {
	t.Parallel()
	shards := testbed.ClickHouseCluster(t, "pair", 2)
	dsn := strings.Replace(shards[0].HTTPDSN("kubetoll"), shards[0].HTTPAddr, shards[0].HTTPAddr+","+shards[1].HTTPAddr, 1) + "?cluster=pair"
	cli := billingByTheDollar(t, dsn, "")
	cli.Run("close", "2025-03", "--force")
	march := cli.Run("export", "2025-03")

	cli.File("kubetoll.yaml", dollarConfig+"finance: {seal_after_days: 0, export_dir: outbox}")
	serve := startListening(t, cli, "serve", testbed.FreeAddr(t))
	serve.WaitForOutput(t, "sealed a month")
	stopCleanly(t, serve)
	files, _ := filepath.Glob(filepath.Join(cli.Dir, "outbox", "*"))
	if exported, _ := os.ReadFile(filepath.Join(cli.Dir, "outbox", "kubetoll-2025-03.csv")); string(exported) != march || len(files) != 5 {
		t.Errorf("serve wrote %v, and as CSV:\n%s", files, exported)
	}

	if again := importMarch(cli, "ann", 3); again.ExitCode != 0 || !strings.Contains(again.Stderr, "sealed month") {
		t.Errorf("importing into a sealed month gives %+v", again)
	}
	requireAnswer(t, cli, "SELECT (SELECT count() FROM requests), (SELECT sum(requests) FROM usage_hourly)", "0\t10")
}

func TestFinanceCommandsNameWhatIsWrongAndWriteNothing(t *testing.T) {
	t.Parallel()
	cli := billingByTheDollar(t, testbed.ClickHouseHTTP(t), "")
	split := cli.File("split.yaml", "owners: {rules: [{namespace: web, split: {a: 70, b: 20}}]}")
	days := cli.File("days.yaml", "finance: {seal_after_days: -1}")
	const adjust = "adjust --from a --to b --reason r --amount "
	for line, want := range map[string]string{
		"close":                         "2 name the month",
		"close 2025-13":                 `2 "2025-13" is not a month`,
		"close 2025-03 --amend 2025-03": "2 only earlier months",
		"close 2025-03":                 "1 add --force",
		"close 2025-03 --force --config " + split: "1 100",
		"close 2025-03 --force --config " + days:  "1 finance.seal_after_days",
		"close --amend 2025-03":                   "1 2025-03 is not closed",
		"export March --out x":                    `2 "March" is not a month`,
		"export 2025-03 --format pdf --out x":     "2 csv, journal",
		"export 2020-01 --out x":                  "1 no requests and no bill for 2020-01",
		"export 2025-03 --team typo --out x":      `1 team "typo"`,
		"export 2025-03 --out missing/x":          "1 write missing/x",
		adjust + "1,873":                          `2 "1,873" is ambiguous`,
		adjust + "1.005":                          "2 too many decimals",
		adjust + "0":                              "2 more than zero",
		adjust + "1 --cluster typo":               `1 no cluster "typo"`,
		"adjust --from a --to b --amount 1":       "2 --reason",
		"restore march.json --data x":             "1 is no kubetoll backup",
	} {
		code, text, _ := strings.Cut(want, " ")
		if result := cli.Attempt(strings.Fields(line)...); fmt.Sprint(result.ExitCode) != code || !strings.Contains(result.Stderr, text) {
			t.Errorf("%s: want exit %s and %q, got %+v", line, code, text, result)
		}
	}
	if _, err := os.Stat(filepath.Join(cli.Dir, "x")); err == nil {
		t.Error("a file was written")
	}
	requireAnswer(t, cli, "SELECT (SELECT count() FROM statement_drafts) + (SELECT count() FROM adjustments)", "0")
}
