package pipeline

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/store"
)

// rig is a pipeline over an empty store, with a clock that the test sets.
type rig struct {
	*Pipeline
	t     *testing.T
	dsn   string
	clock model.Micros
}

func newRig(t *testing.T, now model.Micros) *rig {
	t.Helper()
	r := &rig{t: t, dsn: testbed.ClickHouseHTTP(t), clock: now}
	s, err := store.Open(t.Context(), r.dsn)
	r.must(err)
	t.Cleanup(func() { _ = s.Close() })
	r.Pipeline, err = New(t.Context(), s, Options{Now: func() time.Time { return r.clock.Time() }})
	r.must(err)
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) write(requests []model.Request) {
	r.t.Helper()
	r.must(r.Write(r.t.Context(), model.Batch{Cluster: "prod", Requests: requests}))
}

func (r *rig) settle() {
	r.t.Helper()
	r.must(r.Settle(r.t.Context()))
}

func (r *rig) pacedPass() outcome {
	r.t.Helper()
	done, err := r.recompute(r.t.Context(), "prod", quickSlots)
	r.must(err)
	return done
}

func (r *rig) ask(query string) string {
	r.t.Helper()
	answer, err := testbed.QueryHTTP(r.dsn, query)
	r.must(err)
	return answer
}

func (r *rig) expect(query, want string) {
	r.t.Helper()
	if got := r.ask(query); got != want {
		r.t.Errorf("%s gives %q, want %q", query, got, want)
	}
}

const (
	usageDigest   = "SELECT count(), sum(cityHash64(*)) FROM usage_hourly"
	totalRequests = "SELECT sum(requests) FROM usage_hourly"
	shownGrains   = "SELECT groupUniqArray(grain) FROM current_runs WHERE grain != 'day'"
)

// stretchedRecording slows the recording down, so that causes and watches cross hours and midnight.
func stretchedRecording(t *testing.T, start model.Micros) []model.Request {
	t.Helper()
	requests, err := logfile.ReadFile(recordings.Path("metadata", "audit.log.gz"))
	if err != nil {
		t.Fatal(err)
	}
	first := requests[0].Received
	for i := range requests {
		r := &requests[i]
		r.Received, r.Ended = start+(r.Received-first)*45, start+(r.Ended-first)*45
	}
	return requests
}

func TestUsageDoesNotDependOnArrival(t *testing.T) {
	start := model.MicrosOf(time.Date(2025, 3, 31, 22, 30, 0, 0, time.UTC))
	requests := stretchedRecording(t, start)
	atOnce := newRig(t, start+30*model.Day)
	atOnce.write(requests)
	atOnce.settle()
	atOnce.expect(totalRequests, atOnce.ask("SELECT count() FROM requests"))

	pieces := slices.Collect(slices.Chunk(requests, len(requests)/5))
	rand.New(rand.NewPCG(2, 2)).Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	inPieces := newRig(t, atOnce.clock)
	for _, piece := range append(pieces, pieces[0]) {
		inPieces.write(piece)
		inPieces.settle()
	}
	inPieces.expect(usageDigest, atOnce.ask(usageDigest))
	inPieces.expect("SELECT count() FROM usage", inPieces.ask("SELECT count() FROM current_usage"))
	inPieces.expect("SELECT sum(bytes), sum(request_millionths) FROM current_payer_usage",
		atOnce.ask("SELECT sum(bytes), sum(request_millionths) FROM current_usage"))

	runs := inPieces.ask("SELECT sum(run) FROM current_runs")
	inPieces.settle()
	inPieces.expect("SELECT sum(run) FROM current_runs", runs)
}

func TestNewRulesNeedNoImport(t *testing.T) {
	start := model.MicrosOf(time.Date(2025, 3, 14, 9, 0, 0, 0, time.UTC))
	r := newRig(t, start+model.Day)
	r.write(steadyRequests(start, 10, model.Second))
	r.settle()
	r.expect("SELECT DISTINCT namespace FROM usage_hourly", "ops")

	r.must(r.store.SaveConfig(t.Context(), model.Config{Shared: []string{"system:serviceaccount:ops:*"}}))
	r.must(r.ReloadConfig(t.Context()))
	if stale, err := r.StaleHours(t.Context(), "prod"); stale != 1 || err != nil {
		t.Errorf("got %d stale hours (%v), want 1", stale, err)
	}
	r.settle()
	r.expect("SELECT DISTINCT namespace FROM usage_hourly", "web")
}

func steadyRequests(start model.Micros, count int, every model.Micros) []model.Request {
	caller := &model.Caller{User: "system:serviceaccount:ops:agent"}
	call := &model.Call{Verb: "list", Version: "v1", Resource: "pods"}
	requests := make([]model.Request, count)
	for i := range requests {
		at := start + model.Micros(i)*every
		requests[i] = model.Request{
			ID: model.ParseAuditID([]byte(strconv.Itoa(i))), Received: at, Ended: at,
			Caller: caller, Call: call, Namespace: "web", Code: 200, Stage: model.ResponseComplete,
		}
	}
	return requests
}

func TestABusyLiveHourIsRedoneByTheMinute(t *testing.T) {
	// The store notes minutes only near the real time.
	hour := model.MicrosOf(time.Now()).Floor(model.Hour)
	r := newRig(t, hour+model.Minute)
	r.write(steadyRequests(hour, 100, model.Second/2))
	r.pacedPass()
	r.expect(shownGrains, "['hour']")

	r.clock = hour + 5*model.Minute
	r.write(steadyRequests(hour+model.Minute, busyHourFacts, 4*model.Minute/busyHourFacts))
	r.pacedPass()
	r.expect(shownGrains, "['minute']")
	r.expect(totalRequests, strconv.Itoa(busyHourFacts+100))

	const olderRuns = "SELECT groupArray(run) FROM current_runs WHERE grain = 'minute' AND toMinute(start) < 4"
	before := r.ask(olderRuns)
	r.write(steadyRequests(hour+5*model.Minute-model.Second+1, 7, 1))
	if r.pacedPass().waiting == 0 {
		t.Error("a minute was redone straight after its last run")
	}
	r.clock += longestNewestWait
	r.pacedPass()
	r.expect(totalRequests, strconv.Itoa(busyHourFacts+107))
	r.expect(olderRuns, before)

	lastMinuteRuns := r.ask("SELECT arrayStringConcat(groupArray(run), ',') FROM current_runs WHERE grain = 'minute'")
	r.clock = hour + model.Hour + hourGrace
	// The hour's own run waits aside, while the next hour's requests come to show.
	r.write(steadyRequests(hour+model.Hour, 3, 1))
	k := newKeeper(r.Pipeline)
	visit := func() outcome {
		done, err := k.visit(t.Context(), "prod", false)
		r.must(err)
		return done
	}
	k.longTurn.Lock()
	visit()
	r.clock += model.Second
	r.write(steadyRequests(hour+model.Hour+model.Second, 2, 1))
	visit()
	r.expect(totalRequests, strconv.Itoa(busyHourFacts+112))
	r.expect("SELECT count() FROM current_runs WHERE grain = 'minute'", "5")
	k.longTurn.Unlock()
	k.aside.Wait()
	done := visit()
	r.expect(shownGrains, "['hour']")
	r.must(r.dropReplaced(t.Context(), done.replaced))
	r.expect(totalRequests, strconv.Itoa(busyHourFacts+112))
	r.expect("SELECT count() FROM usage WHERE run IN ("+lastMinuteRuns+")", "0")

	r.clock += abandonedAfter
	r.must(r.dropReplaced(t.Context(), nil))
	r.expect("SELECT count() FROM usage", r.ask("SELECT count() FROM current_usage"))
	r.expect("SELECT count() FROM runs WHERE grain = 'minute'", "0")
}

func TestADrainingBacklogDefersRecomputationForAWhile(t *testing.T) {
	last := visit{countedAt: time.Unix(994, 0), at: time.Unix(1000, 0), facts: 500}
	for _, c := range []struct {
		arrived uint64
		after   time.Duration
		rests   bool
	}{
		{0, time.Second, true}, {0, revisitAfter, false}, {1000, time.Second, false}, {1e6, time.Second, true}, {1e7, floodRest, false},
		// What arrived during a long visit is no flood.
		{7 * 20_000, time.Second, false},
	} {
		if got := last.suffices(last.facts+c.arrived, last.at.Add(c.after)); got != c.rests {
			t.Errorf("%d facts in %s: rests is %t", c.arrived, c.after, got)
		}
	}
}

func TestAFloodPutsOffABusyPastHourButNotForGood(t *testing.T) {
	start := model.MicrosOf(time.Date(2025, 3, 14, 9, 0, 0, 0, time.UTC))
	r := newRig(t, start+model.Day)
	r.write(steadyRequests(start, busyHourFacts, 1000))
	k := newKeeper(r.Pipeline)
	for _, hoursDone := range []string{"0", "0", "1"} {
		_, err := k.visit(t.Context(), "prod", true)
		r.must(err)
		k.aside.Wait()
		r.expect("SELECT count() FROM current_runs WHERE grain = 'hour'", hoursDone)
		r.clock += model.Micros(longFloodRest.Microseconds() / 2)
	}
}

func TestUsageWithoutItsPointerDoesNotShow(t *testing.T) {
	start := model.MicrosOf(time.Date(2025, 3, 14, 9, 0, 0, 0, time.UTC))
	r := newRig(t, start+model.Day)
	r.write(steadyRequests(start, 10, model.Second))
	r.settle()

	r.write(steadyRequests(start+model.Minute, 5, model.Second))
	r.ask("ALTER TABLE runs ADD CONSTRAINT crash CHECK 0")
	if r.Settle(t.Context()) == nil {
		t.Fatal("the pointer was written")
	}
	r.expect(totalRequests, "10")
	r.ask("ALTER TABLE runs DROP CONSTRAINT crash")
	r.clock++
	r.settle()
	r.expect(totalRequests, "15")
}
