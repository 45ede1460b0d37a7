package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
		var direct float64
		for _, contestant := range []struct {
			name string
			run  func(*bench, *traffic) (cpu float64, remarks string)
			// The slow peers get a share of the traffic, in batches as large as ever.
			share int
		}{
			{"kubetoll serve", (*bench).serveDirect, 1},
			{"kubetoll through Kafka", (*bench).serveThroughKafka, 1},
			{"the usual Go way", func(b *bench, t *traffic) (float64, string) { return b.serveUsualGo(usualGo, t), "" }, 3},
			{"OpenTelemetry Collector", func(b *bench, t *traffic) (float64, string) { return b.serveCollector(collector, t), "" }, 5},
		} {
			part := t
			if contestant.share > 1 {
				part = b.traffic(policy.shape, t.events/contestant.share)
			}
			b.apart(func(b *bench) {
				cpu, remarks := contestant.run(b, part)
				rate := float64(part.events) / cpu
				if direct == 0 {
					direct = rate
				}
				show(policy.name+": "+contestant.name, "%7.0f events/CPU-s, serve is %5.2f × that  %s", rate, direct/rate, remarks)
			})
		}
	}
}

func (b *bench) serveDirect(t *traffic) (cpu float64, remarks string) {
	e, s := b.startEngine(), b.newSender()
	cli := e.kubetoll()
	serve := s.startReceiver(b, cli, "serve")
	e.startCounting()
	b.must(s.postAll(t.batches))
	b.awaitStored(s.client, "https://"+s.addr, t.kept)
	peak := b.peakMB(serve.PID())
	// A graceful stop would begin the last recomputation, and give it up after a few seconds.
	own := b.cpuOf(serve.PID())
	serve.Kill()
	own += b.measure(cli.Command("recompute")).cpu
	cpu = own + e.cpuWhenMerged("request_facts")
	b.expectRequests(cli, t.requests)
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
	b.awaitStored(http.DefaultClient, "http://"+status, t.kept)
	remarks = fmt.Sprintf("(receive %.0f MB, work %.0f MB; %.1f bytes in Kafka an event kept)",
		b.peakMB(receive.PID()), b.peakMB(work.PID()), b.topicBytes(logs)/float64(t.kept))
	cpu = cpuOfExited(receive.Stop(b)) + cpuOfExited(work.Stop(b)) + b.measure(cli.Command("recompute")).cpu
	cpu += e.cpuWhenMerged("request_facts")
	b.expectRequests(cli, t.requests)
	return cpu, remarks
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

func (b *bench) awaitStored(client *http.Client, url string, want int) {
	counter := regexp.MustCompile(`(?m)^kubetoll_requests_stored_total\S* (\S+)$`)
	testbed.Eventually(b, "every event to be stored", func() error {
		page, err := fetch(client, url+"/metrics", "")
		if stored := counter.FindStringSubmatch(page); err == nil && (stored == nil || b.number(stored[1]) < float64(want)) {
			err = fmt.Errorf("%q of %d", stored, want)
		}
		return err
	})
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
	const event = `{"kind":"Event","apiVersion":"audit.k8s.io/v1"`
	for i, batch := range t.batches {
		items := bytes.TrimSuffix(batch.Body[bytes.Index(batch.Body, []byte(event)):], []byte("]}\n"))
		t.batches[i].Body = bytes.ReplaceAll(items, []byte(","+event), []byte("\n"+event))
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
