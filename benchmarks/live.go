package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/benchmarks/internal/fleet"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

const (
	liveRate   = 20_000
	livePeriod = 2 * time.Minute
	pollEvery  = 2 * time.Second
)

// liveSuite sends current events at a steady rate, and times their acknowledgement and their way into `report`.
func liveSuite(b *bench) {
	e, s := b.startEngine(), b.newSender()
	cli := e.kubetoll()
	serve := s.startReceiver(b, cli, "serve")
	generator := b.generator(ownPolicy(fleet.Large()))
	e.startCounting()
	began := time.Now()
	end := began.Add(time.Duration(b.sized(int(livePeriod))))

	var waits []time.Duration
	var load errgroup.Group
	load.Go(func() (err error) {
		waits, err = s.postSteadily(generator, began, end)
		return err
	})
	delays := b.followProbes(cli, s, end)
	b.must(load.Wait())
	cores := (b.cpuOf(serve.PID()) + e.cpuWhenIdle()) / end.Sub(began).Seconds()

	slices.Sort(waits)
	show("acknowledgement at 20,000 events a second", "median %d ms, p99 %d ms", waits[len(waits)/2].Milliseconds(), waits[len(waits)*99/100].Milliseconds())
	show("visible in report", "within %.0f s, over %d probes", slices.Max(delays).Seconds(), len(delays))
	show("serve and the engine, with the probes' reports", "%.2f cores; serve %.0f MB, engine %.0f MB", cores, b.peakMB(serve.PID()), b.peakMB(e.PID(b)))
}

// postSteadily times each post from when it was due, so that a stall counts against every batch behind it.
func (s *sender) postSteadily(generator *fleet.Generator, began, end time.Time) (waits []time.Duration, err error) {
	const gap = time.Second / liveRate
	var posts errgroup.Group
	var mu sync.Mutex
	for from := began; from.Before(end); {
		batch := generator.Batch(from, gap)
		due := from.Add(time.Duration(batch.Requests) * gap)
		time.Sleep(time.Until(due))
		posts.Go(func() error {
			err := s.post(batch.Body)
			mu.Lock()
			defer mu.Unlock()
			waits = append(waits, time.Since(due))
			return err
		})
		from = due
	}
	return waits, posts.Wait()
}

func probeEvent(namespace string, at time.Time) string {
	return fmt.Sprintf(`{"auditID":"probe","stage":"ResponseComplete","verb":"get","user":{"username":"system:serviceaccount:%s:probe"},
		"requestURI":"/version","requestReceivedTimestamp":%[2]q,"stageTimestamp":%[2]q}`, namespace, at.UTC().Format("2006-01-02T15:04:05.000000Z"))
}

// followProbes sends a request from a namespace of its own now and then, and returns how long each took to show.
func (b *bench) followProbes(cli *testbed.CLI, s *sender, end time.Time) (delays []time.Duration) {
	var sent []time.Time
	for time.Now().Before(end) || len(delays) < len(sent) {
		if now := time.Now(); now.Before(end) {
			b.must(s.post(fmt.Appendf(nil, `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","items":[%s]}`, probeEvent("probe", now))))
			sent = append(sent, now)
		} else if now.Sub(end) > testbed.Patience {
			b.Fatalf("%d of %d probes showed", len(delays), len(sent))
		}
		time.Sleep(pollEvery)
		var report struct{ Total struct{ Requests float64 } }
		b.must(json.Unmarshal([]byte(cli.Run("report", "--namespace", "probe", "--by", "namespace", "--format", "json")), &report))
		for len(delays) < int(report.Total.Requests) {
			delays = append(delays, time.Since(sent[len(delays)]))
		}
	}
	return delays
}
