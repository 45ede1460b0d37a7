package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// dumpOf holds objects of about 2 kB in the namespaces web and search, three to one.
func dumpOf(version, kind string, objects int) string {
	items := make([]string, objects)
	for i := range items {
		items[i] = fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"name":"a-%d","namespace":%q},"data":{"key":%q}}`,
			version, kind, i, []string{"web", "web", "web", "search"}[i%4], strings.Repeat("hunter2 ", 240))
	}
	return `{"apiVersion":"v1","items":[` + strings.Join(items, ",") + `],"kind":"List"}`
}

func TestDumpsGiveTheCensusAStart(t *testing.T) {
	t.Parallel()
	cli := onServer(testbed.Kubetoll(t), testbed.ClickHouse(t))
	expect := func(exitCode int, text string, args ...string) {
		t.Helper()
		if result := cli.Attempt(args...); result.ExitCode != exitCode || !strings.Contains(result.Stdout+result.Stderr, text) {
			t.Errorf("%v: want exit %d and %q, got %+v", args, exitCode, text, result)
		}
	}
	log := cli.File("audit.log", loggedEvents("ana", "list", "example.com", 0, 10, 0))
	things := cli.File("things.json.gz", string(gzipOf([]byte(dumpOf("example.com/v1", "Thing", 40)))))
	secrets := cli.File("secrets.json", dumpOf("v1", "Secret", 8))
	labelled := cli.File("web.json", `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"web","labels":{"team":"shop"}}}`)

	expect(2, "give --inventory-at", "import", things)
	expect(2, "--inventory-at", "import", "--inventory-at", "yesterday", things)
	expect(2, "no input is the output of kubectl get", "import", "--inventory-at", "2026-01-05", log)
	expect(0, "inventory of 41 objects from 2 dumps, as of 2026-01-05 10:00:00 UTC", "import", things, labelled, log)
	expect(1, `cut.json" is left out: object 3: the file is cut off`,
		"import", "--inventory-at", "2026-01-05 10:00", secrets, cli.File("cut.json", dumpOf("v1", "ConfigMap", 8)[:5000]))

	ask := func(query string) string { return strings.TrimSpace(cli.Run("sql", "--format", "tsv", query)) }
	if bytes, _ := strconv.Atoi(ask("SELECT sum(bytes) FROM current_usage WHERE user = 'ana'")); bytes < 10*40*1800 || bytes > 10*40*2300 {
		t.Errorf("ten lists of 40 objects of 2 kB have %d bytes", bytes)
	}
	for query, want := range map[string]string{
		`SELECT arraySort(groupArray((namespace, resource, round(byte_hours / 6000))))
			FROM current_usage WHERE byte_hours > 0 AND namespace = 'web'`: `[["web","secrets",2],["web","things.example.com",10]]`,
		"SELECT DISTINCT labels['team'] FROM namespace_labels":                        "shop",
		"SELECT count() FROM object_counts WHERE toString(tuple(*)) LIKE '%hunter2%'": "0",
	} {
		if got := ask(query); got != want {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
}
