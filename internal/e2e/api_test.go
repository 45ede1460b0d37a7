package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

const threeTeams = `
clusters: {default: {bill: {per_month: "720"}}}
owners:
  rules: [{namespace: shop, team: checkout}, {namespace: find, team: search}, {namespace: ml, team: research}]
`

// threeTeamsLog has each team poll for two minutes. Logs with different serial numbers hold different requests.
func threeTeamsLog(start time.Time, serial int) string {
	var log strings.Builder
	for i := range 360 {
		fmt.Fprintf(&log, `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"%d-%d","stage":"ResponseComplete",`+
			`"requestURI":"/api/v1/namespaces/%[3]s/pods","verb":"list","user":{"username":"system:serviceaccount:%[3]s:app"},`+
			`"objectRef":{"resource":"pods","namespace":%[3]q,"apiVersion":"v1"},"responseStatus":{"code":200},`+
			`"requestReceivedTimestamp":%[4]q,"stageTimestamp":%[4]q}`+"\n",
			serial, i, []string{"shop", "find", "ml"}[i%3], start.Add(time.Duration(i/3)*time.Second).Format(time.RFC3339))
	}
	return log.String()
}

// startAPI serves three teams' requests of March 2025 and of the running month, under the path /costs. Half of the running month has no owner.
func startAPI(t *testing.T, config string) *consoleSite {
	t.Helper()
	cli, address, now := testbed.Kubetoll(t), testbed.FreeAddr(t), time.Now().UTC()
	site := &consoleSite{cli: cli, url: "http://" + address + "/costs/api/v1/"}
	cli.Env = append(cli.Env, "KUBETOLL_CONFIG="+cli.File("config.yaml", config))
	site.admin, site.team = strings.TrimSpace(cli.Run("token", "create", "--admin")), strings.TrimSpace(cli.Run("token", "create", "--team", "checkout"))
	running := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.UTC)
	unowned := strings.NewReplacer("shop", "stray", "find", "stray", "ml", "stray").Replace(threeTeamsLog(running, 3))
	cli.Run("import", cli.File("audit.log", threeTeamsLog(time.Date(2025, 3, 4, 23, 59, 0, 0, time.UTC), 0)+threeTeamsLog(running, 1)+unowned))
	cli.Start("serve", "--listen", testbed.FreeAddr(t), "--console", address, "--console-url", "/costs", "--api-rate", "0").WaitForOutput(t, "serving the console")
	return site
}

const sumWithArrow = `
import glob, pyarrow.compute as pc, pyarrow.parquet as pq
for file in sorted(glob.glob("usage/*/*")):
    t = pq.ParquetFile(file).read()
    print(file, *sorted(set(t["team"].to_pylist())), t["hour"].cast("int64")[0].as_py() // 10**6, int(pc.sum(t["requests"]).as_py()))
`

func TestTheAPIAndTheOutlets(t *testing.T) {
	t.Parallel()
	site := startAPI(t, threeTeams+"teams: {checkout: {budget: \"0.05\"}, search: {budget: \"0.22\"}, research: {budget: \"5000\"}}\n")
	t.Run("a route gives its command's bytes", func(t *testing.T) {
		for path, command := range map[string]string{
			"report?month=2025-03&by=team,hour&namespace=shop&namespace=ml": "report --month 2025-03 --by team,hour --namespace shop --namespace ml --format json",
			"explain?name=checkout&month=2025-03&top=1":                     "explain checkout --month 2025-03 --top 1 --format json",
			"findings?month=2025-03&team=search&format=flowcontrol":         "findings --month 2025-03 --team search --format flowcontrol",
			"export?month=2025-03&format=journal":                           "export 2025-03 --format journal",
			"size?nodes=50&data_size=2Gi":                                   "size --nodes 50 --data-size 2Gi --format json",
		} {
			if _, got := site.get(t, site.admin, path); got == "" || got != site.cli.Run(strings.Fields(command)...) {
				t.Errorf("%s differs from `%s`:\n%s", path, command, got)
			}
		}
	})
	t.Run("Prometheus", func(t *testing.T) { expectPrometheus(t, site) })
	t.Run("usage is exported again and again without doubles", func(t *testing.T) {
		export := func(wantFiles, wantRows string) {
			t.Helper()
			printed := site.cli.Run("export", "usage", "--out", "usage", "--month", "2025-03")
			read := exec.Command(testbed.Tool(t, "python"), "-c", sumWithArrow)
			read.Dir = site.cli.Dir
			if rows := testbed.Output(t, read); !strings.Contains(printed, wantFiles) || strings.TrimSpace(rows) != wantRows {
				t.Errorf("want %q and\n%s\ngot %s%s", wantFiles, wantRows, printed, rows)
			}
		}
		const first, second = "usage/date=2025-03-04/default.parquet checkout research search 1741129200 180\n",
			"usage/date=2025-03-05/default.parquet checkout research search 1741132800 "
		export("written: 2. Up to date already: 0", first+second+"180")
		export("written: 0. Up to date already: 2", first+second+"180")
		site.cli.Run("import", site.cli.File("late.log", threeTeamsLog(time.Date(2025, 3, 5, 0, 30, 0, 0, time.UTC), 2)))
		export("written: 1. Up to date already: 1", first+second+"540")
		site.cli.File("usage/date=2025-03-04/default.parquet", "damaged")
		export("written: 1. Up to date already: 1", first+second+"540")
		site.cli.File("config.yaml", strings.ReplaceAll(threeTeams, "checkout", "payments"))
		export("written: 2.", strings.ReplaceAll(first+second, "checkout", "payments")+"540")
	})
}
