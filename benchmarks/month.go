package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/benchmarks/internal/fleet"
	embedded "github.com/kubetoll/kubetoll/internal/ground/engine"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

const (
	month = "2025-03"
	// secondHalf has a period before it to compare with.
	secondHalf = "&from=2025-03-17&through=2025-03-31"
)

// monthConfig bills the month to ninety teams, of which one changes hands half way.
func monthConfig() string {
	config := "clusters: {fleet: {bill: {per_month: \"18732.10\"}}}\nowners:\n  rules:\n" +
		"    - {namespace: \"*-1?\", team: interim, until: 2025-03-15}\n"
	for team := 10; team < 100; team++ {
		config += fmt.Sprintf("    - {namespace: \"*%d\", team: team-%[1]d}\n", team)
	}
	config += "teams:\n"
	for team := 10; team < 100; team++ {
		config += fmt.Sprintf("  team-%d: {budget: 200}\n", team)
	}
	return config
}

// monthSuite fills an embedded store with a month of 100 million requests, and times what people then ask of it.
func monthSuite(b *bench) {
	requests, cli := b.sized(100_000_000), testbed.Kubetoll(b)
	if b.monthStore != "" {
		cli.Data, cli.Env = b.monthStore, append(cli.Env, "KUBETOLL_DATA="+b.monthStore)
	}
	// An idle console keeps the engine running, as `serve` would.
	addr := testbed.FreeAddr(b)
	cli.Start("console", "--console", addr).WaitForPort(b, addr)
	ask := func(query string) float64 { return b.number(cli.Run("sql", "--format", "tsv", query)) }
	if ask("SELECT count() FROM runs") == 0 {
		cli.Run("recompute", "--config", cli.File("kubetoll.yaml", monthConfig()))
		// Watches begin minutes before they are logged, and must begin in the month.
		used := b.importGenerated(cli, ownPolicy(fleet.Large()), requests, monthStart().Add(10*time.Minute), 31*24*time.Hour-10*time.Minute)
		pid, err := embedded.PID(cli.Data)
		b.must(err)
		show("import", "%.0f s; %.0f requests/CPU-s with the engine; own memory %.0f MB", used.wall, float64(requests)/(used.cpu+b.cpuOf(pid)), used.peakMB)
	}
	for ask("SELECT count() FROM system.merges") > 0 {
		time.Sleep(time.Second)
	}
	b.expectRequests(cli, requests)
	showStored(ask, requests)

	for _, by := range []string{"team", "namespace,driver", "user", "team,component", "verb,resource"} {
		b.showFirstAndLater("report --by "+by, func(b *bench) float64 { return b.measure(cli.Command("report", "--month", month, "--by", by)).wall })
	}
	const team = "&team=team-42"
	const component = team + "&namespace=web-42&component=app-1"
	const lastMinutes = "&until=2025-03-31T23:00:00Z"
	b.timeConsole(cli, month, "/?", "/?by=namespace", "/?"+team, "/?"+team+"&namespace=web-42", "/?"+component, "/requests?"+component+"&verb=get&resource=configmaps",
		"/?"+team+secondHalf, "/explain?", "/explain?"+team, "/explain?"+team+secondHalf, "/budgets?", "/findings?", "/findings/history?", "/live?"+lastMinutes,
		"/health?", "/size?", "/statements?", "/pipeline?")
	if ask("SELECT count() FROM statements") == 0 {
		show("close", "%.2f s", b.measure(cli.Command("close", month, "--force")).wall)
	}
}

// daySuite measures the store's size on one of the full month's days, which a thinner month would overstate.
func daySuite(b *bench) {
	requests, e := b.sized(100_000_000/31), b.startEngine()
	b.importGenerated(e.kubetoll(), ownPolicy(fleet.Large()), requests, monthStart().Add(10*time.Minute), 24*time.Hour-10*time.Minute)
	e.cpuWhenIdle()
	showStored(func(query string) float64 { return b.number(e.ask(query)) }, requests)
}

func showStored(ask func(query string) float64, requests int) {
	stored := func(condition string) float64 {
		return ask("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = currentDatabase() AND "+condition) / float64(requests)
	}
	show("stored", "%.1f bytes a request, of which facts %.1f", stored("true"), stored("table = 'request_facts'"))
}

// showFirstAndLater sets apart the first time, when the store's files may not be in the page cache.
func (b *bench) showFirstAndLater(name string, seconds func(*bench) float64) {
	var first float64
	b.apart(func(b *bench) { first = seconds(b) })
	later := b.compete(contestant{name, func(b *bench) (float64, string) { return seconds(b), "" }})[0]
	show(name, "%.2f s (%.2f to %.2f); the first time %.2f s", later.figure, later.least, later.most, first)
}

// timeConsole asks for each page of a console that has just started.
func (b *bench) timeConsole(cli *testbed.CLI, month string, pages ...string) {
	token := strings.TrimSpace(cli.Run("token", "create", "--admin"))
	for _, page := range pages {
		b.showFirstAndLater("console "+strings.TrimSuffix(strings.Replace(page, "?&", "?", 1), "?"), func(b *bench) float64 {
			addr := testbed.FreeAddr(b)
			testbed.StartProcess(b, cli.Command("console", "--console", addr)).WaitForPort(b, addr)
			began := time.Now()
			_, err := fetch(http.DefaultClient, "http://"+addr+page+"&month="+month, token)
			b.must(err)
			return time.Since(began).Seconds()
		})
	}
}
