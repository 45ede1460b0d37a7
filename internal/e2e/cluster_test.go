package e2e

import (
	"bytes"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/recordings"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

const marchConfig = `{clusters: {prod: {bill: {per_month: "1873.20"}}}, owners: {rules: [{namespace: web, team: shop}]}}`

// recordedInMarch returns a file of the recording, moved to a month that can be closed.
func recordedInMarch(t *testing.T, name string) []byte {
	t.Helper()
	text, err := recordings.Unpack("metadata", name)
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(`Timestamp":"\d{4}-\d\d-\d\d`).ReplaceAll(text, []byte(`Timestamp":"2025-03-14`))
}

// closeMarch returns all that a store says of March, once it is closed.
func closeMarch(t *testing.T, cli *testbed.CLI) []string {
	t.Helper()
	cli.Run("recompute", "--config", cli.File("kubetoll.yaml", marchConfig))
	said := []string{
		cli.Run("sql", "SELECT count(), sum(cityHash64(*)) FROM requests"),
		cli.Run("report", "--month", "2025-03", "--by", "team,namespace,user,verb,resource,cause", "--format", "csv"),
		cli.Run("findings", "--format", "json"),
	}
	cli.Run("close", "2025-03", "--force")
	return append(said, cli.Run("sql", "SELECT team, namespace, driver, quantity, cost FROM statements ORDER BY ALL"))
}

func TestTwoShardsGiveTheBillOfOneEngine(t *testing.T) {
	t.Parallel()
	broker, addr := testbed.Kafka(t), testbed.FreeAddr(t)
	single := onTopic(t, broker, "audit")
	hook := newAuditHook(t, single, "prod", addr)
	receiver := startListening(t, single, "receive", addr)
	for body := range bytes.Lines(recordedInMarch(t, "webhook.jsonl.gz")) {
		hook.post(body).must(t, 200)
	}
	stopCleanly(t, receiver)
	topic := openTopic(t, broker.Addr, "audit")
	replay := func(cli *testbed.CLI, group string) {
		worker := cli.Start("work", "--group", group, "--month-end=false")
		worker.WaitUntil(t, "the topic is read", func() error { return hasCaughtUp(t, topic, group) })
		stopCleanly(t, worker)
	}
	// A copy whose time was lost must meet its whole copy on the same shard.
	cut := regexp.MustCompile(`\{"level":"Metadata","auditID":"[^"]+","stage":"ResponseComplete".*?"userAgent"`).Find(recordedInMarch(t, "webhook.jsonl.gz"))
	cutLog := single.File("cut.log", "2025-03-14T04:30:00.000Z "+string(cut)+"[Truncated...]\n")

	replay(single, "single")
	single.Run("import", "--cluster", "prod", cutLog)
	want := closeMarch(t, single)

	shards := testbed.ClickHouseCluster(t, "pair", 2)
	dsn := strings.Replace(shards[0].HTTPDSN("kubetoll"), shards[0].HTTPAddr, shards[0].HTTPAddr+","+shards[1].HTTPAddr, 1)
	sharded := onServer(onTopic(t, broker, "audit"), dsn+"?cluster=pair")
	replay(sharded, "first")
	replay(sharded, "again")
	sharded.Run("import", "--cluster", "prod", cutLog)
	for i, shard := range shards {
		if rows := shard.Query(t, "SELECT count() > 2000 FROM kubetoll.request_facts_local"); rows != "1" {
			t.Errorf("shard %d lacks its share of the requests", i)
		}
	}
	if diff := cmp.Diff(want, closeMarch(t, sharded)); diff != "" {
		t.Errorf("one engine (-) and two shards (+):\n%s", diff)
	}

	backup, restored := filepath.Join(t.TempDir(), "store.backup"), testbed.Kubetoll(t)
	sharded.Run("backup", "--out", backup)
	restored.Run("restore", backup)
	if got := restored.Run("sql", "SELECT count(), sum(cityHash64(*)) FROM requests"); got != want[0] {
		t.Errorf("a backup of the shards holds %s, not %s", got, want[0])
	}

	for wrong, complaint := range map[string]string{
		shards[0].HTTPDSN("kubetoll"):                   "was made with the DSN parameters",
		shards[0].HTTPDSN("kubetoll") + "?cluster=pair": "has 2 servers and the DSN lists 1",
	} {
		if refusal := sharded.Attempt("report", "--clickhouse", wrong); !strings.Contains(refusal.Stderr, complaint) {
			t.Errorf("got %q, want %q", refusal.Stderr, complaint)
		}
	}
	shards[1].Kill(t)
	if partial := sharded.Attempt("sql", "SELECT count() FROM requests"); partial.Stdout != "" {
		t.Errorf("with a shard down, sql answered %s", partial.Stdout)
	}
}
