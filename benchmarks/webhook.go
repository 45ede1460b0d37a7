package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/kubetoll/kubetoll/benchmarks/internal/fleet"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// traffic is the webhook bodies that every contestant gets.
type traffic struct {
	batches []fleet.Batch
	// kept counts the events past RequestReceived.
	events, kept, requests int
}

func (b *bench) traffic(shape fleet.Shape, events int) *traffic {
	t, generator := &traffic{}, b.generator(shape)
	for t.events < events {
		batch := generator.Batch(monthStart().Add(10*time.Minute+busyPeriod(t.requests)), busyPeriod(1))
		t.batches = append(t.batches, batch)
		t.events, t.requests = t.events+batch.Events, t.requests+batch.Requests
		t.kept += batch.Events - bytes.Count(batch.Body, []byte(`"stage":"RequestReceived"`))
	}
	return t
}

// webhookSuite measures the CPU time of all processes from the first post until the data can be queried.
func webhookSuite(b *bench) {
	usualGo, collector := b.buildPeer("usualgo"), b.buildPeer("otelcol")
	for _, policy := range []struct {
		name  string
		shape fleet.Shape
	}{{"all stages", fleet.Large()}, {"own policy", ownPolicy(fleet.Large())}} {
		t := b.traffic(policy.shape, b.sized(2_000_000))
		// The slow peers get a share of the traffic, in batches as large as ever.
		third, fifth := b.traffic(policy.shape, t.events/3), b.traffic(policy.shape, t.events/5).asLines()
		rate := func(name string, t *traffic, run func(*bench, *traffic) (cpu float64, remarks string)) contestant {
			return contestant{name, func(b *bench) (float64, string) {
				cpu, remarks := run(b, t)
				return float64(t.events) / cpu, remarks
			}}
		}
		results := b.compete(
			rate("kubetoll serve", t, (*bench).serveDirect),
			rate("kubetoll through Kafka", t, (*bench).serveThroughKafka),
			rate("the usual Go way", third, func(b *bench, t *traffic) (float64, string) { return b.serveUsualGo(usualGo, t), "" }),
			rate("OpenTelemetry Collector", fifth, func(b *bench, t *traffic) (float64, string) { return b.serveCollector(collector, t), "" }),
		)
		for _, r := range results {
			show(policy.name+": "+r.name, "%7.0f events/CPU-s (%.0f to %.0f), serve is %5.2f × that  %s", r.figure, r.least, r.most, results[0].figure/r.figure, r.remarks)
		}
	}
}

// asLines turns each body into JSON lines.
func (t *traffic) asLines() *traffic {
	const event = `{"kind":"Event","apiVersion":"audit.k8s.io/v1"`
	for i, batch := range t.batches {
		items := bytes.TrimSuffix(batch.Body[bytes.Index(batch.Body, []byte(event)):], []byte("]}\n"))
		t.batches[i].Body = bytes.ReplaceAll(items, []byte(","+event), []byte("\n"+event))
	}
	return t
}

func (b *bench) serveDirect(t *traffic) (cpu float64, remarks string) {
	e, s := b.startEngine(), b.newSender()
	serve := s.startReceiver(b, e.kubetoll(), "serve")
	e.startCounting()
	b.must(s.postAll(t.batches))
	e.awaitBilled(t.requests)
	peak, own := b.peakMB(serve.PID()), cpuOfExited(serve.Stop(b))
	cpu = own + e.cpuWhenMerged("request_facts")
	return cpu, fmt.Sprintf("(engine %.0f%%; serve %.0f MB)", 100*(cpu-own)/cpu, peak)
}

func (b *bench) serveThroughKafka(t *traffic) (cpu float64, remarks string) {
	logs, status := b.TempDir(), testbed.FreeAddr(b)
	broker := testbed.Kafka(b, testbed.KafkaOptions{Properties: []string{"log.dirs=" + logs}})
	e, s := b.startEngine(), b.newSender()
	cli := e.kubetoll()
	receive := s.startReceiver(b, cli, "receive", "--kafka", broker.Addr)
	work := cli.Start("work", "--kafka", broker.Addr, "--status-listen", status)
	work.WaitForPort(b, status)
	e.startCounting()
	b.must(s.postAll(t.batches))
	e.awaitBilled(t.requests)
	remarks = fmt.Sprintf("(receive %.0f MB, work %.0f MB; %.1f bytes in Kafka an event kept)",
		b.peakMB(receive.PID()), b.peakMB(work.PID()), b.topicBytes(logs)/float64(t.kept))
	return cpuOfExited(receive.Stop(b)) + cpuOfExited(work.Stop(b)) + e.cpuWhenMerged("request_facts"), remarks
}

func (b *bench) topicBytes(logs string) (total float64) {
	segments, err := filepath.Glob(filepath.Join(logs, "kubetoll-*", "*.log"))
	b.must(err)
	for _, segment := range segments {
		info, err := os.Stat(segment)
		b.must(err)
		total += float64(info.Size())
	}
	return total
}

// awaitBilled waits until the bill holds exactly the requests that were sent. It asks seldom, since asking is counted too.
func (e *engine) awaitBilled(want int) {
	const patience = 5 * time.Minute
	for began := time.Now(); ; time.Sleep(2 * time.Second) {
		got := e.b.number(e.ask(billedRequests))
		if got == float64(want) {
			return
		}
		if got > float64(want) || time.Since(began) > patience {
			e.b.Fatalf("the bill holds %.6f requests, not %d", got, want)
		}
	}
}

func (b *bench) serveUsualGo(binary string, t *traffic) float64 {
	e, s := b.startEngine(), b.newSender()
	e.ask(b.peerSQL("events.sql"))
	command := exec.Command(binary, "-listen", s.addr, "-clickhouse", e.DSN(database), "-cert", s.certificate.CertFile, "-key", s.certificate.KeyFile)
	// Its table drops a watch's first copy when parts merge.
	return b.servePeer(command, e, s, t, "events", t.requests)
}

func (b *bench) serveCollector(binary string, t *traffic) float64 {
	e, s := b.startEngine(), b.newSender()
	command := exec.Command(binary, "--config", b.peerFile("otelcol/collector.yaml"))
	command.Env = []string{
		"GOGC=400", "LISTEN=" + s.addr, "CLICKHOUSE=" + e.DSN(database), "CERT=" + s.certificate.CertFile, "KEY=" + s.certificate.KeyFile,
	}
	return b.servePeer(command, e, s, t, "otel_logs", t.kept)
}

func (b *bench) servePeer(command *exec.Cmd, e *engine, s *sender, t *traffic, table string, rows int) float64 {
	peer := testbed.StartProcess(b, command)
	peer.WaitForPort(b, s.addr)
	started := b.cpuOf(peer.PID())
	e.startCounting()
	b.must(s.postAll(t.batches))
	peer.WaitUntil(b, "every event is stored", func() error {
		if stored := b.number(e.ask("SELECT count() FROM " + table)); stored < float64(rows) {
			return fmt.Errorf("%.0f of %d rows", stored, rows)
		}
		return nil
	})
	return b.cpuOf(peer.PID()) - started + e.cpuWhenMerged(table)
}
