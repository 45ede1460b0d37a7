package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/benchmarks/internal/fleet"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

const (
	readers = 20
	// A reader asks again this long after its answer.
	readerPause = time.Second
)

// apiSuite times the API on the fleet's store, and what its readers do to the webhook of the same process.
func apiSuite(b *bench) {
	s := b.openFleetStore()
	admin := strings.TrimSpace(s.cli.Run("token", "create", "--admin"))
	startConsole := func(b *bench) string {
		addr := testbed.FreeAddr(b)
		testbed.StartProcess(b, s.cli.Command("console", "--console", addr)).WaitForOutput(b, "serving the console")
		return addr
	}
	// Each turn has a new process, so no answer comes from a cache.
	ended := "report?month=" + string(s.running.Add(-1))
	for _, path := range []string{ended + "&by=team", ended + "&by=team,namespace", "report?month=" + string(s.running) + "&by=team,namespace", "metrics"} {
		b.showFirstAndLater(path+", uncached", func(b *bench) float64 { return b.timeCall(startConsole(b), path, admin) })
	}
	b.apart(func(b *bench) {
		addr := startConsole(b)
		text, err := fetch(http.DefaultClient, "http://"+addr+"/api/v1/metrics", admin)
		b.must(err)
		var scrapes []float64
		// This outlasts the cache, so some scrapes meet its refresh.
		for end := time.Now().Add(time.Duration(b.sized(int(livePeriod)))); len(scrapes) == 0 || time.Now().Before(end); time.Sleep(time.Second) {
			scrapes = append(scrapes, b.timeCall(addr, "metrics", admin))
		}
		slices.Sort(scrapes)
		show("each later scrape", "median %.3f s, slowest %.3f s; %d series", scrapes[len(scrapes)/2], slices.Max(scrapes), strings.Count(text, "\nkubetoll_"))
	})
	b.readBesideWebhook(s)
}

func (b *bench) timeCall(addr, path, token string) float64 {
	began := time.Now()
	_, err := fetch(http.DefaultClient, "http://"+addr+"/api/v1/"+path, token)
	b.must(err)
	return time.Since(began).Seconds()
}

// readBesideWebhook sends the live suite's load, first alone. Its events stay in the store, under a cluster of their own.
func (b *bench) readBesideWebhook(s *fleetStore) {
	sender, addr, generator := b.newSender(), testbed.FreeAddr(b), b.generator(ownPolicy(fleet.Large()))
	var tokens []string
	for i := range readers {
		tokens = append(tokens, strings.TrimSpace(s.cli.Run("token", "create", "--team", fmt.Sprint("team-", i%10))))
	}
	serve := sender.startReceiver(b, s.cli, "serve", "--console", addr)
	serve.WaitForOutput(b, "serving the console")
	time.Sleep(time.Duration(b.sized(int(30 * time.Second)))) // It first looks through each cluster's open months.
	for _, reading := range [][]string{nil, tokens} {
		var (
			load    errgroup.Group
			answers = make([][]float64, len(reading))
			began   = time.Now()
			end     = began.Add(time.Duration(b.sized(int(livePeriod))))
		)
		for i, token := range reading {
			load.Go(func() (err error) {
				answers[i], err = s.readUntil(end, addr, token, i)
				return err
			})
		}
		waits, err := sender.postSteadily(generator, began, end)
		b.must(errors.Join(err, load.Wait()))
		slices.Sort(waits)
		show(fmt.Sprintf("acknowledgement at 20,000 a second, %d readers", len(reading)), "median %d ms, p99 %d ms; serve %.0f MB",
			waits[len(waits)/2].Milliseconds(), waits[len(waits)*99/100].Milliseconds(), b.peakMB(serve.PID()))
		if all := slices.Sorted(slices.Values(slices.Concat(answers...))); len(all) > 0 {
			show("the readers' reports", "%d, median %.2f s, slowest %.2f s", len(all), all[len(all)/2], slices.Max(all))
		}
	}
}

// readUntil goes through the months and groupings of one team, so that the cache seldom has the answer.
func (s *fleetStore) readUntil(end time.Time, addr, token string, turn int) (seconds []float64, err error) {
	groupings := []string{"namespace", "cluster", "day", "driver"}
	for ; time.Now().Before(end); turn++ {
		began := time.Now()
		path := fmt.Sprintf("report?month=%s&by=%s", s.running.Add(-(turn % 3)), groupings[turn%len(groupings)])
		if _, err := fetch(http.DefaultClient, "http://"+addr+"/api/v1/"+path, token); err != nil {
			return nil, err
		}
		seconds = append(seconds, time.Since(began).Seconds())
		time.Sleep(readerPause)
	}
	return seconds, nil
}
