package usage

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
	"github.com/kubetoll/kubetoll/internal/testbed/storetest"
)

const shownGrains = "SELECT groupUniqArray(grain) FROM current_runs WHERE grain != 'day'"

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
	t.Parallel()
	start := model.MicrosOf(time.Date(2025, 3, 31, 22, 30, 0, 0, time.UTC))
	requests := stretchedRecording(t, start)
	atOnce := newRig(t, start+30*model.Day)
	atOnce.write(requests)
	atOnce.settleAll()
	atOnce.Expect(storetest.TotalRequests, atOnce.Ask("SELECT count() FROM requests"))

	pieces := slices.Collect(slices.Chunk(requests, len(requests)/5))
	rand.New(rand.NewPCG(2, 2)).Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	inPieces := newRig(t, atOnce.Clock)
	for _, piece := range append(pieces, pieces[0]) {
		inPieces.write(piece)
		inPieces.settleAll()
	}
	inPieces.Expect(storetest.UsageDigest, atOnce.Ask(storetest.UsageDigest))
	inPieces.Clock += 2 * abandonedAfter
	inPieces.Must(inPieces.Tidy(t.Context()))
	inPieces.Expect("SELECT count() FROM usage", inPieces.Ask("SELECT count() FROM current_usage"))
	inPieces.Expect("SELECT sum(bytes), sum(request_millionths) FROM current_payer_usage",
		atOnce.Ask("SELECT sum(bytes), sum(request_millionths) FROM current_usage"))

	runs := inPieces.Ask("SELECT sum(run) FROM current_runs")
	inPieces.settleAll()
	inPieces.Expect("SELECT sum(run) FROM current_runs", runs)
}

func TestNewRulesNeedNoImport(t *testing.T) {
	t.Parallel()
	start := model.MicrosOf(time.Date(2025, 3, 14, 9, 0, 0, 0, time.UTC))
	r := newRig(t, start+model.Day)
	r.write(script.SteadyRequests(start, 10, model.Second))
	r.settleAll()
	r.Expect("SELECT DISTINCT namespace FROM usage_hourly", "ops")

	r.Must(r.store.SaveConfig(t.Context(), model.Config{Shared: []string{"system:serviceaccount:ops:*"}}))
	r.Must(r.inForce.Reload(t.Context()))
	if stale, err := r.StaleHours(t.Context(), model.Interval{}); stale["prod"] != 1 || err != nil {
		t.Errorf("got %v stale hours (%v), want 1", stale, err)
	}
	r.settleAll()
	r.Expect("SELECT DISTINCT namespace FROM usage_hourly", "web")
}

func TestABusyLiveHourIsRedoneByTheMinute(t *testing.T) {
	t.Parallel()
	// The store notes minutes only near the real time.
	hour := model.MicrosOf(time.Now()).Floor(model.Hour)
	r := newRig(t, hour+model.Minute)
	r.write(script.SteadyRequests(hour, 100, model.Second/2))
	r.pacedPass()
	r.Expect(shownGrains, "['hour']")

	r.Clock = hour + 5*model.Minute
	r.write(script.SteadyRequests(hour+model.Minute, busyHourFacts, 4*model.Minute/busyHourFacts))
	r.pacedPass()
	r.Expect(shownGrains, "['minute']")
	r.Expect(storetest.TotalRequests, strconv.Itoa(busyHourFacts+100))

	const olderRuns = "SELECT arraySort(groupArray(run)) FROM current_runs WHERE grain = 'minute' AND toMinute(start) < 4"
	before := r.Ask(olderRuns)
	r.write(script.SteadyRequests(hour+5*model.Minute-model.Second+1, 7, 1))
	if next := r.pacedPass().next; next.due <= r.Clock || next.due > r.Clock+longestNewestWait {
		t.Error("a minute was redone straight after its last run")
	}
	r.Clock += longestNewestWait
	r.pacedPass()
	r.Expect(storetest.TotalRequests, strconv.Itoa(busyHourFacts+107))
	r.Expect(olderRuns, before)

	// The end of a watch counts at once, and does not hurry the minute in which it began.
	watch := script.SteadyRequests(hour+model.Minute+1, 1, 0)[0]
	watch.Call, watch.Stage = &model.Call{Verb: "watch", Version: "v1", Resource: "pods"}, model.ResponseStarted
	r.write([]model.Request{watch})
	r.Clock += longestNewestWait
	r.pacedPass()
	before = r.Ask(olderRuns)
	watch.Stage, watch.Ended = model.ResponseComplete, r.Clock
	r.write([]model.Request{watch})
	r.Clock += model.Minute
	r.pacedPass()
	r.Expect("SELECT sum(bytes) > 0 FROM current_usage WHERE verb = 'watch'", "1")
	r.Expect(olderRuns, before)
	r.Clock += touchedWait
	if r.pacedPass(); r.Ask(olderRuns) == before {
		t.Error("the watch's first minute was never redone")
	}

	lastMinuteRuns := r.Ask("SELECT arrayStringConcat(groupArray(run), ',') FROM current_runs WHERE grain = 'minute'")
	r.Clock = hour + model.Hour + model.HourGrace
	// The hour's own run waits aside, while the next hour's requests come to show.
	r.write(script.SteadyRequests(hour+model.Hour, 3, 1))
	r.redo(liveSlots)
	r.Clock += model.Second
	r.write(script.SteadyRequests(hour+model.Hour+model.Second, 2, 1))
	r.redo(liveSlots)
	r.Expect(storetest.TotalRequests, strconv.Itoa(busyHourFacts+113))
	r.Expect("SELECT count() FROM current_runs WHERE grain = 'minute' AND start < "+strconv.Itoa(int((hour+model.Hour)/model.Second)), "6")
	done := r.redo(endedSlots)
	// After a busy hour, the next is computed by the minute from its start.
	r.Expect("SELECT groupArray(grain) FROM (SELECT grain FROM current_runs WHERE grain != 'day' ORDER BY start)", "['hour','minute']")
	r.Must(r.dropHidden(t.Context(), 0, done.replaced))
	r.Expect(storetest.TotalRequests, strconv.Itoa(busyHourFacts+113))
	r.Expect("SELECT count() FROM usage WHERE run IN ("+lastMinuteRuns+")", "0")

	r.Clock += abandonedAfter + model.Second
	r.Must(r.Tidy(t.Context()))
	r.Expect("SELECT count() FROM usage", r.Ask("SELECT count() FROM current_usage"))
	r.Expect("SELECT count() FROM runs FINAL WHERE grain = 'minute'", "1")
}

func TestUsageWithoutItsPointerDoesNotShow(t *testing.T) {
	t.Parallel()
	start := model.MicrosOf(time.Date(2025, 3, 14, 9, 0, 0, 0, time.UTC))
	r := newRig(t, start+model.Day)
	r.write(script.SteadyRequests(start, 10, model.Second))
	r.settleAll()

	r.write(script.SteadyRequests(start+model.Minute, 5, model.Second))
	r.Ask("ALTER TABLE runs ADD CONSTRAINT crash CHECK 0")
	if r.Settle(t.Context()) == nil {
		t.Fatal("the pointer was written")
	}
	r.Expect(storetest.TotalRequests, "10")
	r.Ask("ALTER TABLE runs DROP CONSTRAINT crash")
	r.Clock++
	r.settleAll()
	r.Expect(storetest.TotalRequests, "15")
}

func TestMinutesThatStartFromTheRunningDayComeCloseToTheirHour(t *testing.T) {
	t.Parallel()
	hour := model.MicrosOf(time.Now()).Floor(model.Hour)
	requests := stretchedRecording(t, hour)
	for i := range requests { // The recording then fills most of the hour.
		r := &requests[i]
		shift := (r.Received - hour) * 3 / 4
		r.Received, r.Ended = r.Received-shift, r.Ended-shift
		if !r.IsWatch() {
			r.Ended = r.Received + (r.Ended-r.Received)/45
		} else {
			r.Ended = min(r.Received+(r.Ended-r.Received)/4, hour+55*model.Minute)
		}
	}
	r := newRig(t, hour)
	for r.Clock < hour+model.Hour {
		r.write(slices.DeleteFunc(slices.Clone(requests), func(request model.Request) bool {
			return !(model.Interval{From: r.Clock, To: r.Clock + 6*model.Minute}).Contains(request.Received)
		}))
		r.Clock += 6 * model.Minute
		r.pacedPass()
	}
	r.Expect(shownGrains, "['minute']")
	live := &timeline{Stretch: model.Stretch{Cluster: "prod", Interval: dayAt(hour.Floor(model.Day)).Interval()}}
	r.Must(r.fill(t.Context(), []*timeline{live}))
	if basis := live.appendEarlier(nil, minuteAt(hour+40*model.Minute)); len(basis) > 1+recentMinutes || basis[0].Grain != model.ByDay {
		t.Errorf("a late minute builds on %d runs, the first of grain %s", len(basis), basis[0].Grain)
	}
	r.Ask("CREATE TABLE provisional ENGINE = Memory AS SELECT user, bytes FROM current_usage")
	r.Clock += model.HourGrace
	r.settleAll()
	r.Expect(shownGrains, "['hour']")
	moved, err := strconv.ParseFloat(r.Ask(`SELECT sum(abs(live - final)) / sum(final) / 2 FROM (SELECT sum(bytes * (1 - settled)) AS live, sum(bytes * settled) AS final
		FROM (SELECT user, bytes, 0 AS settled FROM provisional UNION ALL SELECT user, bytes, 1 FROM current_usage) GROUP BY user)`), 64)
	if err != nil || moved > 0.25 {
		t.Errorf("%.3f of the bytes moved when the hour was settled (%v)", moved, err)
	}
}

func TestTheEndOfAWatchDoesNotMakeTheLastHourLag(t *testing.T) {
	t.Parallel()
	hour := script.Instant("2025-01-14 09:00")
	r := newRig(t, hour+model.Hour+model.HourGrace)
	watch := script.SteadyRequests(hour+59*model.Minute, 1, 0)[0]
	watch.Call, watch.Stage = &model.Call{Verb: "watch", Version: "v1", Resource: "pods"}, model.ResponseStarted
	r.write([]model.Request{watch})
	r.settleAll()
	lagging := func() int {
		stale, err := r.StaleHours(t.Context(), model.Interval{})
		r.Must(err)
		return stale["prod"]
	}
	watch.Stage, watch.Ended = model.ResponseComplete, r.Clock
	if r.write([]model.Request{watch}); lagging() != 0 {
		t.Error("the watch's end made its first hour lag")
	}
	if r.write(script.SteadyRequests(hour, 1, 0)); lagging() != 1 {
		t.Error("a late request did not")
	}
}
