package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/benchmarks/internal/fleet"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

const (
	fleetZone   = "Asia/Kolkata"
	fleetMonths = 13
)

// sizeClass is some of the fleet's clusters, all of one size.
type sizeClass struct {
	name     string
	clusters int
	shape    fleet.Shape
	// eventsPerSecond are sent live. The history is thinner, and has requestsPerHour.
	eventsPerSecond float64
	requestsPerHour int
}

// sizeClasses are 300 clusters that send 10,000 events a second.
func sizeClasses() []sizeClass {
	return []sizeClass{
		{"large", 6, ownPolicy(fleet.Shape{Nodes: 200, Namespaces: 120, Accounts: 600}), 500, 100},
		{"medium", 54, ownPolicy(fleet.Shape{Nodes: 30, Namespaces: 24, Accounts: 100}), 75, 30},
		{"small", 240, ownPolicy(fleet.Shape{Nodes: 5, Namespaces: 4, Accounts: 10}), 12.3, 8},
	}
}

func (c sizeClass) cluster(i int) string { return fmt.Sprintf("%s-%d", c.name, i) }

// fleetConfig gives each cluster a bill, and the namespaces to ten teams.
func fleetConfig() string {
	config := "timezone: " + fleetZone + "\nclusters:\n"
	for _, class := range sizeClasses() {
		for i := range class.clusters {
			config += fmt.Sprintf("  %s: {bill: {per_hour: \"0.10\"}}\n", class.cluster(i))
		}
	}
	config += "owners:\n  rules:\n"
	for team := range 10 {
		config += fmt.Sprintf("    - {namespace: \"*%d\", team: team-%[1]d}\n", team)
	}
	return config
}

// fleetStore holds thirteen months of the fleet, up to now. All but the last two are closed.
type fleetStore struct {
	*engine
	cli     *testbed.CLI
	zone    *time.Location
	running model.Month
}

func (b *bench) openFleetStore() *fleetStore {
	zone, err := time.LoadLocation(fleetZone)
	b.must(err)
	dir := b.fleetStore
	if dir == "" {
		dir = b.TempDir()
	}
	e := &engine{ClickHouseServer: testbed.StartClickHouseIn(b, dir), b: b}
	e.Query(b, "CREATE DATABASE IF NOT EXISTS "+database)
	s := &fleetStore{engine: e, cli: testbed.Kubetoll(b), zone: zone, running: model.MonthOf(model.MicrosOf(time.Now()), zone)}
	s.cli.Env = append(s.cli.Env, "KUBETOLL_CLICKHOUSE="+e.HTTPDSN(database))
	if b.number(s.cli.Run("sql", "--format", "tsv", "SELECT count() FROM runs")) == 0 {
		s.fill()
	}
	e.cpuWhenIdle()
	return s
}

// fill imports one cluster of each size, closes its months, and copies it.
func (s *fleetStore) fill() {
	began, first := time.Now(), s.running.Add(1-fleetMonths)
	step := func(name string) { show("  "+name, "after %.0f s", time.Since(began).Seconds()) }
	s.cli.Run("recompute", "--config", s.cli.File("kubetoll.yaml", fleetConfig()))
	// Watches begin minutes before they are logged, and must begin in the month.
	from := first.Interval(s.zone).From.Time().Add(10 * time.Minute)
	period := began.Add(-time.Hour).Sub(from)
	for _, class := range sizeClasses() {
		s.b.importGeneratedInto(s.cli, class.cluster(0), class.shape, class.requestsPerHour*int(period.Hours()), from, period)
		for month := first; month < s.running.Add(-1); month = month.Add(1) {
			s.cli.Run("close", string(month), "--cluster", class.cluster(0), "--force")
		}
		step("imported " + class.cluster(0))
	}
	s.ask(fmt.Sprintf("INSERT INTO seals SELECT cluster, month, period_from, period_to, %d FROM closed_statements WHERE month < '%s'", model.Sealed, s.running.Add(-2)))
	// Closing a month again drops the sealed months' facts.
	s.cli.Run("close", string(first), "--cluster", sizeClasses()[0].cluster(0))
	for _, class := range sizeClasses() {
		s.copyCluster(class)
		step("copied the " + class.name + " clusters")
	}
	s.cli.Run("recompute")
	step("summed and priced")
}

// copyCluster copies the first of a class to the others. Before the open months it leaves out what only a report
// by caller or call reads there, the raw usage, and what only a late event would: the facts and their summaries.
func (s *fleetStore) copyCluster(class sizeClass) {
	const day = 86400
	open := int64(s.running.Add(-1).Interval(s.zone).From.Floor(model.Day)/model.Second) - day
	run := func(time string) string {
		return fmt.Sprintf("if(%s >= %d, bitXor(run, copy), run) AS run", time, open)
	}
	renamed := func(column string) string {
		return fmt.Sprintf(`replaceAll(source.%s, '"%s"', concat('"', name, '"'))`, column, class.cluster(0))
	}
	digest := "lower(hex(SHA256(concat(" + renamed("header") + ", '\\n', " + renamed("lines") + "))))"
	copies := fmt.Sprintf("ARRAY JOIN range(1, %d) AS copy", class.clusters)
	insert := func(table, selected, from, condition string) {
		s.ask(fmt.Sprintf("INSERT INTO %s WITH concat('%s-', toString(copy)) AS name SELECT %s FROM (SELECT * FROM %s WHERE cluster = '%s' AND %s) AS source %s "+
			"SETTINGS max_block_size = 2000, max_partitions_per_insert_block = 0", table, class.name, selected, from, class.cluster(0), condition, copies))
	}
	all := func(replaced ...string) string {
		return "source.* REPLACE (" + strings.Join(append(replaced, "name AS cluster"), ", ") + ")"
	}
	insert("changes", all(), "changes", "true")
	insert("runs", all(run("start"), fmt.Sprintf("if(start >= %d, summary, '') AS summary", open-2*day)), "runs FINAL", "true")
	for from := open - day; from < time.Now().Unix(); from += 7 * day {
		for _, table := range []string{"usage", "payer_usage"} {
			insert(table, all(run("quarter")), table, fmt.Sprintf("quarter >= %d AND quarter < %d AND run IN (SELECT run FROM current_runs)", from, from+7*day))
		}
	}
	insert("day_totals", all(), "day_totals FINAL", fmt.Sprintf("day_to <= %d", open))
	insert("seals", all(), "seals", "true")
	insert("statement_drafts", "name, "+digest+", "+renamed("header")+", "+renamed("lines"), "closed_statements", "true")
	insert("statement_votes", "name, position, 1, 1, 'decide', "+digest, "closed_statements", "true")
}
