package e2e

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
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

	archive := func(name string, members ...string) string {
		var packed strings.Builder
		writer := tar.NewWriter(&packed)
		for i, content := range members {
			err := writer.WriteHeader(&tar.Header{Name: fmt.Sprint("member-", i), Size: int64(len(content))})
			if _, writeErr := io.WriteString(writer, content); errors.Join(err, writeErr) != nil {
				t.Fatal(err, writeErr)
			}
		}
		if err := writer.Close(); err != nil {
			t.Fatal(err)
		}
		return cli.File(name, string(gzipOf([]byte(packed.String()))))
	}
	manifest := `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"never-applied"}}`
	expect(0, "inventory of 12 objects from 2 dumps, as of 2026-01-05 10:00:00 UTC", "import", "--cluster", "packed",
		archive("all.tgz", dumpOf("v1", "Pod", 8), loggedEvents("bo", "get", "", 0, 1, 0), manifest, string(gzipOf([]byte(dumpOf("v1", "Service", 4))))))
	expect(0, "inventory of 8 objects", "import", "--cluster", "packed", "--inventory-at", "2026-01-05", archive("dumps.tgz", dumpOf("v1", "Pod", 8), "notes"))
	expect(1, "give --inventory-at", "import", "--cluster", "packed", archive("undated.tgz", dumpOf("v1", "Pod", 8)))

	ask := func(query string) string { return strings.TrimSpace(cli.Run("sql", "--format", "tsv", query)) }
	if bytes, _ := strconv.Atoi(ask("SELECT sum(bytes) FROM current_usage WHERE user = 'ana'")); bytes < 10*40*1800 || bytes > 10*40*2300 {
		t.Errorf("ten lists of 40 objects of 2 kB have %d bytes", bytes)
	}
	for query, want := range map[string]string{
		`SELECT arraySort(groupArray((namespace, resource, round(byte_hours / 6000))))
			FROM current_usage WHERE byte_hours > 0 AND namespace = 'web' AND cluster = 'default'`: `[["web","secrets",2],["web","things.example.com",10]]`,
		"SELECT ((1, 'a'), tuple()), map((1, 2), 3), '{\"a\":1}'::JSON AS j, 7 -- the end": `[[1,"a"],[]]	{"(1,2)":3}	{"a":1}	7`,
		"SELECT DISTINCT labels['team'] FROM namespace_labels":                             "shop",
		"SELECT count() FROM object_counts WHERE toString(tuple(*)) LIKE '%hunter2%'":      "0",
	} {
		if got := ask(query); got != want {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
}
