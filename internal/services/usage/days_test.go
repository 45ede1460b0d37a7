package usage

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
	"github.com/kubetoll/kubetoll/internal/testbed/simulation"
)

// One day's error differs from the next's by chance, by up to this many points.
const dailyScatter = 4

// simulate imports a cluster's days at once, and shuffled in some parts. Then it adds the dump of its start.
func simulate(t *testing.T, days, parts int) {
	cluster := simulation.New(1, days)
	atOnce := newRig(t, simulation.Start+100*model.Day)
	atOnce.write(slices.Concat(cluster.Days...))
	atOnce.settleAll()

	shuffled, order := newRig(t, simulation.Start+100*model.Day), rand.New(rand.NewPCG(3, 3)).Perm(days)
	for part := range slices.Chunk(order, (days+parts-1)/parts) {
		for _, day := range part {
			shuffled.write(cluster.Days[day])
		}
		shuffled.settleAll()
	}
	const digest = "SELECT count(), sum(cityHash64(*)) FROM usage_hourly"
	shuffled.Expect(digest, atOnce.Ask(digest))
	t.Logf("the order of days: %v", order)
	shuffled.expectSteadyError(cluster, "the log alone", 40)

	shuffled.Must(shuffled.store.Write(t.Context(), model.Batch{Cluster: "prod", Inventories: []model.Inventory{cluster.Inventory()}}))
	shuffled.settleAll()
	shuffled.expectSteadyError(cluster, "with a dump", 18)
}

func (r *rig) expectSteadyError(cluster *simulation.Cluster, evidence string, most float64) {
	r.T.Helper()
	errorsOn := func(day int) (stored, listed float64) {
		got, from := simulation.NewFigures(), (simulation.Start+model.Micros(day)*model.Day)/model.Second
		rows := r.Ask(fmt.Sprintf(`SELECT namespace, component, sum(byte_hours), sum(bytes) FROM current_usage
			WHERE toUnixTimestamp(quarter) BETWEEN %d AND %d + 86399 GROUP BY ALL`, from, from))
		for row := range strings.Lines(rows) {
			var (
				namespace, component string
				byteHours, bytes     float64
			)
			_, err := fmt.Sscan(row, &namespace, &component, &byteHours, &bytes)
			r.Must(err)
			got.Add(namespace, component, byteHours, bytes)
		}
		truth := cluster.Truth(day)
		return simulation.Error(got.Stored, truth.Stored), simulation.Error(got.Listed, truth.Listed)
	}
	firstStored, firstListed := errorsOn(0)
	lastStored, lastListed := errorsOn(len(cluster.Days) - 1)
	r.T.Logf("%s: storage is off by %.1f%% on the first day and %.1f%% on the last, and lists by %.1f%% and %.1f%%",
		evidence, firstStored, lastStored, firstListed, lastListed)
	if !(lastStored <= min(most, firstStored+dailyScatter) && lastListed <= min(most, firstListed+dailyScatter)) {
		r.T.Errorf("%s: the error has grown, or is over %g%%", evidence, most)
	}
}

func TestTheErrorDoesNotGrowOverDaysInAnyOrder(t *testing.T) {
	t.Parallel()
	simulate(t, 4, 2)
}

func TestALateRequestRedoesOnlyWhatItChanges(t *testing.T) {
	t.Parallel()
	start := script.Instant("2025-03-01 00:00")
	at := func(after model.Micros, verb, name string) model.Request {
		request := script.Request(script.AccountOf("web", "app"), verb, "configmaps", "web/"+name)
		request.ID, request.Received, request.Ended = model.ParseAuditID(fmt.Append(nil, after, verb, name)), start+after, start+after
		return request
	}
	var requests []model.Request
	for i := range 1000 {
		requests = append(requests, at(0, "create", fmt.Sprint("quiet-", i)))
	}
	for day := range model.Micros(5) {
		requests = append(requests, at(day*model.Day+model.Hour, "get", "quiet-0"), at(day*model.Day+9*model.Hour, "list", ""))
	}
	r := newRig(t, start+30*model.Day)
	r.write(requests)
	r.settleAll()

	var many []model.Request
	for i := range 500 {
		many = append(many, at(model.Day+model.Hour, "create", fmt.Sprint("many-", i)))
	}
	for _, c := range []struct {
		late []model.Request
		// redone is the hours, and then the days.
		redone string
	}{
		{[]model.Request{at(model.Day+model.Hour+1, "get", "quiet-0")}, "1\t0"},
		{[]model.Request{at(model.Day+model.Hour, "patch", "quiet-0")}, "2\t1"},
		{[]model.Request{at(model.Day+model.Hour, "create", "one-more")}, "2\t4"},
		{many, "8\t4"},
	} {
		newest := r.Ask("SELECT max(run) FROM current_runs")
		r.Clock += model.Hour
		r.write(c.late)
		r.settleAll()
		r.Expect("SELECT countIf(grain = 'hour'), countIf(grain = 'day') FROM current_runs WHERE run > "+newest, c.redone)
	}
}
