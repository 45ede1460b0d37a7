package e2e

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/ingest/kafka"
	"github.com/kubetoll/kubetoll/ingest/spool"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

var faultSeed = flag.Uint64("fault-seed", 1, "seed of the fault tests")

// TestFaults is the short form: each kind of fault once.
func TestFaults(t *testing.T) {
	t.Parallel()
	runFaults(t, faultPlan{faults: len(faultKinds()), rounds: 2, requests: 20_000, batchSize: 100, longest: 500 * time.Millisecond})
}

// faultPlan is the size of a run. Each round ends with a check, and the next replays the topic from
// its start. A replay before the check would make good what had been lost.
type faultPlan struct {
	faults, rounds, requests, batchSize int
	// longest is how long a fault may last, apart from the time to restart what it killed.
	longest time.Duration
}

type faultKind struct {
	name   string
	inject func(r *faultRig, hold func())
}

func faultKinds() []faultKind {
	return []faultKind{
		{"kill a receiver", func(r *faultRig, hold func()) { r.killReceiver(hold) }},
		{"kill a worker", func(r *faultRig, hold func()) { r.killWorker(hold) }},
		{"kill Kafka, then a receiver that spools", func(r *faultRig, hold func()) {
			r.broker.Kill()
			hold()
			r.killReceiver(func() {})
			r.broker.Start(r.t)
		}},
		{"kill ClickHouse, then a worker that waits for it", func(r *faultRig, hold func()) {
			r.awaitWorking()
			r.clickhouse.Kill(r.t)
			hold()
			hold()
			r.killWorker(func() {})
			r.clickhouse.Start(r.t)
		}},
		{"cut the way to Kafka", func(r *faultRig, hold func()) { r.cut(r.toKafka, hold) }},
		{"cut the way to ClickHouse", func(r *faultRig, hold func()) { r.cut(r.toClickHouse, hold) }},
		{"cut the way to a receiver", func(r *faultRig, hold func()) { r.cut(r.anyReceiver().proxy, hold) }},
		{"delay Kafka", func(r *faultRig, hold func()) { r.delay(r.toKafka, hold) }},
		{"delay ClickHouse", func(r *faultRig, hold func()) { r.delay(r.toClickHouse, hold) }},
		{"add a worker and remove another", func(r *faultRig, hold func()) {
			r.workers = append(r.workers, r.startWorker())
			hold()
			stopCleanly(r.t, r.workers[0])
			r.workers = r.workers[1:]
		}},
	}
}

func runFaults(t *testing.T, plan faultPlan) {
	r := startFaultRig(t)
	traffic := newFaultTraffic(t, plan.batchSize)
	sender := &retryingSender{hooks: r.hooks, traffic: traffic}
	for _, receiver := range r.receivers {
		sender.addrs = append(sender.addrs, receiver.proxy.addr)
	}
	var (
		perFault        = traffic.batchesFor(plan.requests)/plan.faults + 1
		deck            []faultKind
		injected        = map[string]int{}
		sent, abandoned int
	)
	for round := range plan.rounds {
		r.group = fmt.Sprint("round-", round)
		r.workers = []*testbed.Process{r.startWorker(), r.startWorker()}
		for range plan.faults / plan.rounds {
			if len(deck) == 0 {
				deck = faultKinds()
				r.dice.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
			}
			kind, end := deck[0], sent+perFault
			deck, injected[kind.name] = deck[1:], injected[kind.name]+1
			// Batches flow just before the fault, and while it lasts.
			flow := func(batches int, during time.Duration) {
				for range batches {
					if sent < end {
						sender.send(t, *faultSeed, sent)
						sent++
					}
					time.Sleep(during / time.Duration(batches))
				}
			}
			flow(perFault/3, plan.longest/5)
			kind.inject(r, func() { flow(perFault/4, plan.longest/2+time.Duration(r.dice.Int64N(int64(plan.longest/2)))) })
			flow(end-sent, plan.longest/5)
		}
		sender.sending.Wait()
		// So that the two runs can be compared, what the sender gave up is sent once all is calm.
		for _, batch := range sender.dropped {
			testbed.Eventually(t, "a dropped batch", func() error { return r.hooks.of(batch).post(traffic.batch(batch)).is(http.StatusOK) })
		}
		abandoned, sender.dropped = abandoned+len(sender.dropped), nil
		r.drain()
		r.requireExactly(traffic.keys(sent))
	}
	if difference := cmp.Diff(undisturbedBill(t, traffic, sent), settledBill(r.cli)); difference != "" {
		t.Fatalf("the bill differs from that of an undisturbed run:\n%.4000s", difference)
	}
	t.Logf("seed %d: %d requests, each stored once, and the same bill; %d faults, %d replays, %d failed posts, %d batches given up and sent later",
		*faultSeed, len(traffic.keys(sent)), plan.faults, plan.rounds-1, sender.resent.Load(), abandoned)
	for _, name := range slices.Sorted(maps.Keys(injected)) {
		t.Logf("%4d × %s", injected[name], name)
	}
}

func undisturbedBill(t *testing.T, traffic *faultTraffic, batches int) string {
	cli, addr := onServer(testbed.Kubetoll(t), testbed.ClickHouseHTTP(t)), testbed.FreeAddr(t)
	hooks, serve := newFaultHooks(t, cli, addr), startListening(t, cli, "serve", addr, "--flush-interval", "1s")
	for batch := range batches {
		hooks.of(batch).post(traffic.batch(batch)).must(t, http.StatusOK)
	}
	testbed.Eventually(t, "an empty spool", func() error { return spoolIsEmpty(cli.Data + "/spool") })
	stopCleanly(t, serve)
	return settledBill(cli)
}

func settledBill(cli *testbed.CLI) string {
	cli.Run("recompute")
	return cli.Run("report", "--by", "cluster,hour,namespace,user,cause,driver", "--bill", "1234567.89", "--format", "csv")
}

func spoolIsEmpty(dir string) error {
	backlog, err := spool.Inspect(dir)
	if err == nil && backlog.Bytes > 0 {
		err = fmt.Errorf("%d bytes wait in %s", backlog.Bytes, dir)
	}
	return err
}

// faultRig is two receivers, a broker, workers and ClickHouse, with a proxy on each way between them.
type faultRig struct {
	t     *testing.T
	dice  *rand.Rand
	cli   *testbed.CLI
	hooks faultHooks

	broker                *testbed.Broker
	clickhouse            *testbed.ClickHouseServer
	toKafka, toClickHouse *faultProxy
	topic                 *kafka.Topic
	group                 string
	receivers             []*faultReceiver
	workers               []*testbed.Process
}

type faultReceiver struct {
	proxy   *faultProxy
	spool   string
	process *testbed.Process
}

func startFaultRig(t *testing.T) *faultRig {
	r := &faultRig{t: t, dice: rand.New(rand.NewPCG(*faultSeed, 0)), clickhouse: testbed.StartClickHouse(t, "")}
	r.toKafka, r.toClickHouse = startFaultProxy(t, testbed.FreeAddr(t)), startFaultProxy(t, r.clickhouse.Addr)
	r.broker = testbed.Kafka(t, testbed.KafkaOptions{Addr: r.toKafka.target, Advertise: r.toKafka.addr})
	r.cli = onServer(testbed.Kubetoll(t), strings.Replace(r.clickhouse.DSN("faults"), r.clickhouse.Addr, r.toClickHouse.addr, 1))
	r.cli.Run("recompute") // makes the tables
	r.topic = openTopic(t, r.toKafka.addr, "kubetoll")
	for range 2 {
		r.receivers = append(r.receivers, &faultReceiver{proxy: startFaultProxy(t, testbed.FreeAddr(t)), spool: t.TempDir()})
	}
	r.hooks = newFaultHooks(t, r.cli, r.receivers[0].proxy.addr)
	for _, receiver := range r.receivers {
		r.startReceiver(receiver)
	}
	return r
}

func (r *faultRig) startReceiver(receiver *faultReceiver) {
	receiver.process = startListening(r.t, r.cli, "receive", receiver.proxy.target, "--kafka", r.toKafka.addr, "--spool", receiver.spool)
}

func (r *faultRig) startWorker() *testbed.Process {
	worker := r.cli.Start("work", "--kafka", r.toKafka.addr, "--group", r.group, "--kafka-session-timeout", "2s", "--status-listen", "127.0.0.1:0")
	worker.WaitForOutput(r.t, "serving status")
	return worker
}

func (r *faultRig) anyReceiver() *faultReceiver { return r.receivers[r.dice.IntN(len(r.receivers))] }

func (r *faultRig) kill(process *testbed.Process) {
	if !process.Running() {
		r.t.Fatalf("%s had died by itself", process)
	}
	process.Kill()
}

func (r *faultRig) killReceiver(hold func()) {
	receiver := r.anyReceiver()
	r.kill(receiver.process)
	hold()
	r.startReceiver(receiver)
}

func (r *faultRig) killWorker(hold func()) {
	i := r.dice.IntN(len(r.workers))
	r.kill(r.workers[i])
	hold()
	r.workers[i] = r.startWorker()
}

func (r *faultRig) cut(proxy *faultProxy, hold func()) {
	proxy.cut()
	hold()
	proxy.heal()
}

// delay may end in a cut, so that a write takes effect and its answer is lost.
func (r *faultRig) delay(proxy *faultProxy, hold func()) {
	proxy.delay.Store(int64(50*time.Millisecond) << r.dice.IntN(8))
	hold()
	hold()
	if r.dice.IntN(2) == 0 {
		proxy.cut()
	}
	proxy.heal()
}

// awaitWorking waits until the spools are empty, and the workers have caught up.
func (r *faultRig) awaitWorking() {
	testbed.Eventually(r.t, "the backlog to be drained", func() error {
		return errors.Join(spoolIsEmpty(r.receivers[0].spool), spoolIsEmpty(r.receivers[1].spool), hasCaughtUp(r.t, r.topic, r.group))
	})
}

// drain ends with the workers stopped, so whatever is missing then is lost.
func (r *faultRig) drain() {
	r.awaitWorking()
	for _, worker := range r.workers {
		stopCleanly(r.t, worker)
	}
}

func (r *faultRig) requireExactly(acknowledged map[string]bool) {
	total, extra := len(acknowledged), 0
	for key := range strings.FieldsSeq(r.clickhouse.Query(r.t, "SELECT concat(cluster, '/', audit_id, '@', toUnixTimestamp64Micro(received_at)) FROM faults.requests")) {
		if !acknowledged[key] {
			extra++
		}
		delete(acknowledged, key)
	}
	if len(acknowledged)+extra > 0 {
		r.t.Fatalf("seed %d, %s: of %d acknowledged requests, %d are lost, and %d rows are copies or unknown", *faultSeed, r.group, total, len(acknowledged), extra)
	}
}
