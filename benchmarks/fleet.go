package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/benchmarks/internal/fleet"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// fleetSuite times what people ask of 300 clusters with thirteen months stored.
func fleetSuite(b *bench) {
	s := b.openFleetStore()
	month, year := string(s.running.Add(-1)), []string{"--from", string(s.running.Add(-12)) + "-01", "--to", string(s.running) + "-01"}
	for _, asked := range [][]string{
		{"--month", month, "--by", "team"}, {"--month", month, "--by", "cluster,namespace"}, {"--month", month, "--by", "hour"},
		{"--month", string(s.running.Add(-3)), "--by", "team"}, append(year, "--by", "team"),
	} {
		b.showFirstAndLater("report "+strings.Join(asked, " "), func(b *bench) float64 { return b.measure(s.cli.Command(append([]string{"report"}, asked...)...)).wall })
	}
	b.timeConsole(s.cli, month, "/?", "/?by=cluster", "/explain?", "/budgets?", "/findings?", "/live?", "/health?", "/size?", "/statements?", "/pipeline?")
	began := time.Now()
	s.cli.Attempt("doctor")
	show("doctor", "%.1f s", time.Since(began).Seconds())
	if s.ask("SELECT count() FROM closed_statements WHERE month = '"+month+"'") == "0" {
		show("close", "%.1f s", b.measure(s.cli.Command("close", month, "--force")).wall)
	}
}

// fleetIdleSuite compares a `serve` that gets no events on an empty store and on the fleet's.
func fleetIdleSuite(b *bench) {
	const startUp, period = time.Minute, 2 * time.Minute
	empty, full := b.startEngine(), b.openFleetStore()
	cli := empty.kubetoll()
	cli.Run("recompute", "--config", cli.File("kubetoll.yaml", fleetConfig()))
	engines, serves := []*engine{empty, full.engine}, []*testbed.Process{b.newSender().startReceiver(b, cli, "serve"), b.newSender().startReceiver(b, full.cli, "serve")}
	used := func() (seconds [2]float64) {
		for i := range seconds {
			seconds[i] = b.cpuOf(serves[i].PID()) + b.cpuOf(engines[i].PID(b))
		}
		return seconds
	}
	time.Sleep(startUp)
	before := used()
	time.Sleep(period)
	for i, after := range used() {
		show("idle serve and engine, "+[]string{"an empty store", "thirteen months"}[i], "%.3f cores", (after-before[i])/period.Seconds())
	}
}

// fleetLiveSuite has every cluster post to one `serve`, and times the way of a probe of each into `report`.
func fleetLiveSuite(b *bench) {
	s, receiver := b.openFleetStore(), b.newSender()
	var members []*member
	for _, class := range sizeClasses() {
		generator := b.generator(class.shape)
		for i := range class.clusters {
			members = append(members, &member{sender: receiver.forCluster(s.cli, class.cluster(i)), generator: generator.Twin(), rate: class.eventsPerSecond})
		}
	}
	serve := receiver.startReceiver(b, s.cli, "serve")
	time.Sleep(30 * time.Second) // It first looks through each cluster's open months.
	for _, importing := range []bool{false, true} {
		s.startCounting()
		began, cpu := time.Now(), b.cpuOf(serve.PID())
		end, probe := began.Add(time.Duration(b.sized(int(livePeriod)))), fmt.Sprint("probe-", began.Unix())
		var load errgroup.Group
		for _, m := range members {
			m.probed, m.seen = nil, 0
			load.Go(func() error { return m.postUntil(end, probe) })
		}
		name := "300 clusters, 10,000 events a second"
		if importing {
			name = "the same, while another imports a month"
			load.Go(func() error {
				const days = 30 * 24 * time.Hour
				b.importGeneratedInto(s.cli, probe, sizeClasses()[0].shape, b.sized(2_000_000), began.Add(-days), days-time.Hour)
				return nil
			})
		}
		delays := b.followMembers(s.cli, members, probe, began, end)
		b.must(load.Wait())
		slices.Sort(delays)
		show(name, "visible within %.0f s, median %.0f s; %.2f cores; serve %.0f MB", slices.Max(delays).Seconds(), delays[len(delays)/2].Seconds(),
			(b.cpuOf(serve.PID())-cpu+s.cpuWhenIdle())/time.Since(began).Seconds(), b.peakMB(serve.PID()))
	}
}

// member is one cluster of the live fleet.
type member struct {
	*sender
	generator *fleet.Generator
	rate      float64

	mutex sync.Mutex
	// probed is when each probe was due. seen counts those that a report has shown.
	probed []time.Time
	seen   int
}

// postUntil batches as an apiserver with kubetoll's flags does. Now and then a batch has a request from the probe's namespace.
func (m *member) postUntil(end time.Time, probe string) error {
	const longestWait, probeEvery = 5 * time.Second, 10 * time.Second
	gap := time.Duration(float64(time.Second) / m.rate)
	events := min(fleet.BatchEvents, int(longestWait/gap))
	var probedAt time.Time
	for from := time.Now().Add(-rand.N(time.Duration(events) * gap)); from.Before(end); {
		body := m.generator.BatchOf(events, from, gap).Body
		from = from.Add(time.Duration(events) * gap)
		if time.Sleep(time.Until(from)); from.Sub(probedAt) >= probeEvery && from.Before(end) {
			body, probedAt = fmt.Appendf(body[:len(body)-len("]}\n")], ",%s]}", probeEvent(probe, from)), from
			m.mutex.Lock()
			m.probed = append(m.probed, from)
			m.mutex.Unlock()
		}
		if err := m.post(body); err != nil {
			return err
		}
	}
	return nil
}

// followMembers returns how long each probe took to show.
func (b *bench) followMembers(cli *testbed.CLI, members []*member, probe string, began, end time.Time) (delays []time.Duration) {
	for waiting := 0; waiting > 0 || time.Now().Before(end); {
		if time.Since(end) > testbed.Patience {
			b.Fatalf("%d probes never showed", waiting)
		}
		time.Sleep(pollEvery)
		var report struct {
			Rows []struct {
				Cluster  string
				Requests float64
			}
		}
		b.must(json.Unmarshal([]byte(cli.Run("report", "--namespace", probe, "--by", "cluster", "--format", "json",
			"--from", began.Add(-time.Minute).UTC().Format(time.RFC3339))), &report))
		shown := map[string]int{}
		for _, row := range report.Rows {
			shown[row.Cluster] = int(row.Requests)
		}
		waiting = 0
		for _, m := range members {
			m.mutex.Lock()
			for ; m.seen < shown[m.cluster]; m.seen++ {
				delays = append(delays, time.Since(m.probed[m.seen]))
			}
			waiting += len(m.probed) - m.seen
			m.mutex.Unlock()
		}
	}
	return delays
}
