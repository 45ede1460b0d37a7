package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/provider"
)

// pulledByCluster gives what is billed, as "east=3 west=4".
func pulledByCluster(cli *testbed.CLI) string {
	return strings.Join(strings.Fields(cli.Run("sql", "--format", "tsv",
		"SELECT concat(cluster, '=', toString(round(sum(requests)))) FROM usage_hourly GROUP BY cluster ORDER BY cluster")), " ")
}

func expectPulled(t *testing.T, cli *testbed.CLI, want string) {
	t.Helper()
	if printed, got := cli.Run("pull", "--once"), pulledByCluster(cli); got != want {
		t.Fatalf("got %s, want %s, after:\n%s", got, want, printed)
	}
}

func withSources(cli *testbed.CLI, env []string, sources string) *testbed.CLI {
	cli.Env = slices.Concat(cli.Env, env, []string{"KUBETOLL_CONFIG=" + cli.File("kubetoll.yaml", "sources: "+sources)})
	return cli
}

func TestSourcesOutlastKillsAndFaults(t *testing.T) {
	t.Parallel()
	pullThroughFaults(t, 3)
}

// pullThroughFaults kills a worker in each round, in the midst of its calls, while new and late entries arrive.
func pullThroughFaults(t *testing.T, rounds int) {
	const perRound = 60
	cloud, random := provider.Start(t, time.Now), rand.New(rand.NewPCG(1, 1))
	cli := withSources(onServer(testbed.Kubetoll(t), testbed.ClickHouse(t)), cloud.Env, fmt.Sprintf(
		`[{cloudwatch: {log_groups: "/aws/eks/*/cluster"}}, {bucket: "%ss3/", cluster: s3}, {bucket: "%sgcs/"}, {bucket: "%sblob/"}, {pubsub: %s}]`,
		provider.S3, provider.GCS, provider.Blob, provider.Subscription))
	work := func() *testbed.Process {
		return cli.Start("work", "--pull-interval", "200ms", "--status-listen", "127.0.0.1:0")
	}
	deliver := func(round int) {
		first, end, at := round*perRound, (round+1)*perRound, time.Now().Add(-time.Duration(random.IntN(3600))*time.Second)
		for n := first; n < end; n++ {
			cloud.Logs.Put(provider.EKS("eks"), provider.AuditStream, provider.Event(n, at), at, time.Since(at))
			cloud.Queue.Publish(provider.GKEEntry("shop", "pubsub")(n, at))
		}
		for range 2 {
			cloud.Objects.Put(fmt.Sprint("s3/", random.Int()), gzipOf(provider.Lines(provider.Event, first, end, at)))
			cloud.Objects.Put(fmt.Sprint("gcs/", random.Int()), provider.Lines(provider.GKEEntry("shop", "gcs"), first, end, at))
		}
		cloud.Objects.Append("blob/PT1H.json", provider.Lines(provider.AKSEntry("blob"), first, end, at))
	}
	faults := []provider.Fault{provider.Throttled, provider.Expired, provider.Denied, provider.CutOff, provider.Empty, provider.StaleToken}
	for round := range rounds {
		deliver(round)
		cloud.Queue.Lapse()
		callsLeft, due, dice := 10+random.IntN(50), make(chan struct{}), rand.New(rand.NewPCG(2, uint64(round)))
		cloud.Inject(func(*http.Request) provider.Fault {
			if callsLeft--; callsLeft == 0 {
				close(due)
			}
			if dice.IntN(5) > 0 {
				return provider.None
			}
			return faults[dice.IntN(len(faults))]
		})
		worker := work()
		worker.WaitUntil(t, "the worker's calls", func() error {
			select {
			case <-due:
				return nil
			default:
				return errors.New("too few are made")
			}
		})
		worker.Kill()
	}

	cloud.Inject(provider.Always(provider.Denied))
	if result := cli.Attempt("pull", "--once"); result.ExitCode != 1 || !strings.Contains(result.Stderr, "grant s3:ListBucket") {
		t.Errorf("got %+v", result)
	}
	if result := cli.Attempt("doctor"); result.ExitCode != 1 || !strings.Contains(result.Stdout, "roles/pubsub.subscriber") {
		t.Errorf("got %+v", result)
	}
	cloud.Inject(nil)
	cloud.Queue.Lapse()
	expectPulled(t, cli, fmt.Sprintf("blob=%[1]d eks=%[1]d gcs=%[1]d pubsub=%[1]d s3=%[1]d", rounds*perRound))
	awaitRejects(t, cli, 0)
	if waiting := cloud.Queue.Lapse(); waiting > 0 {
		t.Errorf("%d messages are not acknowledged", waiting)
	}
}

func testKafkaSource(t *testing.T, broker *testbed.Broker) {
	client := &kafkago.Client{Addr: kafkago.TCP(broker.Addr), Transport: &kafkago.Transport{}}
	createTopic(t, client, "hub")
	writer := &kafkago.Writer{Addr: client.Addr, Transport: client.Transport, Topic: "hub", RequiredAcks: kafkago.RequireAll, BatchTimeout: time.Millisecond}
	defer writer.Close()
	send := func(cluster string, numbers ...int) {
		var records []string
		for _, n := range numbers {
			records = append(records, provider.AKSEntry(cluster)(n, time.Date(2025, 3, 4, 5, 6, 7, 0, time.UTC)))
		}
		if err := writer.WriteMessages(t.Context(), kafkago.Message{Value: []byte(`{"records":[` + strings.Join(records, ",") + "]}")}); err != nil {
			t.Fatal(err)
		}
	}
	source := func(auth string) string {
		return fmt.Sprintf("[{kafka: {brokers: %q, topic: hub, ca_file: %q, %s}}]", broker.SASLAddr, broker.CA.CertFile, auth)
	}
	cli := onServer(testbed.Kubetoll(t), testbed.ClickHouse(t))
	signedIn := func(until int64) {
		encode := base64.RawURLEncoding.EncodeToString
		env, _ := provider.AzureCLI(t, encode([]byte(`{"alg":"none"}`))+"."+encode(fmt.Appendf(nil, `{"sub":"kubetoll","exp":%d}`, until))+".")
		withSources(cli, env, source("auth: azure"))
	}

	send("east", 1, 2)
	send("west", 1)
	signedIn(1)
	if result := cli.Attempt("pull", "--once"); result.ExitCode != 1 || !strings.Contains(result.Stderr, "refuses the token") {
		t.Errorf("got %+v", result)
	}
	signedIn(time.Now().Add(time.Hour).Unix())
	expectPulled(t, cli, "east=2 west=1")

	send("east", 2, 3)
	withSources(cli, []string{"HUB_PASSWORD=" + broker.Password}, source("auth: scram-sha-512, password_env: HUB_PASSWORD, user: "+broker.User))
	if printed := cli.Run("pull", "--once"); !strings.Contains(printed, "east  2 events") || strings.Contains(printed, "west") {
		t.Errorf("it did not go on from where it was:\n%s", printed)
	}
	expectPulled(t, cli, "east=3 west=1")
	if strings.Contains(cli.Run("sql", "SELECT * FROM configs"), broker.Password) {
		t.Error("the password is stored")
	}
}
