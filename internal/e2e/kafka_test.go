package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	kafkago "github.com/segmentio/kafka-go"

	"github.com/kubetoll/kubetoll/ingest/kafka"
	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

func TestKafka(t *testing.T) {
	t.Parallel()
	broker := testbed.Kafka(t, testbed.KafkaOptions{Secure: true})
	for name, test := range map[string]func(*testing.T, *testbed.Broker){
		"a real apiserver's requests are counted as in its log":  testAPIServerThroughKafka,
		"three workers divide the clusters, and outlive a death": testWorkersDivideClusters,
		"TLS and SASL":                    testKafkaSecurity,
		"poison blocks nothing":           testPoisonRecords,
		"another program's topic":         testForeignTopic,
		"a topic as a source":             testKafkaSource,
		"no body or secret reaches Kafka": testNoSecretInKafka,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, broker)
		})
	}
}

// livePath is a kube-apiserver, receive, Kafka, two workers and ClickHouse over its native protocol.
type livePath struct {
	cli     *testbed.CLI
	hook    *auditHook
	cluster *testbed.Cluster
	// workers holds their status addresses.
	workers []string
}

func startLivePath(t *testing.T, broker *testbed.Broker, topic string) *livePath {
	p, addr := &livePath{cli: onTopic(t, broker, topic)}, testbed.FreeAddr(t)
	p.hook = newAuditHook(t, p.cli, "prod", addr)
	startListening(t, p.cli, "receive", addr)
	var workers []*testbed.Process
	for i := range 2 {
		p.workers = append(p.workers, testbed.FreeAddr(t))
		workers = append(workers, p.cli.Start("work", "--status-listen", p.workers[i]))
	}
	for _, worker := range workers {
		worker.WaitForOutput(t, "partitions=2")
	}
	p.cluster = testbed.ControlPlane(t, testbed.ControlPlaneOptions{AuditPolicy: p.hook.policy(), AuditWebhook: p.hook.kubeconfig()})
	return p
}

// requireSameAsLog compares each user's requests up to now, and returns their total.
func (p *livePath) requireSameAsLog(t *testing.T) (total int) {
	cutoff := time.Now().Truncate(time.Microsecond)
	testbed.Eventually(t, "the counts in the apiserver's log", func() error {
		stored := p.cli.Run("sql", "--format", "tsv", fmt.Sprintf(
			"SELECT count(), user FROM requests WHERE toUnixTimestamp64Micro(received_at) < %d GROUP BY user", cutoff.UnixMicro()))
		var logged []string
		total = 0
		for user, requests := range loggedByUser(t, p.cluster.APIServers[0].AuditLog, cutoff) {
			logged, total = append(logged, fmt.Sprintf("%d\t%s\n", requests, user)), total+requests
		}
		if difference := cmp.Diff(slices.Sorted(slices.Values(logged)), slices.Sorted(strings.Lines(stored))); difference != "" {
			time.Sleep(200 * time.Millisecond)
			return fmt.Errorf("-logged +stored:\n%s", difference)
		}
		return nil
	})
	return total
}

func loggedByUser(t *testing.T, path string, before time.Time) map[string]int {
	log, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	counts, seen := map[string]int{}, map[string]bool{}
	for lines := bufio.NewScanner(bytes.NewReader(log)); lines.Scan(); {
		var event struct {
			AuditID, Stage           string
			User                     struct{ Username string }
			RequestReceivedTimestamp time.Time
		}
		// The last line may be half written.
		if json.Unmarshal(lines.Bytes(), &event) == nil && event.RequestReceivedTimestamp.Before(before) && !seen[event.AuditID] {
			seen[event.AuditID] = true
			counts[event.User.Username]++
		}
	}
	return counts
}

func testAPIServerThroughKafka(t *testing.T, broker *testbed.Broker) {
	path := startLivePath(t, broker, "apiserver")
	poller := path.cluster.Client(path.cluster.ServiceAccount(t, "shop", "poller", "cluster-admin"))
	writer := path.cluster.Client(path.cluster.ServiceAccount(t, "blog", "writer", "cluster-admin"))
	for i := range 25 {
		writer.Do(t, http.MethodPost, "/api/v1/namespaces/blog/configmaps", fmt.Sprintf(`{"metadata":{"name":"post-%d"}}`, i))
		poller.Do(t, http.MethodGet, "/api/v1/configmaps", "")
		poller.Try(http.MethodGet, "/api/v1/namespaces/shop/pods/missing", "")
	}
	watch, err := poller.Open(t.Context(), http.MethodGet, "/api/v1/namespaces/blog/configmaps?watch=true", "")
	if err != nil {
		t.Fatal(err)
	}
	defer watch.Body.Close()
	path.cluster.Client("no-such-token").Try(http.MethodGet, "/api/v1/pods", "")

	path.requireSameAsLog(t)
	testbed.Eventually(t, "both accounts in the report", func() error {
		billed := billedByUser(t, path.cli)
		if billed["system:serviceaccount:shop:poller"] != 51 || billed["system:serviceaccount:blog:writer"] != 25 {
			return fmt.Errorf("got %v", billed)
		}
		return nil
	})
	for _, worker := range path.workers {
		testbed.Eventually(t, "each worker to have stored some", func() error {
			if metricSum(answerOf(http.Get("http://"+worker+"/metrics")).body, `kubetoll_requests_stored_total{cluster="prod"}`) == 0 {
				poller.Do(t, http.MethodGet, "/api/v1/configmaps", "")
				return fmt.Errorf("%s has not", worker)
			}
			return answerOf(http.Get("http://" + worker + "/readyz")).is(http.StatusOK)
		})
	}
}

func testKafkaSecurity(t *testing.T, broker *testbed.Broker) {
	cli, addr := onTopic(t, broker, "secure"), testbed.FreeAddr(t)
	cli.Env = append(cli.Env, "KUBETOLL_KAFKA_CA="+broker.CA.CertFile, "KUBETOLL_SPOOL_SIZE=0")
	sasl := func(mechanism, password string) []string {
		return []string{"--kafka", broker.SASLAddr, "--kafka-sasl", mechanism, "--kafka-user", broker.User, "--kafka-password-file", cli.File(password, password+"\n")}
	}
	identity := broker.CA.Issue(t, "kubetoll")
	hook, worker := newAuditHook(t, cli, "prod", addr), cli.Start(append([]string{"work"}, sasl("scram-sha-512", broker.Password)...)...)
	output, want := "", map[string]float64{}
	for user, flags := range map[string][]string{
		"certificate": {"--kafka", broker.TLSAddr, "--kafka-cert", identity.CertFile, "--kafka-key", identity.KeyFile},
		"plain":       sasl("plain", broker.Password),
		"scram":       sasl("scram-sha-256", broker.Password),
		"wrong":       sasl("scram-sha-256", "a-wrong-password"),
	} {
		receiver := startListening(t, cli, "receive", addr, flags...)
		if user == "wrong" {
			hook.post(auditBatch(user, 3)).must(t, http.StatusServiceUnavailable)
		} else {
			testbed.Eventually(t, user, func() error { return hook.post(auditBatch(user, 3)).is(http.StatusOK) })
			want[user] = 3
		}
		hook.client.CloseIdleConnections()
		stopCleanly(t, receiver)
		output += receiver.Output()
	}
	awaitBilled(t, cli, want)
	if output += worker.Output(); strings.Contains(output, broker.Password) || strings.Contains(output, "a-wrong-password") || !strings.Contains(output, "SASL") {
		t.Errorf("the log should name the failed login, and no password:\n%s", output)
	}
}

func testPoisonRecords(t *testing.T, broker *testbed.Broker) {
	cli, addr := onTopic(t, broker, "poison"), testbed.FreeAddr(t)
	topic := openTopic(t, broker.Addr, "poison")
	produceRecords(t, topic, slices.Repeat([]record.Record{
		{Cluster: "prod", Kind: record.Requests, Format: record.Format, Value: []byte("s3cr3t, and no zstd")},
		{Cluster: "prod", Kind: record.Requests, Format: record.Format + 1, Value: []byte("s3cr3t")},
		{Value: auditBatch("foreign", 2)},
	}, 4)...)
	hook, serve := newAuditHook(t, cli, "prod", addr), startListening(t, cli, "serve", addr)
	hook.post(auditBatch("alice", 5)).must(t, http.StatusOK)
	awaitBilled(t, cli, map[string]float64{"alice": 5})
	rejects := fmt.Sprint(awaitRejects(t, cli, 12))
	for _, part := range []string{"topic poison, partition 0, offset 0", "zstd", "format 2", "no --cluster"} {
		if !strings.Contains(rejects, part) || strings.Contains(rejects+serve.Output(), "s3cr3t") {
			t.Errorf("the rejects should say %q, and quote no record: %s", part, rejects)
		}
	}
	testbed.Eventually(t, "offsets past the poison", func() error { return hasCaughtUp(t, topic, "poison") })

	replay := cli.Attempt("rejects", "replay", "--cluster", "prod")
	if replay.ExitCode != 1 || !strings.Contains(replay.Stdout, "Replayed 4 of 12") {
		t.Errorf("the foreign records alone should be replayed: %+v", replay)
	}
	awaitBilled(t, cli, map[string]float64{"alice": 5, "foreign": 2})
	awaitRejects(t, cli, 8)
	cli.Run("rejects", "dismiss")
	awaitRejects(t, cli, 0)
}

func testForeignTopic(t *testing.T, broker *testbed.Broker) {
	cli := onTopic(t, broker, "foreign")
	eventHubs, _ := json.Marshal(map[string]any{"records": []any{
		map[string]any{"category": "kube-audit", "properties": map[string]string{"log": auditEvent("aks", 1, "")}},
	}})
	fluentBit, _ := json.Marshal(map[string]any{"date": 1741064767.0, "log": auditEvent("fluent-bit", 1, "")})
	client := &kafkago.Client{Addr: kafkago.TCP(broker.Addr), Transport: &kafkago.Transport{}}
	createTopic(t, client, "foreign")
	writer := &kafkago.Writer{
		Addr: client.Addr, Transport: client.Transport, Topic: "foreign",
		RequiredAcks: kafkago.RequireAll, Compression: kafkago.Snappy, BatchTimeout: time.Millisecond,
	}
	defer writer.Close()
	err := writer.WriteMessages(t.Context(),
		kafkago.Message{Value: eventHubs}, kafkago.Message{Value: fluentBit}, kafkago.Message{Key: []byte("tombstone")},
		kafkago.Message{Value: gzipOf(auditBatch("packed", 3))},
		kafkago.Message{Value: auditList(`{"auditID":"a","stage":"Later","verb":"get"}`, auditEvent("neighbour", 1, ""))})
	if err != nil {
		t.Fatal(err)
	}
	cli.Start("work", "--cluster", "aks")
	awaitBilled(t, cli, map[string]float64{"aks": 1, "fluent-bit": 1, "packed": 3, "neighbour": 1})
	if reject := awaitRejects(t, cli, 1)[0]; reject.Cluster != "aks" || !strings.Contains(reject.Place, "offset 4") {
		t.Errorf("got %+v", reject)
	}
}

func testNoSecretInKafka(t *testing.T, broker *testbed.Broker) {
	cli, addr := onTopic(t, broker, "secrets"), testbed.FreeAddr(t)
	hook := newAuditHook(t, cli, "prod", addr)
	receiver := startListening(t, cli, "receive", addr, "--spool-size", "0", "--log-level", "debug")
	testbed.Eventually(t, "the post", func() error { return hook.post(batchWithSecrets()).is(http.StatusOK) })

	topic := openTopic(t, broker.Addr, "secrets")
	positions, err := topic.Positions(t.Context(), "secrets")
	if err != nil {
		t.Fatal(err)
	}
	decompressor, _ := zstd.NewReader(nil)
	defer decompressor.Close()
	seen := []byte(receiver.Output())
	for _, position := range positions {
		for offset := range position.End {
			r, err := topic.Read(t.Context(), position.Partition, offset)
			if err == nil {
				seen, err = decompressor.DecodeAll(r.Value, seen)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	if !bytes.Contains(seen, []byte("alice")) || bytes.Contains(seen, []byte("s3cr3t")) || bytes.Contains(seen, []byte(hook.token)) {
		t.Errorf("Kafka and the log should hold the user, and no secret: %q", seen)
	}
}

// batchWithSecrets has two good events of alice around a bad one, all with secrets wherever they occur.
func batchWithSecrets() []byte {
	const secrets = `,"requestObject":{"data":{"password":"s3cr3t"}},"responseObject":{"data":"s3cr3t"},` +
		`"annotations":{"patch.webhook.admission.k8s.io/round_0_index_0":"s3cr3t"}`
	withExec := func(n int) string {
		return strings.Replace(auditEvent("alice", n, secrets), `/pods"`, `/pods/db/exec?command=s3cr3t"`, 1)
	}
	return auditList(withExec(1), strings.Replace(withExec(2), "2025-03-04T05:06:07.000000Z", "yesterday", 1), withExec(3))
}

func onTopic(t *testing.T, broker *testbed.Broker, topic string) *testbed.CLI {
	cli := onServer(testbed.Kubetoll(t), testbed.ClickHouse(t))
	cli.Env = append(cli.Env, "KUBETOLL_KAFKA="+broker.Addr, "KUBETOLL_TOPIC="+topic, "KUBETOLL_GROUP="+topic)
	return cli
}

func openTopic(t *testing.T, addr, name string) *kafka.Topic {
	t.Helper()
	topic, err := kafka.Open(kafka.Options{Brokers: []string{addr}, Topic: name, Partitions: 4})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(topic.Close)
	testbed.Eventually(t, "topic "+name, func() error { return topic.Ping(t.Context()) })
	return topic
}

func createTopic(t *testing.T, client *kafkago.Client, name string) {
	t.Helper()
	_, err := client.CreateTopics(t.Context(), &kafkago.CreateTopicsRequest{Topics: []kafkago.TopicConfig{{Topic: name, NumPartitions: 1, ReplicationFactor: 1}}})
	if err != nil {
		t.Fatal(err)
	}
}

func produceRecords(t *testing.T, topic *kafka.Topic, records ...record.Record) {
	t.Helper()
	if err := topic.WriteRecords(t.Context(), records); err != nil {
		t.Fatal(err)
	}
}

func hasCaughtUp(t *testing.T, topic *kafka.Topic, group string) error {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	positions, err := topic.Positions(ctx, group)
	for _, position := range positions {
		if position.Lag() > 0 {
			return fmt.Errorf("group %s is behind: %+v", group, position)
		}
	}
	return err
}
